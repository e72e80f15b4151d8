#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>

namespace miniclust {

/// The logarithm of a squared length, in 32768ths of a doubling. It is a float's upper bits, which is right
/// to within 6% of the square and the same on every back end.
template <class Real>
KOKKOS_INLINE_FUNCTION std::int64_t log_spacing(Real squared) {
  return Kokkos::bit_cast<std::uint32_t>(static_cast<float>(squared)) >> 8U;
}
/// One such step, as a natural logarithm of the length.
inline constexpr double spacing_step = Kokkos::numbers::ln2 / 65536;

}  // namespace miniclust
