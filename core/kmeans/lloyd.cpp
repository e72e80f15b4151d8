#include <algorithm>

#include "core/kmeans/kmeans.hpp"
#include "core/numerics/partial_sums.hpp"
#include "core/numerics/quantizer.hpp"
#include "core/portable/simd.hpp"

namespace miniclust {
namespace {

constexpr int restarts = 4;
constexpr int trial_steps = 2;
constexpr int max_steps = 100;
/// Iteration ends when a step lowers the cost by less than this share.
constexpr double least_gain = 1e-4;

template <class Real>
struct Assignment {
  Matrix<const Real> points;
  Matrix<Real> axes;  ///< (d, rows padded to whole packs) The points, transposed.
  Vector<const Real> weights;
  Vector<Label> labels;
  Vector<Real> costs;    ///< (padded rows) Squared distances from the nearest centre; negated if ambiguous.
  Matrix<Real> centers;  ///< (clusters, d)
  Quantizer quantize;    ///< For the sums of the coordinates.
};

template <class Real>
Matrix<Real> transpose(const ExecSpace& exec, const Matrix<const Real>& points) {
  const std::int64_t rows = points.extent(0);
  const auto axes = make_matrix<Real>(exec, "miniclust::kmeans::axes", points.extent(1),
                                      ceil_div(rows, pack_width<Real>) * pack_width<Real>);
  Kokkos::parallel_for(
      "miniclust::kmeans::transpose", range(exec, axes.extent(1)), KOKKOS_LAMBDA(std::int64_t i) {
        for (int j = 0; j < axes.extent_int(0); ++j) axes(j, i) = i < rows ? points(i, j) : 0;
      });
  return axes;
}

/// 3 operations for each row, centre and dimension.
template <class Real>
void assign(const ExecSpace& exec, const Assignment<Real>& to, int clusters) {
  const int dimensions = to.points.extent_int(1);
  const std::int64_t rows = to.labels.size();
  Kokkos::parallel_for(
      "miniclust::kmeans::assign", range(exec, ceil_div(rows, pack_width<Real>)),
      KOKKOS_LAMBDA(std::int64_t item) {
        constexpr int width = pack_width<Real>;
        constexpr int batch = 4;
        const std::int64_t first = item * width;
        Pack<Real> nearest(Real{Kokkos::Experimental::finite_max_v<Real>});
        Pack<Real> second = nearest;
        Pack<Real> label(Real{0});
        for (int c = 0; c < clusters; c += batch) {
          Pack<Real> squared[batch];
          for (auto& sum : squared) sum = Pack<Real>(Real{0});
          for (int j = 0; j < dimensions; ++j) {
            const Pack<Real> x = load_pack(&to.axes(j, first));
            MINICLUST_UNROLL
            for (int b = 0; b < batch; ++b) {
              const Pack<Real> gap = x - Pack<Real>(to.centers(Kokkos::min(c + b, clusters - 1), j));
              squared[b] = Kokkos::fma(gap, gap, squared[b]);
            }
          }
          MINICLUST_UNROLL
          for (int b = 0; b < batch; ++b) {
            if (c + b >= clusters) continue;
            label = choose(squared[b] < nearest, Pack<Real>(static_cast<Real>(c + b)), label);
            second = lesser(second, greater(nearest, squared[b]));
            nearest = lesser(nearest, squared[b]);
          }
        }
        store_pack(choose(Pack<Real>(Real{4}) * nearest > second, -nearest, nearest), &to.costs(first));
        Real labels[width];
        store_pack(label, labels);
        for (std::int64_t i = first; i < Kokkos::min(first + width, rows); ++i)
          to.labels(i) = to.weights.size() > 0 && to.weights(i) == 0 ? noise_label
                                                                     : static_cast<Label>(labels[i - first]);
      });
}

/// After each cluster's coordinate sums come these.
enum Extra : int { member_count, cost_sum, ambiguous_count, extras };

template <class Real>
void add_members(const ExecSpace& exec, const Runs& runs, const Assignment<Real>& from, int clusters) {
  const int dimensions = from.points.extent_int(1);
  const int width = dimensions + extras;
  const int lanes = on_gpu ? width : 1;
  Kokkos::parallel_for(
      "miniclust::kmeans::add_members", range(exec, runs.count * lanes), KOKKOS_LAMBDA(std::int64_t item) {
        const int stride = on_gpu ? lanes : 1;
        const std::int64_t run = item / stride;
        const auto lane = static_cast<int>(item % stride);
        const std::int64_t end = runs.end(run);
        for (std::int64_t i = runs.begin(run); i < end; i += runs.step()) {
          if (from.labels(i) == noise_label) continue;
          double* totals = runs.totals + (run * clusters + from.labels(i)) * width;
          for (int j = lane; j < dimensions; j += stride) totals[j] += from.quantize(from.points(i, j));
          const auto add = [&](int extra, double value) {
            if (stride == 1 || lane == dimensions + extra) totals[dimensions + extra] += value;
          };
          add(member_count, 1);
          add(cost_sum, Kokkos::abs(from.costs(i)));
          add(ambiguous_count, from.costs(i) < 0 ? 1 : 0);
        }
      });
}

struct Solution {
  std::vector<double> centers;  ///< (clusters, d) The means of the last assignment.
  double cost = 0;              ///< Of that assignment, from the centres before it.
  double ambiguous = 0;
};

template <class Real>
Solution lloyd_step(const Context& context, const Assignment<Real>& assignment, PartialSums& sums,
                    const std::vector<double>& centers, StageRecord& work) {
  const std::size_t rows = assignment.labels.size();
  const std::size_t dimensions = assignment.points.extent(1);
  const auto clusters = static_cast<int>(centers.size() / dimensions);
  std::vector<Real> rounded(centers.begin(), centers.end());
  rounded.resize(assignment.centers.size());
  copy_to_device(context.exec, rounded.data(), assignment.centers);
  assign(context.exec, assignment, clusters);
  const std::size_t width = dimensions + extras;
  add_members(context.exec, sums.begin(context.exec, rows, clusters * width), assignment, clusters);
  const std::vector<double> totals = sums.finish(context);
  ++work.iterations;
  work.flops += static_cast<double>(assignment.points.size()) * (3 * clusters + 1);
  work.bytes += 2.0 * static_cast<double>(rows * ((dimensions + 1) * sizeof(Real) + sizeof(Label)));

  Solution next{centers};
  double members = 0;
  for (int c = 0; c < clusters; ++c) {
    const double* extra = &totals[c * width + dimensions];
    for (std::size_t j = 0; j < dimensions && extra[member_count] > 0; ++j)
      next.centers[c * dimensions + j] = totals[c * width + j] / extra[member_count];
    members += extra[member_count];
    next.cost += extra[cost_sum];
    next.ambiguous += extra[ambiguous_count];
  }
  next.ambiguous /= std::max(members, 1.0);
  return next;
}

}  // namespace

template <class Real>
KmeansResult kmeans(const Context& context, const Matrix<const Real>& points,
                    const Vector<const Real>& weights, int clusters, std::uint64_t seed, StageRecord& work) {
  const ExecSpace& exec = context.exec;
  const Matrix<Real> axes = transpose(exec, points);
  const Assignment<Real> assignment{
      points,
      axes,
      weights,
      make_vector<Label>(exec, "miniclust::kmeans::labels", points.extent(0)),
      make_vector<Real>(exec, "miniclust::kmeans::costs", axes.extent(1)),
      make_matrix<Real>(exec, "miniclust::kmeans::centers", clusters, points.extent(1)),
      Quantizer(context.comm.sum(static_cast<double>(points.extent(0))))};
  PartialSums sums;
  Solution best;
  for (const std::vector<double>& seeding :
       kmeans_plus_plus_restarts(context, points, weights, clusters, seed, restarts)) {
    Solution trial{seeding};
    for (int step = 0; step < trial_steps; ++step)
      trial = lloyd_step(context, assignment, sums, trial.centers, work);
    // The margin keeps the costs' rounding, which varies with the ranks, from choosing between equal
    // solutions.
    if (best.centers.empty() || trial.cost < (1 - least_gain) * best.cost) best = trial;
  }
  for (int step = 0; step < max_steps; ++step) {
    const double before = best.cost;
    best = lloyd_step(context, assignment, sums, best.centers, work);
    if (best.cost >= (1 - least_gain) * before) break;
  }
  return {assignment.labels, best.ambiguous};
}

MINICLUST_INSTANTIATE(kmeans);

}  // namespace miniclust
