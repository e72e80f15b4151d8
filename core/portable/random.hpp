#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>

namespace miniclust {

/// The SplitMix64 finaliser: a bijection whose output bits each depend on every input bit.
KOKKOS_INLINE_FUNCTION constexpr std::uint64_t mix_bits(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31U);
}

/// A stream of draws that depends only on a seed and an item, such as a row number, and so not on
/// the back end or the rank count. Streams of different `purpose` are unrelated.
class RandomStream {
 public:
  KOKKOS_FUNCTION RandomStream(std::uint64_t seed, std::uint64_t item, std::uint64_t purpose = 0)
      : state_(mix_bits(mix_bits(mix_bits(seed + step) + purpose) + item)) {}

  KOKKOS_FUNCTION std::uint64_t bits() { return mix_bits(state_ += step); }
  /// In (0, 1).
  KOKKOS_FUNCTION double uniform() { return (static_cast<double>(bits() >> 12U) + 0.5) * 0x1p-52; }
  KOKKOS_FUNCTION double uniform(double low, double high) { return low + (high - low) * uniform(); }
  KOKKOS_FUNCTION double normal() {
    const double radius = Kokkos::sqrt(-2 * Kokkos::log(uniform()));
    return radius * Kokkos::cos(2 * Kokkos::numbers::pi * uniform());
  }

 private:
  static constexpr std::uint64_t step = 0x9e3779b97f4a7c15ULL;
  std::uint64_t state_;
};

}  // namespace miniclust
