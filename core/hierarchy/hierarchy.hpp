#pragma once

// From a density on the neighbour graph to clusters, noise, strengths and a tree. Clusters are dealt out over
// the ranks like the vertices, and the result depends on neither the ranks, the threads nor the rows' order.

#include <optional>

#include "core/hierarchy/neighbor_density.hpp"
#include "core/numerics/repeated_rows.hpp"

namespace miniclust {

struct HierarchyParams {
  std::optional<int> clusters;  ///< A wanted count. Fewer come back if the graph has no more.
  std::optional<std::int64_t> min_cluster_size;  ///< In the units of the vertices' multiplicity.
  HierarchyRules rules;
};

struct Hierarchy {
  Vector<Label> labels;  ///< (vertices)
  Vector<float>
      strengths;  ///< (vertices) The cluster's mean radius over the vertex's, at most 1; 0 for noise.
  Vector<float> densities;          ///< (vertices)
  Vector<GlobalId> densest_copies;  ///< (vertices) With repeats, the vertex whose results each one has.
  Label clusters = 0;
  ClusterTree tree;
};

/// `density` is on the vertices of `set`. If equal rows were spread apart, `repeats` has their sets, and all
/// take the results of their densest copy.
template <class Real>
Hierarchy find_hierarchy(const Context& context, const PointSet<Real>& set, const NeighborDensity& density,
                         const std::optional<RepeatedRows>& repeats, const HierarchyParams& params);

}  // namespace miniclust
