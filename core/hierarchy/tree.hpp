#pragma once

#include "core/hierarchy/group_graph.hpp"

namespace miniclust {

/// For each owned cluster, where and how it joins another when merging goes on to the end.
struct MergeRecord {
  Vector<GlobalId> parent;  ///< Its own number at a root.
  Vector<float> separation;
  Vector<float> border_density;
  Vector<Height> peak;
  /// The weight that stands apart with it: the lighter side's, less a share that falls with the separation.
  /// At a root it is the whole tree's, and 0 for an empty cluster.
  Vector<float> excess;
};

MergeRecord record_merges(const Context& context, const NeighborDensity& density, const Groups& clusters,
                          const Vector<const GlobalId>& weights, const HierarchyRules& rules);

/// For each owned cluster, the one that it ends in if only the `wanted` clusters of greatest excess stay
/// apart, or -1 if its root is not among those.
Vector<GlobalId> cut_tree(const Context& context, const MergeRecord& record, GlobalId wanted);

/// The tree, in labels. `labels` has one, or -1, for each owned cluster, and `merged` is as from cut_tree.
ClusterTree list_tree(const Context& context, const MergeRecord& record, const Vector<const GlobalId>& merged,
                      const Vector<const Label>& labels, Label count);

}  // namespace miniclust
