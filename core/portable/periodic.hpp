#pragma once

// A period is the length of a box that starts at 0, or 0 for a column that is open.

#include "core/portable/views.hpp"

namespace miniclust {

/// The place in the box that `x` stands for.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real wrap_position(Real x, Real period) {
  if (!(period > 0) || (x >= 0 && x < period)) return x;
  const Real wrapped = x - period * Kokkos::floor(x / period);
  return wrapped > 0 && wrapped < period ? wrapped : 0;
}

/// The shortest of the displacements that `offset` stands for.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real wrap_offset(Real offset, Real period) {
  return period > 0 && 2 * Kokkos::abs(offset) > period ? offset - period * Kokkos::round(offset / period)
                                                        : offset;
}

}  // namespace miniclust
