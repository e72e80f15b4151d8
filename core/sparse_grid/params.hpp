#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/portable/types.hpp"

namespace miniclust {

/// The density below which points and edges are pruned.
struct Threshold {
  enum class Kind : std::uint8_t {
    automatic,             ///< Each cluster gets its own, by the rule of `method: density`.
    density,               ///< `value` is a density on the unit cube.
    max_surplus_fraction,  ///< `value` times the largest surplus.
  };
  Kind kind = Kind::automatic;
  double value = 0;
};

enum class SparseGridKernels : std::uint8_t {
  fast,
  streaming,  ///< The paper's algorithms 1 to 4.
};

enum class Refinement : std::uint8_t {
  surplus,  ///< As in SG++: each step solves, coarsens, and refines the points of largest surplus.
  data,     ///< Each step adds the subspaces in which the data show detail, without a solve.
};

struct RefineParams {
  int steps = 0;
  int points = 20;  ///< Grid points refined in a step, by surplus.
  int coarsen = 0;  ///< Leaves removed in a step, by surplus.
  Refinement by = Refinement::surplus;
};

/// An empty optional is chosen from the data.
struct SparseGridParams {
  ScalingMode scaling = ScalingMode::automatic;
  /// Of the regular grid to start from. If empty, the grid is refined by the data before any `refine` by
  /// surplus.
  std::optional<int> level;
  /// The density is estimated along so many principal axes. If empty, along all columns when `level` is
  /// given.
  std::optional<int> axes;
  std::optional<double> lambda;
  Threshold threshold;
  std::optional<int> neighbors;
  NeighborSearch search = NeighborSearch::exact;
  std::optional<std::int64_t> min_cluster_size;
  std::optional<int> clusters;  ///< A wanted count, for the automatic threshold.
  double cg_tolerance = 1e-3;
  int cg_max_iterations = 1000;
  SparseGridKernels kernels = SparseGridKernels::fast;
  int bins = 16;  ///< Of the streaming neighbour search.
  RefineParams refine;
  bool keep_reach = false;  ///< Whether the result has what prediction needs.
};

struct TuneParams {
  /// The values of lambda to try. If empty, a search around `sparse_grid.lambda` picks `lambda_trials` of
  /// them.
  std::vector<double> lambdas;
  int lambda_trials = 7;
  int threshold_trials = 10;  ///< For each lambda.
};

inline constexpr int max_sparse_grid_dimensions = 64;
inline constexpr int max_streaming_bins = 1024;
inline constexpr int max_sparse_grid_level = 20;
/// Under a fixed threshold, a component of one row is noise unless `min_cluster_size` says otherwise.
inline constexpr std::int64_t paper_min_cluster_size = 2;

std::vector<Parameter> parameters(SparseGridParams& p);
std::vector<Parameter> parameters(TuneParams& p);
/// Throws InputError, naming the key, unless the parameters suit that many points.
void check_params(const SparseGridParams& params, std::int64_t points, int dimensions);

/// The most memory that one rank's device holds during a run, its block of the input included.
/// Allocates nothing, so it is quick for any parameters.
struct SparseGridMemory {
  double grid_bytes = 0;   ///< Falls with `level`.
  double point_bytes = 0;  ///< Falls with `neighbors`, the precision and more ranks.
};
SparseGridMemory estimate_memory(const SparseGridParams& params, std::int64_t points, int dimensions,
                                 int real_bytes, int ranks);

}  // namespace miniclust
