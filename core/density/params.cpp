#include "core/density/params.hpp"

#include <algorithm>
#include <cmath>

#include "core/hierarchy/rules.hpp"
#include "core/neighbors/limits.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/parameter.hpp"

namespace miniclust {

std::vector<Parameter> parameters(DensityParams& p) {
  return {
      Parameter("density.clusters", p.clusters, "A wanted count. Unset: as many as the data show.").range(1),
      Parameter("density.min_cluster_size", p.min_cluster_size,
                "Clusters of fewer rows join a neighbour or are noise. Unset: 5 different rows.")
          .range(1),
      search_parameter("density.search", p.search),
      Parameter("input.metric", p.metric, "cosine compares the directions of the rows, as embeddings need.")
          .words({"euclidean", "cosine"}),
      scaling_parameter(p.scaling),
      periodic_parameter(p.periodic),
  };
}

void check_params(const DensityParams& params, GlobalId points, int dimensions) {
  if (points == 0 || dimensions == 0) throw InputError("there are no points");
  check_ranges(params);
  check_search_dimensions(dimensions);
  if (params.clusters > points)
    throw InputError(
        concat("density.clusters is ", *params.clusters, "; with ", points, " rows, use 1 to ", points));
  if (!periods_of(params.periodic, dimensions).empty() && params.metric == Metric::cosine)
    throw InputError("input.periodic does not go with input.metric: cosine");
  if (params.metric == Metric::cosine && params.scaling == ScalingMode::per_axis)
    throw InputError("input.scaling: per_axis would change the angles that input.metric: cosine compares");
}

double estimate_memory(const DensityParams& params, GlobalId points, int dimensions, int real_bytes,
                       int ranks) {
  const double row = static_cast<double>(dimensions) * real_bytes;
  const double lists = HierarchyRules::neighbors * (4.0 + real_bytes);
  // The input and the sorted points; rows, multiplicities, hashes and the way back.
  const double point_set = 2 * row + 28;
  // Rounds of buckets copy the points and the lists. The data decide whether they run, so half of that
  // counts.
  const double buckets = params.search == NeighborSearch::approximate ? (row + lists + 20) / 2 : 0;
  const double searching = lists + std::max(1.1 * row + buckets, 52.0);
  const double merging = hierarchy_bytes(dimensions, HierarchyRules::neighbors) - 28;
  return std::ceil(static_cast<double>(points) / ranks) * (point_set + std::max(searching, merging)) *
         (ranks > 1 ? 1.3 : 1);
}

}  // namespace miniclust
