#include "core/neighbors/search.hpp"

#include <algorithm>

#include "core/parallel/messages.hpp"

namespace miniclust {
namespace {

/// Queries in one message: enough to fill the device, and a bound on the buffers.
constexpr std::int64_t batch_size = on_gpu ? 1 << 19 : 1 << 14;

/// A point of another rank that lies within a query's radius.
template <class Real>
struct Candidate {
  GlobalId vertex;
  GlobalId row;
  Real distance;
  LocalId query;  ///< In its batch. A reply lists the candidates query by query.
};

/// One batch of this rank's queries on its way out, and one of another rank's on its way in.
template <class Real>
struct Batch {
  Vector<const LocalId> asked;
  Matrix<Real> sent_points;
  Vector<Real> sent_radii;
  Matrix<Real> points;
  Vector<Real> radii;
  Messages messages;
};

template <class Real>
Vector<LocalId> queries_reaching(const ExecSpace& exec, const Search<Real>& search, const Real* box) {
  const int width = search.queries.extent_int(1);
  const int last = search.distances.extent_int(1) - 1;
  const auto reaches = tabulate<std::uint8_t>(
      exec, "miniclust::neighbors::reaches", search.queries.extent(0), KOKKOS_LAMBDA(std::int64_t i) {
        const Real radius = search.distances(i, last);
        return box_distance(&search.queries(i, 0), width, box, box + width, 1) <=
               search.slack * (search.radii.size() > 0 ? Kokkos::min(radius, search.radii(i)) : radius);
      });
  return select_indices(
      exec, "miniclust::neighbors::reaching", reaches.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return reaches(i) != 0; });
}

template <class Real>
Vector<Candidate<Real>> answer(const ExecSpace& exec, const SearchIndex<Real>& tree, const Batch<Real>& batch,
                               const Search<Real>& like, GlobalId first_vertex, StageRecord& work) {
  const std::size_t count = batch.radii.size();
  if (count == 0) return {};
  const int k = like.neighbors.extent_int(1);
  const auto neighbors = make_matrix<LocalId>(exec, "miniclust::neighbors::found", count, k);
  const auto distances = make_matrix<Real>(exec, "miniclust::neighbors::found", count, k);
  search_tree<Real>(exec, tree,
                    {batch.points, batch.radii, false, like.slack, like.packet_queries, neighbors, distances},
                    work);
  const auto found = select_indices(
      exec, "miniclust::neighbors::found", neighbors.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return neighbors.data()[i] != no_neighbor; });
  const auto rows = tree.rows;
  return tabulate<Candidate<Real>>(
      exec, "miniclust::neighbors::reply", found.size(), KOKKOS_LAMBDA(std::int64_t i) {
        const LocalId point = neighbors.data()[found(i)];
        return Candidate<Real>{first_vertex + point, rows(point), distances.data()[found(i)], found(i) / k};
      });
}

/// Every candidate received so far. Until the halo is built, list entry `tree.size + i` means the i-th.
struct Received {
  Vector<GlobalId> vertices{"miniclust::neighbors::candidates", 0};
  Vector<GlobalId> rows{"miniclust::neighbors::candidates", 0};
  std::int64_t count = 0;
};

template <class Real>
void merge(const ExecSpace& exec, const SearchIndex<Real>& tree, const Search<Real>& search,
           const Vector<const LocalId>& asked, const Vector<Candidate<Real>>& reply, Received& received) {
  const std::int64_t count = reply.size();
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
        if (start > 0 && reply(start - 1).query == reply(start).query) return;
        const LocalId query = asked(reply(start).query);
        for (std::int64_t i = start; i < count && reply(i).query == reply(start).query; ++i) {
          vertices(first + i) = reply(i).vertex;
          rows(first + i) = reply(i).row;
          insert_neighbor(
              &search.distances(query, 0), &search.neighbors(query, 0), search.neighbors.extent_int(1), 1,
              reply(i).distance, static_cast<LocalId>(tree.size + first + i),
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

/// Sends `mine` to `to` and returns the count that `from` sent. A negative rank is skipped.
std::int64_t swap_counts(const Context& context, int to, std::int64_t mine, int from) {
  std::int64_t theirs = 0;
  Messages messages(context, /*staged=*/false);
  if (from >= 0) messages.receive(from, &theirs, sizeof theirs);
  if (to >= 0) messages.send(to, &mine, sizeof mine);
  messages.wait();
  return theirs;
}

/// One step of the ring: this rank asks `server` and answers `client`.
template <class Real>
struct Exchange {
  const Context& context;
  const SearchIndex<Real>& tree;
  const Search<Real>& search;
  GlobalId first_vertex;
  int server;
  int client;
  Vector<const LocalId> asked;
  std::int64_t to_answer;

  [[nodiscard]] Batch<Real> post(std::int64_t first) const {
    const ExecSpace& exec = context.exec;
    const auto size = static_cast<std::int64_t>(asked.size());
    const std::int64_t arriving = std::clamp<std::int64_t>(to_answer - first, 0, batch_size);
    const Vector<const LocalId> part =
        Kokkos::subview(asked, Kokkos::pair(std::min(first, size), std::min(first + batch_size, size)));
    Batch<Real> batch{part,
                      gather(exec, "miniclust::neighbors::batch", search.queries, part),
                      radii_of(exec, search.distances, part),
                      make_like(exec, "miniclust::neighbors::batch", search.queries, arriving),
                      make_vector<Real>(exec, "miniclust::neighbors::batch", arriving),
                      Messages(context)};
    batch.messages.receive(client, batch.points);
    batch.messages.receive(client, batch.radii);
    batch.messages.send(server, batch.sent_points);
    batch.messages.send(server, batch.sent_radii);
    return batch;
  }

  /// The next batch travels while the present one is searched.
  void run(Received& received, StageRecord& work) const {
    Batch<Real> next = post(0);
    for (std::int64_t first = 0; first < std::max<std::int64_t>(asked.size(), to_answer);
         first += batch_size) {
      next.messages.wait();
      const Batch<Real> batch = std::exchange(next, post(first + batch_size));
      const auto reply = answer(context.exec, tree, batch, search, first_vertex, work);
      const std::int64_t coming = swap_counts(context, batch.radii.size() > 0 ? client : -1, reply.size(),
                                              batch.asked.size() > 0 ? server : -1);
      const auto candidates =
          make_vector<Candidate<Real>>(context.exec, "miniclust::neighbors::reply", coming);
      Messages replies(context);
      replies.receive(server, candidates);
      replies.send(client, reply);
      replies.wait();
      merge(context.exec, tree, search, batch.asked, candidates, received);
    }
  }
};

}  // namespace

template <class Real>
Halo search_other_ranks(const Context& context, const SearchIndex<Real>& tree, const Search<Real>& search,
                        StageRecord& work) {
  const Communicator& comm = context.comm;
  const int ranks = comm.size();
  if (ranks == 1) return {context, static_cast<std::size_t>(tree.size), {}, {}};
  const int width = search.queries.extent_int(1);
  const auto boxes = to_device(context.exec, "miniclust::neighbors::rank_boxes",
                               comm.all_gather(bounding_box(context.exec, tree, width)));
  const std::vector<GlobalId> offsets = comm.offsets(tree.size);

  Received received;
  for (int step = 1; step < ranks; ++step) {
    // +1, -1, +2, -2, ...: ranks of near numbers are near in space, and shrink the radii most.
    const int shift = step % 2 == 1 ? (step + 1) / 2 : ranks - step / 2;
    const int server = (comm.rank() + shift) % ranks;
    const int client = (comm.rank() + ranks - shift) % ranks;
    Vector<LocalId> asked;
    if (offsets[server + 1] > offsets[server])
      asked = queries_reaching(context.exec, search, boxes.data() + std::size_t{2} * width * server);
    const std::int64_t to_answer = swap_counts(context, server, asked.size(), client);
    work.counts["queries_sent"] += static_cast<double>(asked.size());
    Exchange<Real>{context, tree, search, offsets[comm.rank()], server, client, asked, to_answer}.run(
        received, work);
  }
  return link_candidates(context, tree.size, flat(search.neighbors), std::exchange(received, {}));
}

MINICLUST_INSTANTIATE(search_other_ranks);

}  // namespace miniclust
