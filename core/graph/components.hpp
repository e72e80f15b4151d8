#pragma once

#include "core/parallel/halo.hpp"

namespace miniclust {

/// A partition of vertices. Groups are numbered over all ranks, in an order that depends on the ranks.
struct Groups {
  Vector<GlobalId> group;  ///< (owned vertices)
  LocalId owned = 0;       ///< Groups are dealt out in blocks too; this rank owns so many.
  GlobalId total = 0;
};

/// The trees of a forest in which `parent(v)` is the global number of owned vertex v's parent, or of
/// v itself at a root. Two vertices that name each other form one root. There are no longer cycles.
Groups find_trees(const Context& context, const Vector<const GlobalId>& parent);

/// The global number of each owned vertex's root in such a forest. `first` is that of this rank's first
/// vertex.
Vector<GlobalId> find_roots(const Context& context, const Vector<const GlobalId>& parent, GlobalId first);

/// The connected components of the undirected graph with an edge between the two slots of `halo` in
/// each row of `edges`, which is (edges, 2). Any rank may hold any edge; one with a negative end is skipped.
Groups find_components(const Context& context, const Halo& halo, const Matrix<const LocalId>& edges);

}  // namespace miniclust
