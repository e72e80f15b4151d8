#pragma once

#include "core/graph/components.hpp"
#include "core/portable/log_spacing.hpp"
#include "core/sparse_grid/lazy_graph.hpp"
#include "core/sparse_grid/merge_tree.hpp"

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
/// (total mass / least mass) leaves, goes to every rank. `radii` are the vertices' squared distances to their
/// farthest neighbours.
template <class Real>
Landscape build_merge_tree(const Context& context, const LazyGraph<Real>& graph, const Groups& basins,
                           const Masses& masses, const Vector<const Real>& radii);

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
