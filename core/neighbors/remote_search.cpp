#include "core/neighbors/search.hpp"

#include <algorithm>

#include "core/neighbors/rank_boxes.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {
namespace {

/// Queries that a rank sends at once: enough to fill the device, and a bound on the buffers.
constexpr std::int64_t batch_size = on_gpu ? 1 << 20 : 1 << 14;

/// What travels beside a query's coordinates.
template <class Real>
struct Question {
  Real radius;  ///< Squared.
  LocalId query;
  int rank;
};

/// A point of another rank that lies within a query's radius.
template <class Real>
struct Candidate {
  GlobalId vertex;
  GlobalId row;
  Real distance;
  LocalId query;
};

/// The candidates for all ranks' questions, on the ranks that asked.
template <class Real>
Vector<Candidate<Real>> answer(const Context& context, const SearchIndex<Real>& tree,
                               const Matrix<const Real>& points,
                               const Vector<const Question<Real>>& questions, const Search<Real>& like,
                               GlobalId first_vertex, StageRecord& work) {
  const ExecSpace& exec = context.exec;
  const int k = like.neighbors.extent_int(1);
  Search<Real> search{.queries = points, .slack = like.slack, .packet_queries = like.packet_queries};
  search.radii = tabulate<Real>(
      exec, "miniclust::neighbors::radii", questions.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return questions(i).radius; });
  search.make_lists(exec, k);
  if (questions.size() > 0) search_tree<Real>(exec, tree, search, work);
  const auto neighbors = flat(search.neighbors);
  const auto distances = flat(search.distances);
  const auto found = select_indices<std::int64_t>(
      exec, "miniclust::neighbors::found", neighbors.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return neighbors(i) != no_neighbor; });
  const auto rows = tree.rows;
  const auto askers = make_vector<int>(exec, "miniclust::neighbors::askers", found.size());
  const auto candidates = tabulate<Candidate<Real>>(
      exec, "miniclust::neighbors::reply", found.size(), KOKKOS_LAMBDA(std::int64_t i) {
        const LocalId point = neighbors(found(i));
        const Question<Real> question = questions(found(i) / k);
        askers(i) = question.rank;
        return Candidate<Real>{first_vertex + point, rows(point), distances(found(i)), question.query};
      });
  return Router(context, askers).forward(context, candidates);
}

/// Every candidate received so far. Until the halo is built, list entry `tree.size + i` means the i-th.
struct Received {
  Vector<GlobalId> vertices{"miniclust::neighbors::candidates", 0};
  Vector<GlobalId> rows{"miniclust::neighbors::candidates", 0};
  std::int64_t count = 0;
};

template <class Real>
void merge(const ExecSpace& exec, const SearchTree<Real>& tree, const Search<Real>& search,
           const Vector<Candidate<Real>>& reply, Received& received) {
  const std::int64_t count = reply.size();
  const auto queries = tabulate<std::uint32_t>(
      exec, "miniclust::neighbors::askers", count, KOKKOS_LAMBDA(std::int64_t i) { return reply(i).query; });
  const auto order = make_sequence<LocalId>(exec, "miniclust::neighbors::order", count);
  sort_by_key(exec, queries, order);
  const std::int64_t first = std::exchange(received.count, received.count + count);
  if (tree.size + received.count > INT32_MAX)
    throw std::length_error("too many neighbours on other ranks; use more ranks");
  if (received.count > static_cast<std::int64_t>(received.rows.size())) {
    for (Vector<GlobalId>* list : {&received.vertices, &received.rows})
      Kokkos::resize(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing), *list,
                     received.count + received.count / 4);
  }
  const auto vertices = received.vertices;
  const auto rows = received.rows;
  Kokkos::parallel_for(
      "miniclust::neighbors::merge", range(exec, count), KOKKOS_LAMBDA(std::int64_t start) {
        const std::uint32_t query = queries(start);
        if (start > 0 && queries(start - 1) == query) return;
        for (std::int64_t i = start; i < count && queries(i) == query; ++i) {
          const Candidate<Real> candidate = reply(order(i));
          vertices(first + i) = candidate.vertex;
          rows(first + i) = candidate.row;
          insert_neighbor(
              &search.distances(query, 0), &search.neighbors(query, 0), search.neighbors.extent_int(1), 1,
              candidate.distance, static_cast<LocalId>(tree.size + first + i),
              [&](LocalId entry) { return entry < tree.size ? tree.rows(entry) : rows(entry - tree.size); });
        }
      });
}

/// Makes ghosts of the candidates that stayed in some list.
Halo link_candidates(const Context& context, LocalId owned, const Vector<LocalId>& entries,
                     Received received) {
  const ExecSpace& exec = context.exec;
  received.rows = {};
  auto vertices = std::exchange(received.vertices, {});
  const auto wanted = make_filled<GlobalId>(exec, "miniclust::neighbors::wanted", received.count, -1);
  Kokkos::parallel_for(
      "miniclust::neighbors::mark_ghosts", range(exec, entries.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (entries(i) >= owned) wanted(entries(i) - owned) = vertices(entries(i) - owned);
      });
  vertices = {};
  const auto slots = make_vector<LocalId>(exec, "miniclust::neighbors::slots", received.count);
  Halo halo(context, owned, wanted, slots);
  Kokkos::parallel_for(
      "miniclust::neighbors::link_ghosts", range(exec, entries.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (entries(i) >= owned) entries(i) = slots(entries(i) - owned);
      });
  return halo;
}

/// The squared radius within which each query still looks.
template <class Real>
Vector<Real> open_radii(const ExecSpace& exec, const Search<Real>& search) {
  const auto distances = search.distances;
  const auto limits = search.radii;
  return tabulate<Real>(
      exec, "miniclust::neighbors::radii", distances.extent(0), KOKKOS_LAMBDA(std::int64_t i) {
        const Real last = distances(i, distances.extent(1) - 1);
        return limits.size() > 0 ? Kokkos::min(last, limits(i)) : last;
      });
}

template <class Real>
Vector<Real> times(const ExecSpace& exec, const Vector<Real>& values, Real factor) {
  if (factor == 1) return values;
  return tabulate<Real>(
      exec, "miniclust::neighbors::radii", values.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return factor * values(i); });
}

/// The queries that reach other ranks, and how many ranks they reach in all.
template <class Real>
std::pair<Vector<LocalId>, GlobalId> find_reaching(const Context& context, const RankBoxes<Real>& boxes,
                                                   const Search<Real>& search, const Vector<Real>& radii) {
  const ExecSpace& exec = context.exec;
  const auto counts =
      boxes.count(exec, search.queries, times(exec, radii, search.slack), context.comm.rank());
  const auto reaching = select_indices(
      exec, "miniclust::neighbors::reaching", counts.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return counts(i) > 0; });
  return {reaching, exclusive_sum(exec, counts)};
}

/// Every `batches`-th run of the `queries`. So a batch goes to all near ranks, and each of them has work in
/// every round.
Vector<LocalId> deal_batch(const ExecSpace& exec, const Vector<LocalId>& queries, GlobalId batch,
                           GlobalId batches) {
  return gather(exec, "miniclust::neighbors::batch", queries,
                select_indices(
                    exec, "miniclust::neighbors::batch", queries.size(),
                    KOKKOS_LAMBDA(std::int64_t i) { return i / (4 * leaf_size) % batches == batch; }));
}

}  // namespace

template <class Real>
Halo search_other_ranks(const Context& context, const SearchIndex<Real>& tree, const Search<Real>& search,
                        StageRecord& work) {
  const ExecSpace& exec = context.exec;
  const Communicator& comm = context.comm;
  if (comm.size() == 1) return {context, static_cast<std::size_t>(tree.size), {}, {}};
  const int rank = comm.rank();
  const RankBoxes<Real> boxes(context, bounding_box(exec, tree, search.queries.extent_int(1)),
                              tree.size == 0);
  const GlobalId first_vertex = comm.offsets(tree.size)[rank];
  const auto all_radii = open_radii(exec, search);
  const auto [reaching, sent] = find_reaching(context, boxes, search, all_radii);
  work.counts["queries_sent"] += static_cast<double>(sent);

  Received received;
  const GlobalId batches = comm.max(ceil_div(sent, batch_size));
  for (GlobalId batch = 0; batch < batches; ++batch) {
    const auto queries = deal_batch(exec, reaching, batch, batches);
    const auto points = gather(exec, "miniclust::neighbors::batch", search.queries, queries);
    const auto radii = gather(exec, "miniclust::neighbors::radii", all_radii, queries);
    const Reaches reaches = boxes.list(exec, points, times(exec, radii, search.slack), rank);
    const auto asked = reaches.point;
    const Router router(context, reaches.rank);
    const auto arrived = router.forward(context, gather(exec, "miniclust::neighbors::batch", points, asked));
    const auto questions = router.forward(
        context, tabulate<Question<Real>>(
                     exec, "miniclust::neighbors::questions", asked.size(), KOKKOS_LAMBDA(std::int64_t i) {
                       return Question<Real>{radii(asked(i)), queries(asked(i)), rank};
                     }));
    merge(exec, tree, search, answer<Real>(context, tree, arrived, questions, search, first_vertex, work),
          received);
  }
  return link_candidates(context, tree.size, flat(search.neighbors), std::exchange(received, {}));
}

MINICLUST_INSTANTIATE(search_other_ranks);

}  // namespace miniclust
