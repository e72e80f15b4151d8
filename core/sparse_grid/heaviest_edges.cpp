#include "core/sparse_grid/heaviest_edges.hpp"

#include "core/portable/atomics.hpp"

namespace miniclust {
namespace {

/// What kernels need to look at an edge from each of its ends.
template <class Real>
struct EdgeView {
  Matrix<const LocalId> neighbors;
  Matrix<const Real> weights;
  Vector<const LocalId> group;
  Vector<const std::uint8_t> seeking;
  Real floor;

  /// Calls `visit(group, other group, weight)` for each seeking end, if the edge counts.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void for_ends(std::int64_t v, int j, const Visit& visit) const {
    const Real weight = weights(v, j);
    if (weight < floor) return;
    const LocalId a = group(v);
    const LocalId b = group(neighbors(v, j));
    if (a == b) return;
    if (seeking(a) != 0) visit(a, b, weight);
    if (seeking(b) != 0) visit(b, a, weight);
  }
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void for_ends(EdgeId edge, const Visit& visit) const {
    for_ends(edge / k(), static_cast<int>(edge % k()), visit);
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int k() const { return neighbors.extent_int(1); }
};

/// The greatest weight or bound at each group. Also updates `live`.
template <class Real>
Vector<Real> greatest_bounds(const ExecSpace& exec, const EdgeView<Real>& view,
                             const Vector<std::uint8_t>& live) {
  const auto best = make_filled(exec, "miniclust::components::bounds", view.seeking.size(), no_weight<Real>);
  Kokkos::parallel_for(
      "miniclust::components::bounds", range(exec, live.size()), KOKKOS_LAMBDA(std::int64_t v) {
        if (live(v) == 0) return;
        bool any = false;
        for (int j = 0; j < view.k(); ++j) {
          view.for_ends(v, j, [&](LocalId group, LocalId, Real weight) {
            raise_atomically(best(group), weight);
            any = true;
          });
        }
        if (!any) live(v) = 0;
      });
  return best;
}

/// The edges that reach the bar of a seeking group at either end.
template <class Real>
Vector<EdgeId> edges_reaching(const ExecSpace& exec, const EdgeView<Real>& view, EdgeSearch<Real>& search,
                              const Vector<const Real>& bar) {
  const auto live = search.live;
  return collect(
      exec, "miniclust::components::contenders", live.size(), search.contenders,
      KOKKOS_LAMBDA(std::int64_t v, const Collector<EdgeId>& edges) {
        for (int j = 0; live(v) != 0 && j < view.k(); ++j) {
          bool reaches = false;
          view.for_ends(
              v, j, [&](LocalId group, LocalId, Real weight) { reaches = reaches || weight >= bar(group); });
          if (reaches) edges.add(v * view.k() + j);
        }
      });
}

template <class Real>
void raise_to_weights(const ExecSpace& exec, const EdgeView<Real>& view, const Vector<const EdgeId>& edges,
                      const Vector<Real>& best) {
  Kokkos::parallel_for(
      "miniclust::components::weights", range(exec, edges.size()), KOKKOS_LAMBDA(std::int64_t i) {
        view.for_ends(edges(i),
                      [&](LocalId group, LocalId, Real weight) { raise_atomically(best(group), weight); });
      });
}

/// Picks one of the `contenders` that have each group's `best` weight.
template <class Real>
HeaviestEdges<Real> break_ties(const Context& context, const Halo& groups, const EdgeView<Real>& view,
                               const Vector<const GlobalId>& rows, const Vector<const EdgeId>& contenders,
                               const Vector<Real>& best) {
  const ExecSpace& exec = context.exec;
  const auto keys = make_filled(exec, "miniclust::components::keys", groups.slots(),
                                std::numeric_limits<std::int64_t>::max());
  const auto key_of = KOKKOS_LAMBDA(EdgeId edge) { return tie_key(rows(edge / view.k()), edge % view.k()); };
  Kokkos::parallel_for(
      "miniclust::components::keys", range(exec, contenders.size()), KOKKOS_LAMBDA(std::int64_t i) {
        view.for_ends(contenders(i), [&](LocalId group, LocalId, Real weight) {
          if (weight == best(group)) lower_atomically(keys(group), key_of(contenders(i)));
        });
      });
  groups.combine(context, keys, Combine::min);

  const GlobalId first = groups.first();
  const LocalId owned = groups.owned();
  const Halo::Numbers number = groups.numbers();
  const auto target = make_filled<GlobalId>(exec, "miniclust::components::target", groups.slots(), -1);
  const auto winners = select_indices<std::int64_t>(
      exec, "miniclust::components::winners", contenders.size(), KOKKOS_LAMBDA(std::int64_t i) {
        bool won = false;
        view.for_ends(contenders(i), [&](LocalId group, LocalId other, Real) {
          if (keys(group) != key_of(contenders(i))) return;
          target(group) = number(other);
          won = true;
        });
        return won;
      });
  groups.push(context, target, Combine::max);
  Kokkos::parallel_for(
      "miniclust::components::stay_alone", range(exec, owned), KOKKOS_LAMBDA(std::int64_t g) {
        if (target(g) < 0) target(g) = first + g;
      });
  return {head(target, owned), best, gather(exec, "miniclust::components::winners", contenders, winners)};
}

}  // namespace

template <class Real>
HeaviestEdges<Real> find_heaviest_edges(const Context& context, const LazyGraph<Real>& graph,
                                        const Halo& groups, EdgeSearch<Real>& search) {
  const ExecSpace& exec = context.exec;
  const EdgeView<Real> view{graph.neighbors, graph.weights, search.group, search.seeking, search.floor};
  const Vector<Real> bounds = greatest_bounds(exec, view, search.live);
  groups.combine(context, bounds, Combine::max);

  // The edges with the best bounds, once settled, set a bar that the winners must reach.
  Vector<EdgeId> contenders = edges_reaching<Real>(exec, view, search, bounds);
  const auto best = make_filled(exec, "miniclust::components::best", groups.slots(), no_weight<Real>);
  for (const bool final : {false, true}) {
    if (final) contenders = edges_reaching<Real>(exec, view, search, best);
    settle_edges(exec, graph, contenders);
    raise_to_weights(exec, view, contenders, best);
    groups.combine(context, best, Combine::max);
  }
  return break_ties(context, groups, view, graph.rows, contenders, best);
}

MINICLUST_INSTANTIATE(find_heaviest_edges);

}  // namespace miniclust
