#pragma once

// The hats above a point, for the right-hand side and for evaluation. Most depths are 0, so a hat is
// taken as the product of all depth-0 hats, the point's *base*, times a ratio for each deeper dimension.

#include <limits>

#include "core/portable/simd.hpp"
#include "core/sparse_grid/panels.hpp"

namespace miniclust {

/// Adding this rounds a small number to an integer, which then stands in the low bits of the sum.
template <class Real>
inline constexpr Real integer_bias = Real{1.5} / std::numeric_limits<Real>::epsilon();

/// Stores a coordinate, and `stride` further on the inverse of its depth-0 hat. Returns that hat.
/// A coordinate outside the cube is moved inside, and its hat is 0.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real prepare_coordinate(Real x, Real* place, std::int64_t stride) {
  const Real hat = 1 - 2 * Kokkos::abs(x - Real{0.5});
  const bool inside = hat > 0;
  place[0] = inside ? x : Real{0.5};
  place[stride] = inside ? 1 / hat : 1;
  return inside ? hat : 0;
}

template <class Real>
struct HalfValue {
  Pack<Real> ratio;
  Pack<Real> cell;
};

/// Dimension j of the prepared points is at `prepared + 2 j stride`.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION HalfValue<Real> evaluate_half(const HalfFactor* factors, const Half& half,
                                                          const Real* prepared, int stride) {
  using Values = Pack<Real>;
  const Values bias(integer_bias<Real>);
  HalfValue<Real> result{Values(Real{1}), Values(Real{0})};
  MINICLUST_NO_UNROLL
  for (int f = half.begin; f < half.end; ++f) {
    const HalfFactor factor = factors[f];
    const Real* column = prepared + 2 * factor.dimension * stride;
    const Values cells(static_cast<Real>(factor.cells));
    const Values place = Kokkos::fma(load_pack(column), cells, Values(Real{-0.5}));
    const Values cell = (place + bias) - bias;
    const Values hat = Kokkos::fma(Kokkos::abs(place - cell), Values(Real{-2}), Values(Real{1}));
    result.ratio = result.ratio * (hat * load_pack(column + stride));
    result.cell = Kokkos::fma(result.cell, cells, cell);
  }
  return result;
}

/// Floating-point operations in evaluate_half.
inline double half_flops(const Half& half) { return 11.0 * (half.end - half.begin); }

}  // namespace miniclust
