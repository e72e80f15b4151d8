#include "core/sparse_grid/lazy_graph.hpp"

namespace miniclust {

template <class Real>
void bound_weights(const ExecSpace& exec, LazyGraph<Real>& graph) {
  const auto neighbors = graph.neighbors;
  const auto heights = graph.heights;
  const int k = neighbors.extent_int(1);
  const auto weights = graph.weights =
      make_matrix<Real>(exec, "miniclust::graph::weights", neighbors.extent(0), k);
  const auto settled = graph.settled =
      make_matrix<std::uint8_t>(exec, "miniclust::graph::settled", neighbors.extent(0), k);
  Kokkos::parallel_for(
      "miniclust::graph::bound_weights", range(exec, neighbors.extent(0)), KOKKOS_LAMBDA(std::int64_t v) {
        for (int j = 0; j < k; ++j) {
          const bool counts = neighbors(v, j) >= 0;
          weights(v, j) = counts ? Kokkos::min(heights(v), heights(neighbors(v, j))) : no_weight<Real>;
          settled(v, j) = counts ? 0 : 1;
        }
      });
}

template <class Real>
void settle_edges(const ExecSpace& exec, const LazyGraph<Real>& graph, const Vector<const EdgeId>& edges) {
  if (edges.size() == 0) return;
  const auto neighbors = flat(graph.neighbors);
  const auto weights = flat(graph.weights);
  const auto settled = flat(graph.settled);
  const int k = graph.neighbors.extent_int(1);
  const auto open = select_indices<std::int64_t>(
      exec, "miniclust::graph::unsettled", edges.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return settled(edges(i)) == 0; });
  if (open.size() == 0) return;
  const auto pairs = make_matrix<LocalId>(exec, "miniclust::graph::pairs", open.size(), 2);
  Kokkos::parallel_for(
      "miniclust::graph::pairs", range(exec, open.size()), KOKKOS_LAMBDA(std::int64_t i) {
        pairs(i, 0) = static_cast<LocalId>(edges(open(i)) / k);
        pairs(i, 1) = neighbors(edges(open(i)));
      });
  const Vector<Real> middles = graph.middle_heights(pairs);
  Kokkos::parallel_for(
      "miniclust::graph::settle", range(exec, open.size()), KOKKOS_LAMBDA(std::int64_t i) {
        const EdgeId edge = edges(open(i));
        weights(edge) = Kokkos::min(weights(edge), middles(i));
        settled(edge) = 1;
      });
}

template <class Real>
Vector<GlobalId> climb(const ExecSpace& exec, const LazyGraph<Real>& graph) {
  const auto neighbors = graph.neighbors;
  const auto heights = graph.heights;
  const auto weights = graph.weights;
  const int k = neighbors.extent_int(1);
  const std::int64_t count = neighbors.extent(0);
  // First each vertex's edge upward, then its parent.
  const auto up = tabulate<GlobalId>(
      exec, "miniclust::graph::choose_ascents", count, KOKKOS_LAMBDA(std::int64_t v) {
        EdgeId chosen = -1;
        for (int j = k - 1; j >= 0; --j)
          if (weights(v, j) > no_weight<Real> && heights(neighbors(v, j)) > heights(v)) chosen = v * k + j;
        return chosen;
      });
  settle_edges(exec, graph,
               gather(exec, "miniclust::graph::ascents", up,
                      select_indices(
                          exec, "miniclust::graph::climbers", count,
                          KOKKOS_LAMBDA(std::int64_t v) { return up(v) >= 0; })));

  const Halo::Numbers number = graph.halo.numbers();
  Kokkos::parallel_for(
      "miniclust::graph::climb", range(exec, count), KOKKOS_LAMBDA(std::int64_t v) {
        const bool climbs = up(v) >= 0 && weights.data()[up(v)] == heights(v);
        up(v) = number(climbs ? neighbors.data()[up(v)] : v);
      });
  return up;
}

MINICLUST_INSTANTIATE(bound_weights);
MINICLUST_INSTANTIATE(settle_edges);
MINICLUST_INSTANTIATE(climb);

}  // namespace miniclust
