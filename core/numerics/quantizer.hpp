#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>

namespace miniclust {

/// Rounds reals to multiples of about 2^-51 of a bound. Doubles add those exactly, and so in any order.
class Quantizer {
 public:
  /// Rounds nothing.
  Quantizer() = default;
  /// `bound` limits the magnitude of every partial sum. It may itself carry rounding errors: the step changes
  /// only where it passes a power of two over 1.2345, which is no value that data tend to give.
  KOKKOS_FUNCTION explicit Quantizer(double bound)
      : offset_(1.5 *
                Kokkos::bit_cast<double>(Kokkos::bit_cast<std::uint64_t>(4 * 1.2345 * bound) >> 52U << 52U)) {
  }

  [[nodiscard]] KOKKOS_FUNCTION double operator()(double value) const { return value + offset_ - offset_; }
  /// A sum that starts from this rounds each term by itself, but for ties.
  [[nodiscard]] double offset() const { return offset_; }

 private:
  double offset_ = 0;
};

}  // namespace miniclust
