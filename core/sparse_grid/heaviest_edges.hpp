#pragma once

#include "core/portable/collector.hpp"
#include "core/sparse_grid/lazy_graph.hpp"

namespace miniclust {

/// One round of Boruvka's algorithm looks, for each seeking group, at the edges to other groups
/// that weigh at least `floor`.
template <class Real>
struct EdgeSearch {
  Vector<const LocalId> group;         ///< (vertex slots) A slot of the groups' halo.
  Vector<const std::uint8_t> seeking;  ///< (group slots)
  Real floor = 0;
  /// (vertices) Whether each may have such edges. It is cleared once a vertex has none.
  Vector<std::uint8_t> live;
  Collector<EdgeId> contenders;  ///< Room that one round leaves to the next.
};

template <class Real>
struct HeaviestEdges {
  Vector<GlobalId> target;  ///< (owned groups) The group at the other end; its own number if it has none.
  Vector<Real> weight;      ///< (group slots) `no_weight` if it has none.
  Vector<EdgeId> edges;     ///< Those on this rank that some group chose.
};

/// Of two edges that weigh the same, the one with the lower key counts as heavier: the edge to the
/// nearer neighbour, and then the one from the lower row.
KOKKOS_INLINE_FUNCTION std::int64_t tie_key(GlobalId row, std::int64_t neighbor) {
  return neighbor << 48U | row;
}

/// Each seeking group's heaviest edge. Settles only edges whose bounds leave them a chance.
template <class Real>
HeaviestEdges<Real> find_heaviest_edges(const Context& context, const LazyGraph<Real>& graph,
                                        const Halo& groups, EdgeSearch<Real>& search);

}  // namespace miniclust
