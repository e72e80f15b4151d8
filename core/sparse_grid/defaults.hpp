#pragma once

// The rules behind the automatic parameters. `points` is the number of distinct points.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/sparse_grid/grid.hpp"
#include "core/sparse_grid/params.hpp"

namespace miniclust {

/// Under a fixed threshold ten, but fewer in small sets, where ten would reach across the gaps. The automatic
/// one also takes a density from them.
inline int default_neighbors(const SparseGridParams& params, std::int64_t points) {
  if (params.threshold.kind != Threshold::Kind::automatic)
    return std::clamp(static_cast<int>(std::sqrt(points) / 3), 5, 10);
  return params.kernels == SparseGridKernels::streaming ? 10 : 20;
}

/// Of the merge tree. Half the square root, and at least 5: the size grows, but its share of the data falls.
inline std::int64_t default_leaf_size(std::int64_t points) {
  return static_cast<std::int64_t>(std::ceil(std::max(5.0, std::sqrt(points) / 2)));
}

/// The most dimensions, and at least three, in which the points can fill a grid fine enough to separate
/// clusters.
inline int affordable_axes(std::int64_t points) {
  constexpr int separating_level = 7;
  int axes = 3;
  while (regular_grid_points(axes + 1, separating_level) <= static_cast<double>(points) / 2) ++axes;
  return axes;
}

/// What an automatic grid may grow to, which bounds its cost: grid points, and subspaces (the work for each
/// data point).
struct GridBudget {
  double points = 0;
  double subspaces = 0;
};
inline GridBudget grid_budget(std::int64_t points) {
  const auto count = static_cast<double>(points);
  return {std::clamp(2 * count, 4096.0, std::max(0x1p17, count / 16)), 4096};
}

/// The regular level from which the data refine an automatic grid.
inline int starting_level(std::int64_t points, int dimensions) {
  // Coarser grids than this are blind to evenly spaced clusters, and cost next to nothing.
  const double size = std::clamp(static_cast<double>(points) / 2, 40.0, 2048.0);
  int level = 2;
  while (regular_grid_points(dimensions, level + 1) <= size) ++level;
  return level;
}

/// A multiple of the mass matrix's least diagonal entry, which damps the finest hats and leaves coarse ones
/// alone.
inline double default_lambda(int dimensions, int finest_bits) {
  return 3 * std::ldexp(std::pow(3.0, -dimensions), -finest_bits);
}

}  // namespace miniclust
