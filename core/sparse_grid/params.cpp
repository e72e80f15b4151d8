#include "core/sparse_grid/params.hpp"

#include <algorithm>
#include <cmath>

#include "core/portable/errors.hpp"
#include "core/sparse_grid/defaults.hpp"
#include "core/sparse_grid/grid.hpp"

namespace miniclust {
namespace {

template <class T>
void require_within(const char* key, const std::optional<T>& value, double low, double high) {
  if (value && !(static_cast<double>(*value) >= low && static_cast<double>(*value) <= high))
    throw InputError(concat("sparse_grid.", key, " is ", *value, "; use ", low,
                            std::isinf(high) ? " or more" : concat(" to ", high)));
}

}  // namespace

void check_params(const SparseGridParams& params, std::int64_t points, int dimensions) {
  if (points == 0) throw InputError("there are no points");
  if (dimensions < 1 || dimensions > max_sparse_grid_dimensions)
    throw InputError(concat("sparse_grid takes 1 to ", max_sparse_grid_dimensions,
                            " dimensions, but the input has ", dimensions,
                            "; pick some with input.columns, or use method pic or fcm"));
  require_within("level", params.level, 1, max_sparse_grid_level);
  require_within("axes", params.axes, 1, dimensions);
  require_within("lambda", params.lambda, 0, INFINITY);
  require_within("min_cluster_size", params.min_cluster_size, 1, INFINITY);
  require_within("clusters", params.clusters, 1, INFINITY);
  require_within("cg_tolerance", std::optional(params.cg_tolerance), 0, 1);
  if (params.neighbors && *params.neighbors >= points)
    throw InputError(concat("sparse_grid.neighbors is ", *params.neighbors, ", but there are only ", points,
                            " points; use 1 to ", points - 1));
  if (params.kernels == SparseGridKernels::streaming) {
    if (params.search == NeighborSearch::approximate)
      throw InputError(
          "sparse_grid.search: approximate needs sparse_grid.kernels: fast; the streaming search is binned");
    require_within("bins", std::optional(params.bins), 1, max_streaming_bins);
    const int neighbors = params.neighbors.value_or(default_neighbors(points));
    if (params.bins < neighbors)
      throw InputError(concat("sparse_grid.bins is ", params.bins, ", but each of the ", neighbors,
                              " neighbours needs a bin; raise it, or lower sparse_grid.neighbors"));
  }
  if (params.clusters && params.threshold.kind != Threshold::Kind::automatic)
    throw InputError(
        "sparse_grid.clusters needs sparse_grid.threshold: auto, since a fixed threshold decides the count");
}

SparseGridMemory estimate_memory(const SparseGridParams& params, std::int64_t points, int dimensions,
                                 int real_bytes, int ranks) {
  const int axes =
      params.axes.value_or(params.level ? dimensions : std::min(dimensions, affordable_axes(points)));
  double grid_points = params.level ? regular_grid_points(axes, *params.level) : 0;
  if (!params.level || (params.refine.by == Refinement::data && params.refine.steps > 0))
    grid_points = std::max(grid_points, grid_budget(points).points);
  // A refined point brings two children in each direction.
  if (params.refine.by == Refinement::surplus)
    grid_points += 2.0 * axes * params.refine.points * params.refine.steps;
  constexpr double solver_vectors = 7;

  const double rows = std::ceil(static_cast<double>(points) / ranks);
  const double k = params.neighbors.value_or(default_neighbors(points));
  const double coordinates = static_cast<double>(dimensions) * real_bytes;
  // The input, the sorted points and the search's tiles; the graph; rows, multiplicities and the way back.
  double searching = 3.1 * coordinates + k * (4 + real_bytes) + 20;
  // Rounds of buckets copy the points and the graph. The data decide whether they run, so half of that
  // counts.
  if (params.search == NeighborSearch::approximate)
    searching += (coordinates + k * (4 + real_bytes) + 20) / 2;
  const double merging = 2 * coordinates + k * (5 + real_bytes) + 80;
  const double exchange = ranks > 1 ? 1.3 : 1;
  if (params.kernels == SparseGridKernels::streaming) {
    // Each grid point's levels and indices, and three values a dimension in two layouts. Every rank has all
    // points as candidates, and a pair of slots and a height for each of its own edges.
    const double hat = solver_vectors * sizeof(double) + 32 + axes * (8 + 6.0 * real_bytes);
    const double candidates = static_cast<double>(points) * ((ranks > 1 ? 2 : 1) * coordinates + 32);
    return {grid_points * hat,
            std::max(rows * (searching + 8 * k) + candidates, rows * (merging + 16 * k) * exchange)};
  }
  return {grid_points * solver_vectors * sizeof(double), rows * std::max(searching, merging) * exchange};
}

}  // namespace miniclust
