#pragma once

#include <Kokkos_Core.hpp>
#include <cmath>
#include <cstdint>

namespace miniclust {

/// Turns reals into integers, whose sum is the same in any order and so on any thread or rank count.
class FixedPoint {
 public:
  /// `bound` limits the magnitude of every partial sum, and must be the same on all ranks.
  explicit FixedPoint(double bound) : scale_(bound > 0 ? std::ldexp(1.0, 60 - std::ilogb(bound)) : 1.0) {}

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t encode(double value) const {
    return static_cast<std::int64_t>(Kokkos::nearbyint(value * scale_));
  }
  [[nodiscard]] KOKKOS_FUNCTION double decode(std::int64_t sum) const {
    return static_cast<double>(sum) / scale_;
  }

 private:
  double scale_;
};

/// Rounds reals to multiples of about 2^-51 of a bound. Doubles add those exactly, and so in any order.
class SumGrid {
 public:
  /// Rounds nothing.
  SumGrid() = default;
  /// `bound` limits the magnitude of every partial sum. It may itself carry rounding errors: the grid changes
  /// only where it passes a power of two over 1.2345, which is no value that data tend to give.
  KOKKOS_FUNCTION explicit SumGrid(double bound)
      : offset_(1.5 *
                Kokkos::bit_cast<double>(Kokkos::bit_cast<std::uint64_t>(4 * 1.2345 * bound) >> 52U << 52U)) {
  }

  [[nodiscard]] KOKKOS_FUNCTION double operator()(double value) const { return value + offset_ - offset_; }
  /// A sum that starts from this rounds each term to the grid by itself, but for ties.
  [[nodiscard]] double offset() const { return offset_; }

 private:
  double offset_ = 0;
};

}  // namespace miniclust
