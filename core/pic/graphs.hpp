#pragma once

// The sparse graphs that PIC clusters: those of nearest neighbours and of edge lists, and their components.

#include "core/graph/components.hpp"
#include "core/neighbors/neighbor_graph.hpp"
#include "core/pic/clustering.hpp"
#include "core/pic/params.hpp"
#include "core/pic/sparse_affinity.hpp"

namespace miniclust {

/// The connected components of a graph, sorted into those that are clustered and those set aside.
///
/// Each component is an eigenvector, so each would take a cluster however small it is. Set aside are
/// isolated vertices; components under 1% of the mean cluster size, if they have at most 20 rows or
/// there are more components than clusters; and then all but the `clusters` largest.
struct Pieces {
  Groups components;
  Vector<Label> piece;   ///< (owned vertices) From 0 by falling size; `noise_label` if set aside.
  int kept = 0;          ///< At most `clusters`.
  GlobalId surplus = 0;  ///< Components that are set aside only because there are too many.
  GlobalId rows_aside = 0;
};

/// `edges` is as for find_components. A vertex stands for `copies` rows, or for one if that is empty,
/// and equal sizes are ordered by the least of `keys`.
Pieces find_pieces(const Context& context, const Halo& halo, const Matrix<const LocalId>& edges,
                   const Vector<const GlobalId>& keys, const Vector<const GlobalId>& copies, int clusters);

/// The graph in which each vertex of a PointSet names its `used` nearest neighbours.
template <class Real>
struct ConnectedNeighbors {
  NeighborGraph<Real> graph;  ///< With at least `used` columns.
  int used = 0;
  bool iterates = true;
  Pieces pieces;
};

/// Takes `params.neighbors`, or else 10 and then five more at a time, up to 30, while the graph has
/// more components than clusters. `set` has two vertices or more. Runs the stages "neighbors" and
/// "components".
template <class Real>
ConnectedNeighbors<Real> connect_neighbors(const Context& context, const PointSet<Real>& set,
                                           const PicParams& params, const PicGraphCheck& check = {});

/// The arcs of A = (G + G^T) / 2, among the vertices that are not set aside. G weighs an edge of length
/// r by exp(-r^2 / (s s')), s being each end's distance from its third neighbour, plus a small floor.
template <class Real>
Arcs neighbor_arcs(const Context& context, const ConnectedNeighbors<Real>& connected);

/// Returns the number of vertices. Throws InputError, naming the first such edge, for a negative or
/// non-finite weight or a vertex out of range, and if no edge joins two vertices.
GlobalId check_edges(const Context& context, const EdgeList& list);

/// The components, when each rank owns the vertices named by `keys`, its even_share of them.
Pieces find_pieces(const Context& context, const EdgeList& list, const Vector<const GlobalId>& keys,
                   int clusters);

/// Newman's modularity of the clusters. `labels` has this rank's even_share of the vertices.
double measure_modularity(const Context& context, const EdgeList& list, const Vector<const Label>& labels,
                          int clusters);

/// Both arcs of each edge, the heaviest weighing 1. With `pieces`, only among the vertices it keeps.
Arcs edge_arcs(const Context& context, const EdgeList& list, const Pieces* pieces);

}  // namespace miniclust
