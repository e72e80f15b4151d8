#pragma once

#include "core/hierarchy/group_graph.hpp"

namespace miniclust {

/// (vertices) 0 for noise, and else 1. `group` has the global number of each vertex's group in `graph`.
Vector<std::uint8_t> mark_kept(const Context& context, const NeighborDensity& density,
                               const GroupGraph& graph, const Vector<const GlobalId>& group,
                               const HierarchyRules& rules);

}  // namespace miniclust
