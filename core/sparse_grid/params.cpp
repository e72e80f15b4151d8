#include "core/sparse_grid/params.hpp"

#include <algorithm>
#include <cmath>

#include "core/hierarchy/rules.hpp"
#include "core/neighbors/limits.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/parameter.hpp"
#include "core/sparse_grid/defaults.hpp"
#include "core/sparse_grid/grid.hpp"

namespace miniclust {
namespace {

/// The parameter that stands for a threshold of one `kind`.
Parameter threshold_parameter(const char* name, Threshold& threshold, Threshold::Kind kind,
                              const char* help) {
  using Value = Parameter::Value;
  return Parameter(name, threshold.value, help)
      .stored_by([&threshold, kind] { return threshold.kind == kind ? Value{threshold.value} : Value{}; },
                 [&threshold, kind](const Value& value) {
                   if (!value.empty()) threshold = {kind, static_cast<double>(value[0])};
                   if (value.empty() && threshold.kind == kind) threshold = {};
                 });
}

}  // namespace

std::vector<Parameter> parameters(SparseGridParams& p) {
  return {
      Parameter("sparse_grid.level", p.level,
                "Level of the regular grid; auto refines a grid where the data show detail.")
          .or_auto()
          .range(1, max_sparse_grid_level),
      Parameter("sparse_grid.axes", p.axes,
                "Principal axes that the grid spans; auto is all columns if level is given.")
          .or_auto()
          .range(1, max_sparse_grid_dimensions),
      Parameter("sparse_grid.lambda", p.lambda, "Weight of the regulariser; more gives a smoother density.")
          .or_auto()
          .range(0),
      threshold_parameter("sparse_grid.threshold", p.threshold, Threshold::Kind::density,
                          "Density below which the graph is cut; auto gives each cluster its own.")
          .or_auto(),
      threshold_parameter("sparse_grid.threshold.max_surplus_fraction", p.threshold,
                          Threshold::Kind::max_surplus_fraction,
                          "The threshold as a share of the largest surplus.")
          .range(0),
      Parameter("sparse_grid.neighbors", p.neighbors, "Neighbours of each point in the graph.")
          .or_auto()
          .range(1, max_neighbors),
      search_parameter("sparse_grid.search", p.search),
      Parameter("sparse_grid.min_cluster_size", p.min_cluster_size,
                "Smaller clusters join a neighbour or are noise. Unset: 5, or 2 under a fixed threshold.")
          .range(1),
      Parameter("sparse_grid.clusters", p.clusters, "A wanted count, for the automatic threshold.").range(1),
      Parameter("sparse_grid.cg_tolerance", p.cg_tolerance, "Relative residual at which the solve stops.")
          .above(0, 1),
      Parameter("sparse_grid.cg_max_iterations", p.cg_max_iterations, "Most iterations of the solve.")
          .range(1),
      Parameter("sparse_grid.kernels", p.kernels, "streaming runs the paper's algorithms 1 to 4.")
          .words({"fast", "streaming"}),
      Parameter("sparse_grid.bins", p.bins, "Bins of the streaming neighbour search; at least neighbors.")
          .range(1, max_streaming_bins),
      Parameter("sparse_grid.refine.by", p.refine.by,
                "surplus refines points after each solve; data adds subspaces without one.")
          .words({"surplus", "data"}),
      Parameter("sparse_grid.refine.steps", p.refine.steps, "Steps of refinement.").range(0, 1000),
      Parameter("sparse_grid.refine.points", p.refine.points, "Grid points refined in a step.").range(1),
      Parameter("sparse_grid.refine.coarsen", p.refine.coarsen, "Leaves removed in a step.").range(0),
      scaling_parameter(p.scaling),
  };
}

std::vector<Parameter> parameters(TuneParams& p) {
  return {
      Parameter("tune.lambdas", p.lambdas,
                "Values of lambda for tune to try. Unset: it searches around sparse_grid.lambda.")
          .range(0)
          .list(1, 1000),
      Parameter("tune.lambda_trials", p.lambda_trials, "Values of lambda in that search.").range(1, 100),
      Parameter("tune.threshold_trials", p.threshold_trials, "Thresholds tried for each lambda.")
          .range(1, 100),
  };
}

void check_params(const SparseGridParams& params, std::int64_t points, int dimensions) {
  if (points == 0) throw InputError("there are no points");
  if (dimensions < 1 || dimensions > max_sparse_grid_dimensions)
    throw InputError(concat("sparse_grid takes 1 to ", max_sparse_grid_dimensions,
                            " dimensions, but the input has ", dimensions,
                            "; pick some with input.columns, or use method density"));
  check_ranges(params);
  if (params.axes > dimensions)
    throw InputError(concat("sparse_grid.axes is ", *params.axes, "; use 1 to ", dimensions));
  if (params.neighbors && *params.neighbors >= points)
    throw InputError(concat("sparse_grid.neighbors is ", *params.neighbors, ", but there are only ", points,
                            " points; use 1 to ", points - 1));
  if (params.kernels == SparseGridKernels::streaming) {
    if (params.search == NeighborSearch::approximate)
      throw InputError(
          "sparse_grid.search: approximate needs sparse_grid.kernels: fast; the streaming search is binned");
    const int neighbors = params.neighbors.value_or(default_neighbors(params, points));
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
  const double k = params.neighbors.value_or(default_neighbors(params, points));
  const double coordinates = static_cast<double>(dimensions) * real_bytes;
  // The input, the sorted points and the search's tiles; the graph; rows, multiplicities and the way back.
  double searching = 3.1 * coordinates + k * (4 + real_bytes) + 20;
  // Rounds of buckets copy the points and the graph. The data decide whether they run, so half of that
  // counts.
  if (params.search == NeighborSearch::approximate)
    searching += (coordinates + k * (4 + real_bytes) + 20) / 2;
  const bool automatic = params.threshold.kind == Threshold::Kind::automatic;
  const double merging =
      2 * coordinates + (automatic ? hierarchy_bytes(dimensions, k) : k * (5 + real_bytes) + 80);
  const double exchange = ranks > 1 ? 1.3 : 1;
  if (params.kernels == SparseGridKernels::streaming) {
    // Each grid point's levels and indices, and three values a dimension in two layouts. Every rank has all
    // points as candidates, and a pair of slots and a height for each of its own edges.
    const double hat = solver_vectors * sizeof(double) + 32 + axes * (8 + 6.0 * real_bytes);
    const double candidates = static_cast<double>(points) * ((ranks > 1 ? 2 : 1) * coordinates + 32);
    return {grid_points * hat,
            std::max(rows * (searching + 8 * k) + candidates, rows * (merging + 16 * k) * exchange)};
  }
  // The solver has given back all but two of its vectors before the points need most.
  const double freed = grid_points * (solver_vectors - 2) * sizeof(double);
  constexpr double tables = 3e5;
  return {grid_points * solver_vectors * sizeof(double),
          tables + std::max(rows * 2 * coordinates, rows * std::max(searching, merging) * exchange - freed)};
}

}  // namespace miniclust
