#include "core/neighbors/neighbor_graph.hpp"

#include "core/neighbors/images.hpp"
#include "core/parallel/row_arrays.hpp"

namespace miniclust {
namespace {

/// Runs `search` on this rank's `tree` and then on the others'.
template <class Real>
NeighborGraph<Real> search_all_ranks(const Context& context, const SearchIndex<Real>& tree,
                                     Search<Real> search, int k, StageRecord& work) {
  search.make_lists(context.exec, k);
  search_tree(context.exec, tree, search, work, context.observer.get());
  return {search.neighbors, search.distances, search_other_ranks(context, tree, search, work)};
}

/// The same for queries in any order, each within its squared radius if there are `radii`.
template <class Real>
NeighborGraph<Real> search_unsorted(const Context& context, const SearchIndex<Real>& tree,
                                    const Matrix<const Real>& queries, const Vector<const Real>& radii, int k,
                                    StageRecord& work) {
  const ExecSpace& exec = context.exec;
  const auto order = make_sequence<LocalId>(exec, "miniclust::neighbors::order", queries.extent(0));
  sort_into_tree_order(exec, queries, order);
  Search<Real> search{.queries = gather(exec, "miniclust::neighbors::queries", queries, order)};
  if (radii.size() > 0) search.radii = gather(exec, "miniclust::neighbors::radii", radii, order);
  const NeighborGraph<Real> sorted = search_all_ranks<Real>(context, tree, search, k, work);
  const auto places = inverse_permutation(exec, order);
  return {gather(exec, "miniclust::neighbors::graph", sorted.neighbors, places),
          gather(exec, "miniclust::neighbors::distances", sorted.distances, places), sorted.halo};
}

/// Adds the neighbours that `queries` have through the faces of a periodic box.
template <class Real>
NeighborGraph<Real> wrap_graph(const Context& context, const PointSet<Real>& set,
                               const SearchIndex<Real>& tree, const Matrix<const Real>& queries,
                               bool own_points, NeighborGraph<Real> graph, StageRecord& work) {
  if (set.periods.empty()) return graph;
  const ExecSpace& exec = context.exec;
  const Vector<const Real> radii = radii_of(
      exec, graph.distances, make_sequence<LocalId>(exec, "miniclust::neighbors::order", queries.extent(0)));
  const Images<Real> images = find_images(context, queries, radii, set.periods);
  // An image may find its own point.
  merge_images(context, tree.rows, own_points, images.source,
               search_unsorted<Real>(context, tree, images.points,
                                     gather(exec, "miniclust::neighbors::radii", radii, images.source),
                                     graph.neighbors.extent_int(1) + (own_points ? 1 : 0), work),
               graph);
  return graph;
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
  const SearchIndex<Real> tree = build_search_index<Real>(context.exec, set.points, set.rows);
  return wrap_graph<Real>(
      context, set, tree, set.points, true,
      search_all_ranks<Real>(context, tree, {.queries = set.points, .own_points = true}, k, work), work);
}

template <class Real>
NeighborGraph<Real> find_nearest(const Context& context, const PointSet<Real>& set,
                                 const Matrix<const Real>& queries, int k, StageRecord& work) {
  check_neighbors(k);
  const SearchIndex<Real> tree = build_search_index<Real>(context.exec, set.points, set.rows);
  return wrap_graph(context, set, tree, queries, false, search_unsorted(context, tree, queries, {}, k, work),
                    work);
}

template <class Real>
Matrix<GlobalId> neighbor_rows(const Context& context, const PointSet<Real>& set,
                               const NeighborGraph<Real>& graph) {
  return translate(context.exec, graph.neighbors, graph.halo.with_ghosts(context, set.rows));
}

template <class Real>
void save_graph(const Context& context, const PointSet<Real>& set, const NeighborGraph<Real>& graph,
                Snapshot& snapshot) {
  snapshot.rows["neighbors"] =
      to_row_array(context.exec, set.to_rows(context, neighbor_rows(context, set, graph)));
  snapshot.rows["distances"] = to_row_array(context.exec, set.to_rows(context, graph.distances));
}

template <class Real>
std::optional<NeighborGraph<Real>> restore_graph(const Context& context, const PointSet<Real>& set) {
  const Snapshot* snapshot = context.observer->restored_checkpoint();
  if (snapshot == nullptr || !snapshot->rows.contains("neighbors")) return std::nullopt;
  const auto neighbors = from_row_array<GlobalId>(context.exec, snapshot->rows.at("neighbors"));
  const auto distances = from_row_array<Real>(context.exec, snapshot->rows.at("distances"));
  const ExecSpace& exec = context.exec;
  const std::size_t vertices = set.rows.size();
  const GlobalId first = context.comm.offsets(static_cast<GlobalId>(vertices))[context.comm.rank()];
  const auto vertex_of_row =
      set.to_rows(context, make_sequence(exec, "miniclust::rows::vertices", vertices, first));
  const auto slots = make_matrix<LocalId>(exec, "miniclust::neighbors::graph", vertices, neighbors.extent(1));
  const Halo rows(context, vertex_of_row.size(), flat(fetch_rows(context, neighbors, set.rows)), flat(slots));
  const Matrix<GlobalId> wanted = translate(exec, slots, rows.with_ghosts(context, vertex_of_row));
  return NeighborGraph<Real>{slots, fetch_rows(context, distances, set.rows),
                             Halo(context, vertices, flat(wanted), flat(slots))};
}

MINICLUST_INSTANTIATE(neighbor_rows);
MINICLUST_INSTANTIATE(save_graph);
MINICLUST_INSTANTIATE(restore_graph);
MINICLUST_INSTANTIATE(find_neighbors);
MINICLUST_INSTANTIATE(find_nearest);

}  // namespace miniclust
