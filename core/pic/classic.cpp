// The paper's algorithm 2. Since W 1 = 1, it iterates u in v = mean * (1 + u) and not v itself, whose
// entries soon agree in all the digits that single precision has.

#include <array>

#include "core/numerics/order_free_sum.hpp"
#include "core/parallel/stage.hpp"
#include "core/pic/iteration.hpp"
#include "core/portable/random.hpp"

namespace miniclust {
namespace {

constexpr int default_max_products = 1000;
constexpr double default_tolerance_times_n = 1e-5;
constexpr std::uint64_t start_draws = 0x91c1;

/// The rows of A that a vertex stands for, or 0 if it takes no part.
struct RowCounts {
  Vector<const double> degree;
  Vector<const GlobalId> copies;

  KOKKOS_FUNCTION double operator()(std::int64_t v) const {
    return degree(v) <= 0 ? 0 : copies.extent(0) > 0 ? static_cast<double>(copies(v)) : 1;
  }
};

/// The count of rows that take part, and the mean of `values` over them.
template <class T>
std::array<double, 2> count_and_mean(const Context& context, const RowCounts& row_counts,
                                     const Vector<T>& values) {
  double count = 0;
  OrderFreeSum total;
  Kokkos::parallel_reduce(
      "miniclust::classic::sum", range(context.exec, row_counts.degree.size()),
      KOKKOS_LAMBDA(std::int64_t v, double& rows, OrderFreeSum& sum) {
        rows += row_counts(v);
        sum += row_counts(v) * values(v);
      },
      count, total);
  count = context.comm.sum(count);
  OrderFreeSum::all_reduce(context.comm, {&total, 1});
  return {count, total.value() / Kokkos::max(count, 1.0)};
}

/// Sets u, and delta to v / mean as in the paper's line 6. Returns the rows that take part.
template <class Real>
double start(const Context& context, const Affinity<Real>& affinity, const PicParams& params,
             const Vector<Real>& u, const Vector<Real>& delta) {
  const RowCounts row_counts{affinity.degree, affinity.copies};
  Vector<double> values = affinity.degree;
  if (params.start == PicStart::random) {
    const auto keys = affinity.keys;
    const std::uint64_t seed = params.seed;
    values = tabulate<double>(
        context.exec, "miniclust::classic::random", keys.size(),
        KOKKOS_LAMBDA(std::int64_t v) { return RandomStream(seed, keys(v), start_draws).uniform(); });
  }
  const auto totals = count_and_mean(context, row_counts, values);
  const double mean = totals[1];
  Kokkos::parallel_for(
      "miniclust::classic::start", range(context.exec, affinity.owned()), KOKKOS_LAMBDA(std::int64_t v) {
        u(v) = row_counts(v) > 0 ? static_cast<Real>(values(v) / mean - 1) : 0;
        delta(v) = row_counts(v) > 0 ? 1 + u(v) : 0;
      });
  return totals[0];
}

/// Lines 9 to 12, given `product` = W u. Returns the largest |delta' - delta|, in units of the mean.
template <class Real>
double update(const Context& context, const RowCounts& row_counts, const Vector<Real>& product,
              const Vector<Real>& u, const Vector<Real>& delta) {
  const double mean = count_and_mean(context, row_counts, product)[1];
  Real largest = 0;
  Kokkos::parallel_reduce(
      "miniclust::classic::update", range(context.exec, row_counts.degree.size()),
      KOKKOS_LAMBDA(std::int64_t v, Real& most) {
        const Real next =
            row_counts.degree(v) > 0 ? static_cast<Real>((product(v) - mean) * (1 / (1 + mean))) : 0;
        const Real change = Kokkos::abs(next - u(v));
        most = Kokkos::max(most, Kokkos::abs(change - delta(v)));
        u(v) = next;
        delta(v) = change;
      },
      Kokkos::Max<Real>(largest));
  return context.comm.max(largest);
}

}  // namespace

template <class Real>
PicResult<Real> iterate_classic(const Context& context, const Affinity<Real>& affinity,
                                const ToRows<Real>& to_rows, const PicParams& params, double& mean) {
  Stage stage(context, "iterate");
  const ExecSpace& exec = context.exec;
  const auto vectors = make_matrix<Real>(exec, "miniclust::classic::u", affinity.slots, 1);
  const auto delta = make_matrix<Real>(exec, "miniclust::classic::delta", affinity.owned(), 1);
  const auto product = make_vector<Real>(exec, "miniclust::classic::product", affinity.owned());
  const double rows = Kokkos::max(1.0, start(context, affinity, params, flat(vectors), flat(delta)));
  PicResult<Real> result;
  result.embedding = head(vectors, affinity.owned());
  mean = 1 / rows;
  result.converged = false;
  if (const Snapshot* snapshot = restored_iteration(context)) {
    restore_vectors(context, snapshot->rows.at("vectors"), affinity, vectors);
    restore_vectors(context, snapshot->rows.at("delta"), affinity, delta);
    result.products = static_cast<int>(snapshot->shared.at("products").at(0));
  }

  const double tolerance = params.tolerance ? *params.tolerance * rows : default_tolerance_times_n;
  const int most = params.max_iterations.value_or(default_max_products);
  const ProductWork work = affinity.work(1);
  while (!result.converged && result.products < most) {
    if (stage.record.iterations > 0 && context.observer->checkpoint_due())
      context.observer->save_checkpoint({{{"products", {static_cast<double>(result.products)}}},
                                         {{"vectors", to_row_array(exec, to_rows(result.embedding))},
                                          {"delta", to_row_array(exec, to_rows(delta))}}});
    affinity.multiply(context, flat(vectors), product);
    result.converged =
        update(context, {affinity.degree, affinity.copies}, product, flat(vectors), flat(delta)) <= tolerance;
    ++result.products;
    // Beside the product: the degree and the product read twice, u and delta read and written.
    ++stage.record.iterations;
    stage.record.flops += work.flops + 7.0 * static_cast<double>(affinity.owned());
    stage.record.bytes += work.bytes + static_cast<double>(affinity.owned() * (16 + 6 * sizeof(Real)));
  }
  return result;
}

MINICLUST_INSTANTIATE(iterate_classic);

}  // namespace miniclust
