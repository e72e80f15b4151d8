#include "core/parallel/router.hpp"

#include <limits>
#include <numeric>

#include "core/parallel/messages.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {
namespace {

/// Sorts `order` by destination and position, and returns how many items go to each rank.
std::vector<GlobalId> group_by_destination(const ExecSpace& exec, const Vector<const int>& destinations,
                                           int ranks, const Vector<LocalId>& order) {
  const std::int64_t count = destinations.size();
  const auto keys = tabulate<std::uint64_t>(
      exec, "miniclust::router::keys", count,
      KOKKOS_LAMBDA(std::int64_t i) { return static_cast<std::uint64_t>(destinations(i)) << 33U | i; });
  sort_by_key(exec, keys, order);
  const auto counts = make_filled<GlobalId>(exec, "miniclust::router::counts", ranks, 0);
  Kokkos::parallel_for(
      "miniclust::router::count", range(exec, count), KOKKOS_LAMBDA(std::int64_t i) {
        const std::uint64_t rank = keys(i) >> 33U;
        if (i == 0 || keys(i - 1) >> 33U != rank) Kokkos::atomic_sub(&counts(rank), i);
        if (i + 1 == count || keys(i + 1) >> 33U != rank) Kokkos::atomic_add(&counts(rank), i + 1);
      });
  return to_host(exec, counts);
}

std::vector<GlobalId> running_totals(const std::vector<GlobalId>& counts) {
  std::vector<GlobalId> starts(counts.size() + 1, 0);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  return starts;
}

}  // namespace

Router::Router(const Context& context, const Vector<const int>& destinations)
    : order_(make_sequence<LocalId>(context.exec, "miniclust::router::order", destinations.size())) {
  const auto counts = group_by_destination(context.exec, destinations, context.comm.size(), order_);
  send_starts_ = running_totals(counts);
  receive_starts_ = running_totals(context.comm.all_to_all(counts));
  check_local_count(context.comm, receive_starts_.back());
}

void Router::exchange(const Context& context, const void* outgoing, const std::vector<GlobalId>& send_starts,
                      void* incoming, const std::vector<GlobalId>& receive_starts, std::size_t row_bytes) {
  Messages messages(context);
  const int ranks = context.comm.size();
  const int self = context.comm.rank();
  const std::size_t kept = (send_starts[self + 1] - send_starts[self]) * row_bytes;
  copy(context.exec, Vector<char>(static_cast<char*>(incoming) + receive_starts[self] * row_bytes, kept),
       Vector<const char>(static_cast<const char*>(outgoing) + send_starts[self] * row_bytes, kept));
  for (int step = 1; step < ranks; ++step) {
    const int source = (self + ranks - step) % ranks;
    const int destination = (self + step) % ranks;
    messages.receive(source, static_cast<char*>(incoming) + receive_starts[source] * row_bytes,
                     (receive_starts[source + 1] - receive_starts[source]) * row_bytes);
    messages.send(destination, static_cast<const char*>(outgoing) + send_starts[destination] * row_bytes,
                  (send_starts[destination + 1] - send_starts[destination]) * row_bytes);
  }
  messages.wait();
}

Router route_to_owners(const Context& context, const std::vector<GlobalId>& offsets,
                       const Vector<const GlobalId>& ids) {
  const auto starts = to_device(context.exec, "miniclust::router::offsets", offsets);
  return {context, tabulate<int>(
                       context.exec, "miniclust::router::owners", ids.size(), KOKKOS_LAMBDA(std::int64_t i) {
                         return find_interval(starts.data(), starts.extent_int(0) - 1, ids(i));
                       })};
}

void check_local_count(const Communicator& comm, GlobalId count) {
  constexpr GlobalId limit = std::numeric_limits<LocalId>::max();
  const GlobalId most = comm.max(count);
  if (most > limit)
    throw InputError(
        concat("one rank would hold ", most, " points, but the limit is ", limit, "; use more ranks"));
}

}  // namespace miniclust
