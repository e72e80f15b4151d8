#include "core/metrics/agreement.hpp"

#include <algorithm>

#include "core/parallel/router.hpp"
#include "core/portable/distinct.hpp"

namespace miniclust {
namespace {

/// Cells of a contingency table. A key holds one label in each half.
struct Cells {
  Vector<GlobalId> keys;
  Vector<GlobalId> counts;
};

constexpr std::uint64_t truth_half = 0xffffffffU;

/// Adds up cells with equal keys.
Cells merge(const ExecSpace& exec, const Cells& cells) {
  const DistinctRows distinct = find_distinct_rows<GlobalId>(exec, as_column(cells.keys));
  const auto counts = make_filled<GlobalId>(exec, "miniclust::agreement::counts", distinct.first.size(), 0);
  Kokkos::parallel_for(
      "miniclust::agreement::merge", range(exec, cells.keys.size()),
      KOKKOS_LAMBDA(std::int64_t i) { Kokkos::atomic_add(&counts(distinct.group(i)), cells.counts(i)); });
  return {gather(exec, "miniclust::agreement::keys", cells.keys, distinct.first), counts};
}

/// This rank's table. Rows join it in batches, so the memory follows the table and not the rows.
Cells tabulate(const ExecSpace& exec, const Vector<const Label>& found, const Vector<const Label>& truth,
               const Vector<const GlobalId>& multiplicity) {
  const std::int64_t rows = found.size();
  const std::int64_t least_batch = std::max<std::int64_t>(4096, rows / 64);
  Cells table;
  for (std::int64_t first = 0; first < rows;) {
    const std::int64_t held = table.keys.size();
    const std::int64_t batch = std::min(rows - first, std::max(least_batch, held));
    const Cells joined{make_vector<GlobalId>(exec, "miniclust::agreement::keys", held + batch),
                       make_vector<GlobalId>(exec, "miniclust::agreement::counts", held + batch)};
    Kokkos::parallel_for(
        "miniclust::agreement::tabulate", range(exec, held + batch), KOKKOS_LAMBDA(std::int64_t i) {
          const std::int64_t row = first + i - held;
          if (i < held) {
            joined.keys(i) = table.keys(i);
            joined.counts(i) = table.counts(i);
          } else {
            joined.keys(i) = found(row) * (GlobalId{1} << 32U) + static_cast<std::uint32_t>(truth(row));
            joined.counts(i) = multiplicity.extent(0) > 0 ? multiplicity(row) : 1;
          }
        });
    table = merge(exec, joined);
    first += batch;
  }
  return table;
}

/// Over all ranks, the pairs of rows whose keys agree in the bits of `mask`. In double precision,
/// since 10^10 rows have more than 2^64 pairs.
double count_pairs(const Context& context, const Cells& table, std::uint64_t mask) {
  const ExecSpace& exec = context.exec;
  const auto keys = make_vector<GlobalId>(exec, "miniclust::agreement::keys", table.keys.size());
  const auto owners = make_vector<int>(exec, "miniclust::agreement::owners", keys.size());
  const std::uint64_t ranks = context.comm.size();
  Kokkos::parallel_for(
      "miniclust::agreement::owners", range(exec, keys.size()), KOKKOS_LAMBDA(std::int64_t i) {
        keys(i) = static_cast<GlobalId>(table.keys(i) & mask);
        owners(i) = static_cast<int>(mix_bits(keys(i)) % ranks);
      });
  const Router router(context, owners);
  const auto counts =
      merge(exec, {router.forward(context, keys), router.forward(context, table.counts)}).counts;
  double pairs = 0;
  Kokkos::parallel_reduce(
      "miniclust::agreement::pairs", range(exec, counts.size()),
      KOKKOS_LAMBDA(std::int64_t i, double& sum) {
        sum += static_cast<double>(counts(i)) * static_cast<double>(counts(i) - 1) / 2;
      },
      pairs);
  return context.comm.sum(pairs);
}

}  // namespace

Agreement measure_agreement(const Context& context, const Vector<const Label>& found,
                            const Vector<const Label>& truth, const Vector<const GlobalId>& multiplicity) {
  const Cells table = tabulate(context.exec, found, truth, multiplicity);
  const double both = count_pairs(context, table, ~std::uint64_t{0});
  const double in_found = count_pairs(context, table, ~truth_half);
  const double in_truth = count_pairs(context, table, truth_half);
  const double all = count_pairs(context, table, 0);
  if (both == in_found && both == in_truth) return {1, 1};
  const double by_chance = in_found * (in_truth / all);
  return {(both - by_chance) / ((in_found + in_truth) / 2 - by_chance), both / (in_found + in_truth - both)};
}

}  // namespace miniclust
