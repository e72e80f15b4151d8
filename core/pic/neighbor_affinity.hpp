#pragma once

#include "core/neighbors/neighbor_graph.hpp"
#include "core/pic/params.hpp"
#include "core/pic/pieces.hpp"
#include "core/pic/sparse_affinity.hpp"

namespace miniclust {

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

}  // namespace miniclust
