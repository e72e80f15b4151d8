#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/portable/types.hpp"

namespace miniclust {

enum class Metric : std::uint8_t {
  euclidean,
  cosine,  ///< Compares the rows' directions. Columns are then left as they are.
};

struct DensityParams {
  ScalingMode scaling = ScalingMode::automatic;
  Metric metric = Metric::euclidean;
  std::optional<int> clusters;
  std::optional<std::int64_t> min_cluster_size;
  NeighborSearch search = NeighborSearch::exact;
  std::vector<double> periodic;  ///< One box length, or one for each column with 0 for an open one.
  bool keep_reach = false;       ///< Whether the result has what prediction needs.
};

std::vector<Parameter> parameters(DensityParams& params);

/// Throws InputError, naming the key, unless the parameters suit that input.
void check_params(const DensityParams& params, GlobalId points, int dimensions);

/// The most bytes that one rank's device holds during a run, its block of the input included.
double estimate_memory(const DensityParams& params, GlobalId points, int dimensions, int real_bytes,
                       int ranks);

}  // namespace miniclust
