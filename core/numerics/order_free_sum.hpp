#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <span>

#include "core/parallel/communicator.hpp"

namespace miniclust {

/// A sum of up to 2^35 finite doubles that is the same in any order and grouping, and unlike a Quantizer
/// needs no bound. Terms are cut into digits at fixed binary places, and each place is added up alone. Three
/// places are kept, from the highest that any term reaches: at least 56 bits of the largest term.
class alignas(16) OrderFreeSum {
 public:
  KOKKOS_FORCEINLINE_FUNCTION OrderFreeSum& operator+=(double term) {
    raise_to(static_cast<int>(Kokkos::bit_cast<std::uint64_t>(term) >> 52U & 0x7ffU) / digit_bits);
    double rest = term * scale();
    for (std::int64_t& sum : digits_) {
      const auto digit = static_cast<std::int64_t>(rest);
      sum += digit;
      rest = (rest - static_cast<double>(digit)) * base;
    }
    return *this;
  }

  KOKKOS_FORCEINLINE_FUNCTION OrderFreeSum& operator+=(OrderFreeSum other) {
    raise_to(other.top_);
    other.raise_to(top_);
    for (int place = 0; place < places; ++place) digits_[place] += other.digits_[place];
    return *this;
  }

  [[nodiscard]] double value() const;

  /// Adds up each of `sums` over all ranks, in place.
  static void all_reduce(const Communicator& comm, std::span<OrderFreeSum> sums);

 private:
  static constexpr int places = 3;
  static constexpr int digit_bits = 28;
  static constexpr double base = 1 << digit_bits;

  /// What makes the highest place the units.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double scale() const {
    return Kokkos::bit_cast<double>(static_cast<std::uint64_t>(2046 - digit_bits * top_) << 52U);
  }

  KOKKOS_FORCEINLINE_FUNCTION void raise_to(int top) {
    if (top <= top_) return;
    const int rise = top - top_;
    digits_[2] = rise == 1 ? digits_[1] : rise == 2 ? digits_[0] : 0;
    digits_[1] = rise == 1 ? digits_[0] : 0;
    digits_[0] = 0;
    top_ = top;
  }

  std::int64_t digits_[places] = {};  ///< From the highest place down.
  int top_ = 0;                       ///< The highest place, counted from the least double.
};

}  // namespace miniclust

template <>
struct Kokkos::reduction_identity<miniclust::OrderFreeSum> {
  KOKKOS_FUNCTION static miniclust::OrderFreeSum sum() { return {}; }
};
