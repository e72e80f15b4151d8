#include "core/numerics/repeated_rows.hpp"

#include "core/portable/atomics.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {
namespace {

/// For each item, the sum of the `counts` of the earlier items of its group.
Vector<GlobalId> sum_earlier(const ExecSpace& exec, const DistinctRows& distinct,
                             const Vector<const GlobalId>& counts) {
  const auto group = distinct.group;
  const auto first = distinct.first;
  const auto keys = tabulate<std::uint64_t>(
      exec, "miniclust::repeats::keys", group.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return std::int64_t{group(i)} << 32U | i; });
  const auto order = make_sequence<LocalId>(exec, "miniclust::repeats::order", group.size());
  sort_by_key(exec, keys, order);
  const auto sorted = gather(exec, "miniclust::repeats::sums", counts, order);
  exclusive_sum(exec, sorted);
  const auto place = inverse_permutation(exec, order);
  return tabulate<GlobalId>(
      exec, "miniclust::repeats::copies", group.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return sorted(place(i)) - sorted(place(first(group(i)))); });
}

/// Sends each of this rank's distinct rows to the rank of its hash, which numbers the sets and their copies.
template <class Real>
RepeatedRows join_ranks(const Context& context, const Matrix<const Real>& points, const DistinctRows& mine,
                        const Vector<GlobalId>& copies) {
  const ExecSpace& exec = context.exec;
  const auto rows = gather(exec, "miniclust::repeats::rows", points, mine.first);
  const auto ranks = static_cast<std::uint64_t>(context.comm.size());
  const Router router(context,
                      tabulate<int>(
                          exec, "miniclust::repeats::owners", rows.extent(0), KOKKOS_LAMBDA(std::int64_t i) {
                            return mix_bits(hash_row(&rows(i, 0), rows.extent_int(1))) % ranks;
                          }));
  const DistinctRows all = find_distinct_rows<Real>(exec, router.forward(context, rows));
  const auto earlier =
      router.backward(context, sum_earlier(exec, all, router.forward(context, count_members(exec, mine))));
  const GlobalId first = context.comm.offsets(static_cast<GlobalId>(all.first.size()))[context.comm.rank()];
  const auto numbers =
      router.backward(context, tabulate<GlobalId>(
                                   exec, "miniclust::repeats::numbers", all.group.size(),
                                   KOKKOS_LAMBDA(std::int64_t i) { return first + all.group(i); }));
  Kokkos::parallel_for(
      "miniclust::repeats::add_earlier", range(exec, copies.size()),
      KOKKOS_LAMBDA(std::int64_t i) { copies(i) += earlier(mine.group(i)); });
  const auto slots = make_vector<LocalId>(exec, "miniclust::repeats::slots", numbers.size());
  const Halo sets(context, all.first.size(), numbers, slots);
  return {copies, sets, gather(exec, "miniclust::repeats::sets", slots, mine.group)};
}

}  // namespace

Vector<GlobalId> count_members(const ExecSpace& exec, const DistinctRows& distinct,
                               const Vector<const GlobalId>& weights) {
  const auto counts = make_filled<GlobalId>(exec, "miniclust::repeats::counts", distinct.first.size(), 0);
  const auto group = distinct.group;
  add_by_key(
      exec, "miniclust::repeats::count", group.size(), as_column(counts),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t* terms) {
        terms[0] = weights.size() > 0 ? weights(i) : 1;
        return group(i);
      });
  return counts;
}

Vector<GlobalId> RepeatedRows::best_copies(const Context& context, const Vector<const float>& scores) const {
  const ExecSpace& exec = context.exec;
  const auto slot = set;
  const auto copy_number = copies;
  const auto key = KOKKOS_LAMBDA(std::int64_t i) {
    return std::int64_t{Kokkos::bit_cast<std::int32_t>(scores(i))} << 32U | (copy_number(i) & 0xffffffff);
  };
  const auto best = make_filled<GlobalId>(exec, "miniclust::repeats::best", sets.slots(), 0);
  Kokkos::parallel_for(
      "miniclust::repeats::best", range(exec, slot.size()),
      KOKKOS_LAMBDA(std::int64_t i) { raise_atomically(best(slot(i)), key(i)); });
  sets.combine(context, best, Combine::max);
  const GlobalId first = context.comm.offsets(static_cast<GlobalId>(slot.size()))[context.comm.rank()];
  const auto rows = make_filled<GlobalId>(exec, "miniclust::repeats::best_rows", sets.slots(), 0);
  Kokkos::parallel_for(
      "miniclust::repeats::best_rows", range(exec, slot.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (key(i) == best(slot(i))) rows(slot(i)) = first + i;
      });
  sets.combine(context, rows, Combine::max);
  return gather(exec, "miniclust::repeats::best_rows", rows, slot);
}

template <class Real>
RepeatedRows find_repeated_rows(const Context& context, const Matrix<const Real>& points) {
  const ExecSpace& exec = context.exec;
  const DistinctRows mine = find_distinct_rows(exec, points);
  const auto copies =
      sum_earlier(exec, mine, make_filled<GlobalId>(exec, "miniclust::repeats::ones", points.extent(0), 1));
  if (context.comm.size() > 1) return join_ranks(context, points, mine, copies);
  return {copies, Halo(context, mine.first.size(), {}, {}), mine.group};
}

MINICLUST_INSTANTIATE(find_repeated_rows);

}  // namespace miniclust
