#pragma once

#include "core/hierarchy/group_graph.hpp"

namespace miniclust {

/// Cuts clusters in two, again and again, where the projection of a sample dips and the graph agrees. That
/// finds overlapping clusters, whose basins interlock. `kept` is 0 for each vertex that is noise; those
/// follow the cuts, but have no say in them. Returns the number of rounds.
template <class Real>
int split_clusters(const Context& context, const NeighborDensity& density, const PointSet<Real>& set,
                   const Vector<const std::uint8_t>& kept, Groups& clusters, const HierarchyRules& rules);

}  // namespace miniclust
