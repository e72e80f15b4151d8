#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include "core/portable/types.hpp"

namespace miniclust::app {

/// One value's term in a fingerprint of the input. Terms are added, so the sum does not depend on how
/// the rows are split.
constexpr std::uint64_t fingerprint_term(GlobalId position, std::uint64_t bits) {
  std::uint64_t x = bits ^ (static_cast<std::uint64_t>(position + 1) * 0x9e3779b97f4a7c15ULL);
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93ULL;
  return x ^ (x >> 32);
}

/// The terms of `values`, which begin at the position `first`. It is the same in any type that holds them.
template <class T>
std::uint64_t checksum_of(std::span<T> values, GlobalId first) {
  std::uint64_t sum = 0;
  for (GlobalId i = 0; i < std::ssize(values); ++i) {
    const auto value = static_cast<double>(values[i]);
    sum += fingerprint_term(first + i, std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value));
  }
  return sum;
}

}  // namespace miniclust::app
