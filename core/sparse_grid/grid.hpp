#pragma once

#include "core/sparse_grid/model.hpp"

namespace miniclust {

/// A subspace may have 2^23 points, so that cell numbers are exact in single precision.
inline constexpr int max_subspace_bits = 23;

/// The sum of the depths: a subspace has 2^bits points.
int depth_bits(const Depths& depths);

/// The size of a regular grid, without building it.
double regular_grid_points(int dimensions, int level);
double regular_grid_subspaces(int dimensions, int level);

}  // namespace miniclust
