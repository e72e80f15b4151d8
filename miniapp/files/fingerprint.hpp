#pragma once

#include <cstdint>

#include "core/portable/types.hpp"

namespace miniclust::app {

/// One value's term in a fingerprint of the input. Terms are added, so the sum does not depend on how
/// the rows are split.
constexpr std::uint64_t fingerprint_term(GlobalId position, std::uint64_t bits) {
  std::uint64_t x = bits ^ (static_cast<std::uint64_t>(position + 1) * 0x9e3779b97f4a7c15ULL);
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93ULL;
  return x ^ (x >> 32);
}

}  // namespace miniclust::app
