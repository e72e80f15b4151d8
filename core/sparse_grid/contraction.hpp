#pragma once

#include <limits>

#include "core/graph/components.hpp"
#include "core/sparse_grid/heaviest_edges.hpp"

namespace miniclust {

/// Merges groups of vertices along their heaviest edges, round by round. The result depends on
/// weights and rows alone, and so not on ranks or threads.
template <class Real>
class Contraction {
 public:
  static constexpr std::int64_t any_mass = std::numeric_limits<std::int64_t>::max();

  /// Starts from `basins`, and ignores edges lighter than `floor`. A group's mass is the sum of
  /// `masses` over its vertices.
  Contraction(const Context& context, const LazyGraph<Real>& graph, const Groups& basins,
              const Vector<const GlobalId>& masses, Real floor);

  /// Called in each round with the chosen edges, and the slot in their `weight` of each vertex's group.
  using Listener = std::function<void(const HeaviestEdges<Real>&, const Vector<const LocalId>&)>;

  /// Goes on until every group lighter than `mass` is cut off from the rest.
  void absorb(std::int64_t mass, const Listener& listener = {});

  struct Numbering {
    Vector<Label> labels;  ///< (vertex slots)
    Label count = 0;
  };
  /// Numbers the groups of at least `mass`, in an order that depends on the ranks. The rest is noise.
  [[nodiscard]] Numbering number_groups(std::int64_t mass) const;

 private:
  /// Makes `merged` the groups. It has the group of each owned item of `items`, and `item` gives each
  /// vertex slot's item; empty, it means the vertices themselves.
  void regroup(const Halo& items, const Groups& merged, const Vector<const GlobalId>& item_masses,
               const Vector<const LocalId>& item);

  const Context& context_;
  const LazyGraph<Real>& graph_;
  Real floor_;
  Halo groups_;
  Vector<LocalId> group_;    ///< (vertex slots) A slot of `groups_`.
  Vector<GlobalId> masses_;  ///< (group slots)
};

}  // namespace miniclust
