#include "core/pic/tall.hpp"

#include <algorithm>
#include <cmath>

#include "core/numerics/fixed_point.hpp"
#include "core/portable/columns.hpp"

namespace miniclust {
namespace {

template <int count, class Real>
void multiply_columns(const ExecSpace& exec, std::int64_t rows, const Matrix<const Real>& tall,
                      const Vector<const Real>& small, const Matrix<Real>& product) {
  const int inner = tall.extent_int(1);
  const int width = product.extent_int(1);
  const int parts = width / count;
  Kokkos::parallel_for(
      "miniclust::tall::multiply", range(exec, rows * parts), KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t row = parts == 1 ? item : item / parts;
        const std::int64_t first = (item - row * parts) * count;
        using Part = Columns<Real, count>;
        typename Part::Unit sum[Part::units] = {};
        for (int i = 0; i < inner; ++i) {
          const Real factor = tall(row, i);
          const auto& from = read_columns<count>(small.data(), std::int64_t{i} * width + first);
          MINICLUST_UNROLL
          for (int u = 0; u < Part::units; ++u) sum[u] += factor * from.unit(u);
        }
        write_columns(columns_at<count>(product.data(), item * count), sum);
      });
}

/// Rows that a thread takes at a time.
constexpr int batch = on_gpu ? 4 : 16;

/// An item owns `count` columns of one run's totals on a GPU, and all on a CPU.
template <int count, class Real>
void add_squares(const ExecSpace& exec, const Runs& runs, const Matrix<const Real>& a,
                 const Vector<const double>& weights) {
  const int width = a.extent_int(1);
  const int across = on_gpu ? width / count : 1;
  Kokkos::parallel_for(
      "miniclust::tall::squares", range(exec, runs.count * across), KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t run = item / across;
        const std::int64_t end = runs.end(run);
        const std::int64_t stretch = 4 * batch * runs.step();
        for (std::int64_t first = runs.begin(run); first < end; first += stretch) {
          for (auto j = static_cast<int>(item % across * count); j < width; j += across * count) {
            using Part = Columns<double, count>;
            typename Part::Unit sum[Part::units] = {};
            for (std::int64_t row = first; row < Kokkos::min(first + stretch, end); row += runs.step()) {
              const double weight = weights.extent(0) > 0 ? weights(row) : 1;
              const auto& values = read_columns<count>(a.data(), row * width + j);
              Part wide;
              for (int c = 0; c < count; ++c) wide.at[c] = values.at[c];
              MINICLUST_UNROLL
              for (int u = 0; u < Part::units; ++u) sum[u] += weight * wide.unit(u) * wide.unit(u);
            }
            auto& totals = columns_at<count>(runs.totals, run * width + j);
            MINICLUST_UNROLL
            for (int u = 0; u < Part::units; ++u) totals.unit(u) += sum[u];
          }
        }
      });
}

/// `value` with its last bit set, so that no product with it lies halfway between two points of a SumGrid.
/// The addition keeps a zero from becoming subnormal.
KOKKOS_FORCEINLINE_FUNCTION double make_odd(double value) {
  return Kokkos::bit_cast<double>(Kokkos::bit_cast<std::uint64_t>(value + 1e-250) | 1U);
}

/// The totals start from their grids' offsets, so one FMA both rounds a term and adds it.
/// An item owns `count` columns of one run's totals: in one row of them on a GPU, and in all on a CPU.
/// It takes the run's rows in batches that stay in the cache.
template <int count, class Real>
void add_cross_products(const ExecSpace& exec, const Runs& runs, const Matrix<const Real>& a,
                        const Matrix<const Real>& b, const Vector<const double>& weights) {
  const int height = a.extent_int(1);
  const int width = b.extent_int(1);
  const int across = on_gpu ? width / count : 1;
  const int down = on_gpu ? height : 1;
  Kokkos::parallel_for(
      "miniclust::tall::cross_products", range(exec, runs.count * down * across),
      KOKKOS_LAMBDA(std::int64_t item) {
        constexpr int lanes = count == 1 ? 1 : pack_width<double>;
        using Lanes = std::conditional_t<count == 1, double, Pack<double>>;
        const std::int64_t run = item / (down * across);
        const auto place = static_cast<int>(item - run * down * across);
        for (std::int64_t first = runs.begin(run); first < runs.end(run); first += batch * runs.step()) {
          for (int j = place % across * count; j < width; j += across * count) {
            const Real* left[batch];
            using Part = Kokkos::Array<Lanes, count / lanes>;
            Part right[batch];
            MINICLUST_UNROLL
            for (int r = 0; r < batch; ++r) {
              const bool inside = first + r * runs.step() < runs.end(run);
              const std::int64_t row = inside ? first + r * runs.step() : first;
              const double weight = !inside ? 0 : weights.extent(0) > 0 ? weights(row) : 1;
              const auto& values = read_columns<count>(b.data(), row * width + j);
              left[r] = &a(row, 0);
              Kokkos::Array<double, count> weighted;
              for (int c = 0; c < count; ++c) weighted[c] = make_odd(weight * values.at[c]);
              right[r] = Kokkos::bit_cast<Part>(weighted);
            }
            for (int i = place / across; i < height; i += down) {
              const std::int64_t total = (run * height + i) * width + j;
              auto sum = Kokkos::bit_cast<Part>(read_columns<count>(runs.totals, total));
              MINICLUST_UNROLL
              for (int r = 0; r < batch; ++r) {
                const Lanes factor(double{left[r][i]});
                MINICLUST_UNROLL
                for (int p = 0; p < count / lanes; ++p) sum[p] = Kokkos::fma(factor, right[r][p], sum[p]);
              }
              columns_at<count>(runs.totals, total) = Kokkos::bit_cast<Columns<double, count>>(sum);
            }
          }
        }
      });
}

void start_runs(const ExecSpace& exec, const Runs& runs, const Vector<const double>& offsets) {
  const std::int64_t outputs = offsets.size();
  Kokkos::parallel_for(
      "miniclust::tall::start_runs", range(exec, runs.count * outputs),
      KOKKOS_LAMBDA(std::int64_t i) { runs.totals[i] = offsets(i % outputs); });
}

void add_runs(const ExecSpace& exec, const double* totals, std::int64_t runs, const double* offsets,
              const Vector<double>& sums) {
  const std::int64_t outputs = sums.size();
  Kokkos::parallel_for(
      "miniclust::tall::add_runs", Teams(exec, static_cast<int>(outputs), on_gpu ? 256 : 1),
      KOKKOS_LAMBDA(const Team& team) {
        const int output = team.league_rank();
        double sum = 0;
        Kokkos::parallel_reduce(
            Kokkos::TeamThreadRange(team, runs),
            [&](std::int64_t run, double& part) { part += totals[run * outputs + output] - offsets[output]; },
            sum);
        if (team.team_rank() == 0) sums(output) = sum;
      });
}

}  // namespace

Runs RowSums::reserve(const ExecSpace& exec, std::int64_t rows, std::int64_t outputs) {
  constexpr std::int64_t most_totals = 1 << 20;
  const std::int64_t most_runs = std::min<std::int64_t>(exec.concurrency(), most_totals / outputs);
  runs_ = std::max<std::int64_t>(1, std::min(on_gpu ? most_runs : exec.concurrency(), rows / 16));
  outputs_ = outputs;
  const auto needed = static_cast<std::size_t>((runs_ + 2) * outputs);
  if (space_.size() < needed) space_ = make_vector<double>(exec, "miniclust::tall::totals", needed);
  return {rows, runs_, space_.data() + 2 * outputs};
}

Runs RowSums::begin(const ExecSpace& exec, std::int64_t rows, std::int64_t outputs) {
  const Runs runs = reserve(exec, rows, outputs);
  fill(exec, head(space_, (runs_ + 2) * outputs), 0.0);
  return runs;
}

std::vector<double> RowSums::finish(const Context& context) {
  const Vector<double> sums(space_.data() + outputs_, outputs_);
  add_runs(context.exec, space_.data() + 2 * outputs_, runs_, space_.data(), sums);
  std::vector<double> result = to_host(context.exec, sums);
  context.comm.all_reduce(std::span(result), Combine::sum);
  return result;
}

template <class Real>
Tall<Real> RowSums::measure(const Context& context, std::int64_t rows, const Matrix<const Real>& values,
                            const Vector<const double>& weights) {
  const Runs runs = begin(context.exec, rows, values.extent(1));
  if (values.extent(1) % 8 == 0)
    add_squares<on_gpu ? 4 : 8>(context.exec, runs, values, weights);
  else
    add_squares<1>(context.exec, runs, values, weights);
  Tall<Real> tall{values, finish(context)};
  for (double& length : tall.lengths) length = std::sqrt(length);
  return tall;
}

template <class Real>
std::vector<double> RowSums::cross_products(const Context& context, std::int64_t rows, const Tall<Real>& a,
                                            const Tall<Real>& b, const Vector<const double>& weights) {
  // By Cauchy and Schwarz no partial sum exceeds the lengths' product. The floor hides what make_odd adds.
  std::vector<double> offsets;
  for (const double left : a.lengths)
    for (const double right : b.lengths) offsets.push_back(SumGrid(std::max(left * right, 1e-60)).offset());
  const Runs runs = reserve(context.exec, rows, std::ssize(offsets));
  copy_to_device(context.exec, offsets.data(), head(space_, offsets.size()));
  start_runs(context.exec, runs, head(space_, offsets.size()));
  if (b.lengths.size() % 8 == 0)
    add_cross_products<on_gpu ? 4 : 8>(context.exec, runs, a.values, b.values, weights);
  else
    add_cross_products<1>(context.exec, runs, a.values, b.values, weights);
  return finish(context);
}

template <class Real>
void multiply_by_small(const ExecSpace& exec, std::int64_t rows, const Matrix<const Real>& tall,
                       const std::vector<double>& small, const Matrix<Real>& product) {
  const auto factors =
      to_device(exec, "miniclust::tall::small", std::vector<Real>(small.begin(), small.end()));
  if (product.extent(1) == 1) return multiply_columns<1, Real>(exec, rows, tall, factors, product);
  with_column_count<Real>(product.extent_int(1), [&](auto count) {
    multiply_columns<decltype(count)::value, Real>(exec, rows, tall, factors, product);
  });
}

template Tall<float> RowSums::measure(const Context&, std::int64_t, const Matrix<const float>&,
                                      const Vector<const double>&);
template std::vector<double> RowSums::cross_products(const Context&, std::int64_t, const Tall<float>&,
                                                     const Tall<float>&, const Vector<const double>&);
template Tall<double> RowSums::measure(const Context&, std::int64_t, const Matrix<const double>&,
                                       const Vector<const double>&);
template std::vector<double> RowSums::cross_products(const Context&, std::int64_t, const Tall<double>&,
                                                     const Tall<double>&, const Vector<const double>&);
template void multiply_by_small(const ExecSpace&, std::int64_t, const Matrix<const float>&,
                                const std::vector<double>&, const Matrix<float>&);
template void multiply_by_small(const ExecSpace&, std::int64_t, const Matrix<const double>&,
                                const std::vector<double>&, const Matrix<double>&);

}  // namespace miniclust
