#pragma once

#include "core/graph/components.hpp"
#include "core/sparse_grid/lazy_graph.hpp"
#include "core/sparse_grid/model.hpp"

namespace miniclust {

/// How much each vertex counts toward a cluster's size.
struct Masses {
  Vector<const GlobalId> of_vertex;
  double per_point = 1;    ///< The mass of one independent point.
  std::int64_t least = 0;  ///< Of a cluster.
};

struct Landscape {
  MergeTree tree;
  Vector<Label> leaf;  ///< (vertices) `noise_label` in parts of the graph below the least mass.
};

/// The graph's merge tree, in which leaves are numbered by their first rows. Groups below the least
/// mass join a neighbour without any rank seeing them all; only the tree of the rest, with at most
/// (total mass / least mass) leaves, goes to every rank.
template <class Real>
Landscape build_merge_tree(const Context& context, const LazyGraph<Real>& graph, const Groups& basins,
                           const Masses& masses);

/// Fills the tree's masses and excesses. A vertex first counts in the lowest node above its `leaf` whose
/// height its level exceeds.
template <class Real>
void weigh_branches(const Context& context, const Vector<const Label>& leaf, const Vector<const Real>& levels,
                    const Masses& masses, MergeTree& tree);

struct Components {
  Vector<Label> labels;  ///< (vertices) In an order that depends on the ranks.
  Label count = 0;
};

/// The paper's clusters: the components that remain when vertices and edges below `threshold` are
/// pruned. Pruned vertices, and components of fewer than `least` in `multiplicity`, are noise.
template <class Real>
Components components_above(const Context& context, const LazyGraph<Real>& graph, const Groups& basins,
                            double threshold, const Vector<const GlobalId>& multiplicity, std::int64_t least);

}  // namespace miniclust
