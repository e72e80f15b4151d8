#pragma once

#include "core/pic/clustering.hpp"
#include "core/pic/pieces.hpp"
#include "core/pic/sparse_affinity.hpp"

namespace miniclust {

/// Returns the number of vertices. Throws InputError, naming the first such edge, for a negative or
/// non-finite weight or a vertex out of range, and if no edge joins two vertices.
GlobalId check_edges(const Context& context, const EdgeList& list);

/// The components, when each rank owns the vertices named by `keys`, its even_share of them.
Pieces find_pieces(const Context& context, const EdgeList& list, const Vector<const GlobalId>& keys,
                   int clusters);

/// Both arcs of each edge, the heaviest weighing 1. With `pieces`, only among the vertices it keeps.
Arcs edge_arcs(const Context& context, const EdgeList& list, const Pieces* pieces);

}  // namespace miniclust
