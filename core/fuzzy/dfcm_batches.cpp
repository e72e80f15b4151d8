#include "core/fuzzy/dfcm_batches.hpp"

#include <algorithm>
#include <cmath>

#include "core/fuzzy/assign.hpp"
#include "core/numerics/order_free_sum.hpp"
#include "core/numerics/quantizer.hpp"
#include "core/portable/random.hpp"
#include "core/portable/select.hpp"

namespace miniclust {
namespace {

constexpr double first_batch_rows = 1024;
constexpr double growth = 4;
/// About so many rows of a later batch become summaries of their own. They are drawn by weight times squared
/// distance, as in k-means++, so that a new cluster gets some.
constexpr double drawn_rows = 96;

/// The share of all `rows` that so many `batches` take.
double share_of_batches(int batches, GlobalId rows) {
  double share = 0;
  for (int batch = 0; batch < batches; ++batch)
    share += std::min(largest_batch_share,
                      batch == 0 ? first_batch_rows / static_cast<double>(rows) : (growth - 1) * share);
  return share;
}

/// One rank's rows of a batch.
template <class Real>
struct Batch {
  Matrix<const Real> points;
  Vector<const double> weights;
  Vector<const double> draws;  ///< Uniform in (0, 1).
};

template <class Real>
Batch<Real> select_batch(const Context& context, const StreamInput<Real>& input, GlobalId first_row,
                         int batch) {
  const ExecSpace& exec = context.exec;
  const std::vector<GlobalId> starts = context.comm.offsets(static_cast<GlobalId>(input.points.extent(0)));
  const GlobalId offset = starts[context.comm.rank()];
  const double low = share_of_batches(batch, starts.back() - first_row);
  const double high = share_of_batches(batch + 1, starts.back() - first_row);
  const auto weights = input.weights;
  const double scale = input.weight_scale;
  const auto rows = select_indices(
      exec, "miniclust::dfcm::batch", input.points.extent(0), KOKKOS_LAMBDA(std::int64_t i) {
        const double place = RandomStream(0, offset + i).uniform();
        return place >= low && place < high && offset + i >= first_row &&
               (weights.size() == 0 || weights(i) > 0);
      });
  return {gather(exec, "miniclust::dfcm::points", input.points, rows),
          tabulate<double>(
              exec, "miniclust::dfcm::weights", rows.size(),
              KOKKOS_LAMBDA(std::int64_t i) { return weights.size() == 0 ? 1 : scale * weights(rows(i)); }),
          tabulate<double>(
              exec, "miniclust::dfcm::draws", rows.size(),
              KOKKOS_LAMBDA(std::int64_t i) { return RandomStream(1, offset + rows(i)).uniform(); })};
}

double sum_over_ranks(const Context& context, const Vector<const double>& values) {
  OrderFreeSum sum;
  Kokkos::parallel_reduce(
      "miniclust::dfcm::sum", range(context.exec, values.size()),
      KOKKOS_LAMBDA(std::int64_t i, OrderFreeSum& total) { total += values(i); }, sum);
  OrderFreeSum::all_reduce(context.comm, std::span(&sum, 1));
  return sum.value();
}

/// Fills `moments` as DfcmStream::push_batch takes them, and returns the rows that were drawn instead.
template <class Real>
Vector<LocalId> summarize(const Context& context, const Batch<Real>& batch, const Scaling& map,
                          const std::vector<double>& host_means, std::vector<double>& moments) {
  const ExecSpace& exec = context.exec;
  const auto points = batch.points;
  const auto weights = batch.weights;
  const auto draws = batch.draws;
  const int width = points.extent_int(1);
  const PointBlocks<Real> blocks = make_local_point_blocks(exec, points, map);
  const auto nearest = label_points(exec, blocks, host_means);
  const auto means = to_device(exec, "miniclust::dfcm::means", host_means, width);
  const auto offset = KOKKOS_LAMBDA(std::int64_t i, int j) {
    return blocks.values_at(blocks.first_own + i)[j * PointBlocks<Real>::block] - means(nearest(i), j);
  };
  const auto costs = tabulate<double>(
      exec, "miniclust::dfcm::costs", weights.size(), KOKKOS_LAMBDA(std::int64_t i) {
        double sum = 0;
        for (int j = 0; j < width; ++j) sum += offset(i, j) * offset(i, j);
        return weights(i) * sum;
      });
  const double weight = sum_over_ranks(context, weights);
  const double cost = sum_over_ranks(context, costs);
  const auto is_drawn = KOKKOS_LAMBDA(std::int64_t i) { return draws(i) * cost < drawn_rows * costs(i); };

  const Quantizer round_weight(weight);
  const Quantizer round_offset(std::sqrt(weight) * std::sqrt(cost));
  const Quantizer round_cost(cost);
  const auto sums = make_matrix<double>(exec, "miniclust::dfcm::moments", means.extent(0), width + 2);
  fill(exec, sums, 0);
  Kokkos::parallel_for(
      "miniclust::dfcm::moments", range(exec, weights.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (is_drawn(i)) return;
        double* own = &sums(nearest(i), 0);
        for (int j = 0; j < width; ++j) Kokkos::atomic_add(own + j, round_offset(weights(i) * offset(i, j)));
        Kokkos::atomic_add(own + width, round_weight(weights(i)));
        Kokkos::atomic_add(own + width + 1, round_cost(costs(i)));
      });
  moments = all_reduce_to_host(context, sums, Combine::sum);
  return select_indices(exec, "miniclust::dfcm::drawn", weights.size(), is_drawn);
}

}  // namespace

int count_batches(GlobalId rows) {
  int batches = 1;
  while (share_of_batches(batches, rows) < 1) ++batches;
  return batches;
}

template <class Real>
void push_batch(const Context& context, const StreamInput<Real>& input, GlobalId first_row, int batch,
                DfcmStream& stream, StageRecord& work) {
  const ExecSpace& exec = context.exec;
  const Batch<Real> rows = select_batch(context, input, first_row, batch);
  const std::vector<double> means = stream.summary_means();
  std::vector<double> moments;
  const auto drawn = means.empty()
                         ? make_sequence<LocalId>(exec, "miniclust::dfcm::drawn", rows.weights.size())
                         : summarize(context, rows, input.map, means, moments);
  const auto everywhere = [&](const auto& values) {
    const auto all =
        context.comm.all_gather(to_host(exec, gather(exec, "miniclust::dfcm::drawn", values, drawn)));
    return std::vector<double>(all.begin(), all.end());
  };
  const std::vector<double> points = into_frame(input.map, everywhere(rows.points));
  const std::vector<double> weights = everywhere(rows.weights);
  stream.push_batch(points, weights, moments, context.comm.sum<GlobalId>(rows.weights.size() - drawn.size()));
  work.flops += 3.0 * static_cast<double>(rows.weights.size()) * static_cast<double>(means.size());
  work.bytes += static_cast<double>(rows.points.size()) * sizeof(Real);
}

MINICLUST_INSTANTIATE(push_batch);

}  // namespace miniclust
