#pragma once

#include "core/sparse_grid/model.hpp"

namespace miniclust {

/// A subspace may have 2^23 points, so that cell numbers are exact in single precision.
inline constexpr int max_subspace_bits = 23;

/// The sum of the depths: a subspace has 2^bits points.
int depth_bits(const Depths& depths);

/// The numbers of the points that `active` marks, or of all if it is empty, from `first_subspace` on. Their
/// levels and indices go into `hats`, in rows of `width`; its surpluses are left alone.
std::vector<std::int64_t> list_points(const Grid& grid, const std::vector<std::uint8_t>& active,
                                      int first_subspace, int width, HatList& hats);

/// The size of a regular grid, without building it.
double regular_grid_points(int dimensions, int level);
double regular_grid_subspaces(int dimensions, int level);

}  // namespace miniclust
