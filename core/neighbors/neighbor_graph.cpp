#include "core/neighbors/neighbor_graph.hpp"

namespace miniclust {
namespace {

/// Runs `search` on this rank's `tree` and then on the others'.
template <class Real>
NeighborGraph<Real> search_all_ranks(const Context& context, const SearchTree<Real>& tree,
                                     Search<Real> search, int k, StageRecord& work) {
  search.make_lists(context.exec, k);
  search_tree(context.exec, tree, search, work, context.observer.get());
  return {search.neighbors, search.distances, search_other_ranks(context, tree, search, work)};
}

/// `values(slot)` for each slot, and -1 for a negative one.
Matrix<GlobalId> translate(const ExecSpace& exec, const Matrix<const LocalId>& slots,
                           const Vector<const GlobalId>& values) {
  const auto result =
      make_matrix<GlobalId>(exec, "miniclust::rows::neighbors", slots.extent(0), slots.extent(1));
  Kokkos::parallel_for(
      "miniclust::rows::translate", range(exec, slots.size()), KOKKOS_LAMBDA(std::int64_t i) {
        result.data()[i] = slots.data()[i] < 0 ? -1 : values(slots.data()[i]);
      });
  return result;
}

}  // namespace

template <class Real>
NeighborGraph<Real> find_neighbors(const Context& context, const PointSet<Real>& set, int k,
                                   StageRecord& work) {
  check_neighbors(k);
  work.counts["vertices"] = static_cast<double>(set.rows.size());
  return search_all_ranks<Real>(context, build_search_tree<Real>(context.exec, set.points, set.rows),
                                {.queries = set.points, .own_points = true}, k, work);
}

template <class Real>
NeighborGraph<Real> find_nearest(const Context& context, const PointSet<Real>& set,
                                 const Matrix<const Real>& queries, int k, StageRecord& work) {
  const ExecSpace& exec = context.exec;
  check_neighbors(k);
  const auto order = make_sequence<LocalId>(exec, "miniclust::neighbors::order", queries.extent(0));
  sort_into_tree_order(exec, queries, order);
  const NeighborGraph<Real> sorted = search_all_ranks<Real>(
      context, build_search_tree<Real>(exec, set.points, set.rows),
      {.queries = gather(exec, "miniclust::neighbors::queries", queries, order)}, k, work);
  const auto places = inverse_permutation(exec, order);
  return {gather(exec, "miniclust::neighbors::graph", sorted.neighbors, places),
          gather(exec, "miniclust::neighbors::distances", sorted.distances, places), sorted.halo};
}

template <class Real>
Matrix<GlobalId> neighbor_rows(const Context& context, const PointSet<Real>& set,
                               const NeighborGraph<Real>& graph) {
  return translate(context.exec, graph.neighbors, graph.halo.with_ghosts(context, set.rows));
}

template <class Real>
NeighborGraph<Real> graph_from_rows(const Context& context, const PointSet<Real>& set,
                                    const Matrix<GlobalId>& neighbors, const Matrix<Real>& distances) {
  const ExecSpace& exec = context.exec;
  const std::size_t vertices = set.rows.size();
  const GlobalId first = context.comm.offsets(static_cast<GlobalId>(vertices))[context.comm.rank()];
  const auto vertex_of_row =
      set.to_rows(context, make_sequence(exec, "miniclust::rows::vertices", vertices, first));
  const auto slots = make_matrix<LocalId>(exec, "miniclust::neighbors::graph", vertices, neighbors.extent(1));
  const Halo rows(context, vertex_of_row.size(), flat(fetch_rows(context, neighbors, set.rows)), flat(slots));
  const Matrix<GlobalId> wanted = translate(exec, slots, rows.with_ghosts(context, vertex_of_row));
  return {slots, fetch_rows(context, distances, set.rows),
          Halo(context, vertices, flat(wanted), flat(slots))};
}

MINICLUST_INSTANTIATE(neighbor_rows);
MINICLUST_INSTANTIATE(graph_from_rows);
MINICLUST_INSTANTIATE(find_neighbors);
MINICLUST_INSTANTIATE(find_nearest);

}  // namespace miniclust
