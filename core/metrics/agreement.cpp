#include "core/metrics/agreement.hpp"

#include <algorithm>
#include <cmath>

#include "core/numerics/repeated_rows.hpp"

namespace miniclust {
namespace {

/// Cells of a contingency table. A key holds one label in each half.
struct Cells {
  Vector<GlobalId> keys;
  Vector<GlobalId> counts;
};

constexpr std::uint64_t truth_half = 0xffffffffU;

/// This rank's table. Rows join it in batches, so the memory follows the table and not the rows.
Cells list_cells(const ExecSpace& exec, const Vector<const Label>& found, const Vector<const Label>& truth,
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
    const DistinctRows distinct = find_distinct_rows<GlobalId>(exec, as_column(joined.keys));
    table = {gather(exec, "miniclust::agreement::keys", joined.keys, distinct.first),
             count_members(exec, distinct, joined.counts)};
    first += batch;
  }
  return table;
}

/// For each of this rank's cells, the rows of all ranks whose keys agree with its key in the bits of `mask`.
Vector<GlobalId> count_like(const Context& context, const Cells& table, std::uint64_t mask) {
  const ExecSpace& exec = context.exec;
  const auto keys = make_vector<GlobalId>(exec, "miniclust::agreement::keys", table.keys.size());
  const std::uint64_t ranks = context.comm.size();
  const Router router(context,
                      tabulate<int>(
                          exec, "miniclust::agreement::owners", keys.size(), KOKKOS_LAMBDA(std::int64_t i) {
                            keys(i) = static_cast<GlobalId>(table.keys(i) & mask);
                            return mix_bits(keys(i)) % ranks;
                          }));
  const DistinctRows distinct = find_distinct_rows<GlobalId>(exec, as_column(router.forward(context, keys)));
  const auto totals = count_members(exec, distinct, router.forward(context, table.counts));
  return router.backward(context, gather(exec, "miniclust::agreement::counts", totals, distinct.group));
}

/// Pairs of rows that share a class, and the number of classes. In double precision, since 10^10 rows have
/// more than 2^64 pairs.
struct Classes {
  double pairs = 0;
  double count = 0;
};

/// Over the cells that `takes(cell)`, whose classes have the given `sizes`.
template <class Takes>
Classes sum_classes(const Context& context, const Cells& table, const Vector<const GlobalId>& sizes,
                    const Takes& takes) {
  Classes sums;
  Kokkos::parallel_reduce(
      "miniclust::agreement::pairs", range(context.exec, sizes.size()),
      KOKKOS_LAMBDA(std::int64_t i, double& pairs, double& count) {
        if (table.counts(i) == 0 || !takes(i)) return;
        pairs += static_cast<double>(table.counts(i)) * static_cast<double>(sizes(i) - 1) / 2;
        count += static_cast<double>(table.counts(i)) / static_cast<double>(sizes(i));
      },
      sums.pairs, sums.count);
  return {context.comm.sum(sums.pairs), std::round(context.comm.sum(sums.count))};
}

double adjusted_rand(double both, double in_found, double in_truth, double all) {
  if (both == in_found && both == in_truth) return 1;
  const double by_chance = in_found * (in_truth / all);
  return (both - by_chance) / ((in_found + in_truth) / 2 - by_chance);
}

}  // namespace

Agreement measure_agreement(const Context& context, const Vector<const Label>& found,
                            const Vector<const Label>& truth, const Vector<const GlobalId>& multiplicity) {
  const Cells table = list_cells(context.exec, found, truth, multiplicity);
  const auto shared = count_like(context, table, ~std::uint64_t{0});
  const auto found_sizes = count_like(context, table, ~truth_half);
  const auto true_sizes = count_like(context, table, truth_half);
  const auto any = KOKKOS_LAMBDA(std::int64_t) { return true; };
  const double all = sum_classes(context, table, count_like(context, table, 0), any).pairs;
  const double both = sum_classes(context, table, shared, any).pairs;
  const double in_found = sum_classes(context, table, found_sizes, any).pairs;
  const double in_truth = sum_classes(context, table, true_sizes, any).pairs;
  Agreement agreement{adjusted_rand(both, in_found, in_truth, all),
                      in_found + in_truth == 0 ? 1 : both / (in_found + in_truth - both)};

  const auto is_found = KOKKOS_LAMBDA(std::int64_t i) { return table.keys(i) >= 0; };
  const auto is_true = KOKKOS_LAMBDA(std::int64_t i) { return static_cast<Label>(table.keys(i)) >= 0; };
  const Classes found_clusters = sum_classes(context, table, found_sizes, is_found);
  const Classes true_clusters = sum_classes(context, table, true_sizes, is_true);
  const Classes overlaps = sum_classes(
      context, table, shared, KOKKOS_LAMBDA(std::int64_t i) { return is_found(i) && is_true(i); });
  if (overlaps.count == 0) return agreement;
  const Classes matches = sum_classes(
      context, table, shared, KOKKOS_LAMBDA(std::int64_t i) {
        return is_found(i) && is_true(i) && 2 * shared(i) > Kokkos::max(found_sizes(i), true_sizes(i));
      });
  agreement.strict_ari = true_clusters.pairs == all && all > 0
                             ? overlaps.pairs / all
                             : adjusted_rand(overlaps.pairs, found_clusters.pairs, true_clusters.pairs, all);
  agreement.cluster_f1 = 2 * matches.count / (found_clusters.count + true_clusters.count);
  return agreement;
}

}  // namespace miniclust
