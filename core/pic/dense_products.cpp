#include "core/pic/dense_products.hpp"

#include <algorithm>
#include <cmath>

#include "core/numerics/quantizer.hpp"
#include "core/portable/packs.hpp"

namespace miniclust {
namespace {

template <int count, class Real>
void multiply_columns(const ExecSpace& exec, const Matrix<const Real>& tall, const Vector<const Real>& small,
                      const Matrix<Real>& product) {
  const int inner = tall.extent_int(1);
  const int width = product.extent_int(1);
  const int parts = width / count;
  Kokkos::parallel_for(
      "miniclust::dense_products::multiply", range(exec, tall.extent(0) * parts),
      KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t row = parts == 1 ? item : item / parts;
        const std::int64_t first = (item - row * parts) * count;
        using Part = Packs<Real, count>;
        // A plain array lets the compiler vectorise the loop for a single column too.
        typename Part::Unit sum[Part::packs] = {};
        for (int i = 0; i < inner; ++i) {
          const Part from = Part::load(&small(std::int64_t{i} * width + first));
          MINICLUST_UNROLL
          for (int p = 0; p < Part::packs; ++p) sum[p] = sum[p] + tall(row, i) * from.pack[p];
        }
        Part::from([&](int p) { return sum[p]; }).store(product.data() + item * count);
      });
}

/// `count` values of a row, each after `change`, in double precision.
template <int count, class Real, class Change>
KOKKOS_FORCEINLINE_FUNCTION Packs<double, count> load_doubles(const Real* from, const Change& change) {
  const auto values = read_values<count>(from);
  alignas(16) double wide[count];
  for (int c = 0; c < count; ++c) wide[c] = change(double{values[c]});
  return Packs<double, count>::load(wide);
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
      "miniclust::dense_products::squares", range(exec, runs.count * across),
      KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t run = item / across;
        const std::int64_t end = runs.end(run);
        const std::int64_t stretch = 4 * batch * runs.step();
        for (std::int64_t first = runs.begin(run); first < end; first += stretch) {
          for (auto j = static_cast<int>(item % across * count); j < width; j += across * count) {
            using Part = Packs<double, count>;
            auto sum = Part::filled(0);
            for (std::int64_t row = first; row < Kokkos::min(first + stretch, end); row += runs.step()) {
              const Part values = load_doubles<count>(&a(row, j), [](double x) { return x; });
              sum = sum + Part::filled(weights.extent(0) > 0 ? weights(row) : 1) * values * values;
            }
            double* totals = runs.totals + run * width + j;
            (Part::load(totals) + sum).store(totals);
          }
        }
      });
}

/// `value` with its last bit set, so that no product with it lies halfway between two steps of a Quantizer.
/// The addition keeps a zero from becoming subnormal.
KOKKOS_FORCEINLINE_FUNCTION double make_odd(double value) {
  return Kokkos::bit_cast<double>(Kokkos::bit_cast<std::uint64_t>(value + 1e-250) | 1U);
}

/// The totals start from their quantizers' offsets, so one FMA both rounds a term and adds it.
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
      "miniclust::dense_products::cross_products", range(exec, runs.count * down * across),
      KOKKOS_LAMBDA(std::int64_t item) {
        using Part = Packs<double, count>;
        const std::int64_t run = item / (down * across);
        const auto place = static_cast<int>(item - run * down * across);
        for (std::int64_t first = runs.begin(run); first < runs.end(run); first += batch * runs.step()) {
          for (int j = place % across * count; j < width; j += across * count) {
            const Real* left[batch];
            Part right[batch];
            MINICLUST_UNROLL
            for (int r = 0; r < batch; ++r) {
              const bool inside = first + r * runs.step() < runs.end(run);
              const std::int64_t row = inside ? first + r * runs.step() : first;
              const double weight = !inside ? 0 : weights.extent(0) > 0 ? weights(row) : 1;
              left[r] = &a(row, 0);
              right[r] = load_doubles<count>(&b(row, j), [&](double x) { return make_odd(weight * x); });
            }
            for (int i = place / across; i < height; i += down) {
              double* totals = runs.totals + (run * height + i) * width + j;
              if constexpr (count == 1) {  // Without Packs, the compiler vectorises over i.
                double sum = *totals;
                MINICLUST_UNROLL
                for (int r = 0; r < batch; ++r) sum = Kokkos::fma(double{left[r][i]}, right[r].pack[0], sum);
                *totals = sum;
              } else {
                auto sum = Part::load(totals);
                MINICLUST_UNROLL
                for (int r = 0; r < batch; ++r) sum = sum.add_product(Part::filled(left[r][i]), right[r]);
                sum.store(totals);
              }
            }
          }
        }
      });
}

}  // namespace

template <class Real>
MatrixWithNorms<Real> with_column_norms(const Context& context, PartialSums& sums,
                                        const Matrix<const Real>& values,
                                        const Vector<const double>& weights) {
  const Runs runs = sums.begin(context.exec, values.extent(0), values.extent(1));
  if (values.extent(1) % 8 == 0)
    add_squares<on_gpu ? 4 : 8>(context.exec, runs, values, weights);
  else
    add_squares<1>(context.exec, runs, values, weights);
  std::vector<double> norms = sums.finish(context);
  for (double& norm : norms) norm = std::sqrt(norm);
  return {values, norms};
}

template <class Real>
std::vector<double> cross_products(const Context& context, PartialSums& sums, const MatrixWithNorms<Real>& a,
                                   const MatrixWithNorms<Real>& b, const Vector<const double>& weights) {
  // By Cauchy and Schwarz no partial sum exceeds the norms' product. The floor hides what make_odd adds.
  std::vector<double> offsets;
  for (const double left : a.norms)
    for (const double right : b.norms) offsets.push_back(Quantizer(std::max(left * right, 1e-60)).offset());
  const Runs runs = sums.begin(context.exec, a.values.extent(0), offsets);
  if (b.norms.size() % 8 == 0)
    add_cross_products<on_gpu ? 4 : 8>(context.exec, runs, a.values, b.values, weights);
  else
    add_cross_products<1>(context.exec, runs, a.values, b.values, weights);
  return sums.finish(context);
}

template <class Real>
void multiply_by_small(const ExecSpace& exec, const Matrix<const Real>& tall,
                       const std::vector<double>& small, const Matrix<Real>& product) {
  const auto factors =
      to_device(exec, "miniclust::dense_products::small", std::vector<Real>(small.begin(), small.end()));
  if (product.extent(1) == 1) return multiply_columns<1, Real>(exec, tall, factors, product);
  with_column_count<Real>(product.extent_int(1), [&](auto count) {
    multiply_columns<decltype(count)::value, Real>(exec, tall, factors, product);
  });
}

MINICLUST_INSTANTIATE(with_column_norms);
MINICLUST_INSTANTIATE(cross_products);
MINICLUST_INSTANTIATE(multiply_by_small);

}  // namespace miniclust
