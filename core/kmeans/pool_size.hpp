#pragma once

// The size of the sample on which k-means++ runs, for it and for estimates of memory.

#include <algorithm>

namespace miniclust {

/// The rows that each of the pool's two draws takes: one by weight, and one by distance.
constexpr double pool_draw(int clusters) { return std::max(1024.0, 24.0 * clusters); }

/// A pass over a smaller pool takes one host thread less time than a launch and a wait.
constexpr bool pool_suits_device(double rows, int dimensions) { return rows * (dimensions + 8) >= 1 << 17; }

}  // namespace miniclust
