#pragma once

// The sequential part of k-means++, which runs on a sample of the rows.

#include <cstddef>
#include <vector>

#include "core/portable/random.hpp"
#include "core/portable/views.hpp"

namespace miniclust {

/// Weighted rows that stand for the whole input. Every rank has the same.
struct Pool {
  std::size_t dimensions = 0;
  std::vector<double> rows{};
  std::vector<double> weights{};
};

/// Returns `clusters` distinct rows of the pool, or all if there are fewer. The plain seeding takes each draw
/// as it comes; the `greedy` one takes the best of several, and then tries swaps.
std::vector<double> seed_pool(const ExecSpace& exec, const Pool& pool, int clusters, RandomStream random,
                              bool greedy);

}  // namespace miniclust
