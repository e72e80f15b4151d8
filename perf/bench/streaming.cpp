// The paper's four kernels on its generated data, each checked against the fast kernel or a plain loop.

#include "core/sparse_grid/streaming/streaming.hpp"

#include <algorithm>
#include <cmath>

#include "core/datasets/generate.hpp"
#include "core/portable/errors.hpp"
#include "core/sparse_grid/operators.hpp"
#include "core/sparse_grid/params.hpp"
#include "perf/bench/bench.hpp"

namespace miniclust::bench {
namespace {

/// In the 2-norm, relative to `expected`.
template <class T>
double difference(const ExecSpace& exec, const Vector<T>& found, const Vector<T>& expected) {
  const std::vector<T> a = to_host(exec, found);
  const std::vector<T> b = to_host(exec, expected);
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    error += std::pow(double{a[i]} - b[i], 2);
    norm += std::pow(double{b[i]}, 2);
  }
  return std::sqrt(error / norm);
}

/// The largest relative error in the distances of a few vertices.
template <class Real>
double check_neighbors(const Context& context, const PointSet<Real>& set, const NeighborGraph<Real>& graph,
                       int bins) {
  const std::size_t width = set.points.extent(1);
  const std::size_t k = graph.distances.extent(1);
  const std::vector<Real> mine = to_host(context.exec, set.points);
  const std::vector<Real> all = context.comm.all_gather(mine);
  const std::vector<GlobalId> rows = context.comm.all_gather(to_host(context.exec, set.rows));
  const std::vector<Real> found = to_host(context.exec, graph.distances);
  double worst = 0;
  for (std::size_t v = 0; v < set.rows.size(); v += set.rows.size() / 16 + 1) {
    std::vector<double> offers(bins, HUGE_VAL);
    for (std::size_t q = 0; q < rows.size(); ++q) {
      double squared = 0;
      for (std::size_t j = 0; j < width; ++j)
        squared += std::pow(double{mine[v * width + j]} - all[q * width + j], 2);
      offers[rows[q] % bins] = std::min(offers[rows[q] % bins], squared);
    }
    std::ranges::sort(offers);
    for (std::size_t n = 1; n < k; ++n) worst = std::max(worst, std::abs(found[v * k + n] / offers[n] - 1));
  }
  return context.comm.max(worst);
}

/// Each vertex with itself, and with each of its neighbours.
Matrix<LocalId> list_places(const ExecSpace& exec, const Matrix<const LocalId>& neighbors) {
  const std::int64_t each = neighbors.extent_int(1) + 1;
  const auto pairs = make_matrix<LocalId>(exec, "miniclust::bench::pairs", neighbors.extent(0) * each, 2);
  Kokkos::parallel_for(
      "miniclust::bench::pairs", range(exec, pairs.extent(0)), KOKKOS_LAMBDA(std::int64_t i) {
        pairs(i, 0) = static_cast<LocalId>(i / each);
        pairs(i, 1) = Kokkos::max(0, i % each == 0 ? pairs(i, 0) : neighbors(i / each, i % each - 1));
      });
  return pairs;
}

template <class Real>
void run_in(const Context& context, const Options& options) {
  const ExecSpace& exec = context.exec;
  const auto k = static_cast<int>(options.at("neighbors"));
  const auto bins = static_cast<int>(options.at("bins"));
  const auto level = static_cast<int>(options.at("level"));
  GenerateParams data;
  data.points = static_cast<GlobalId>(options.at("points"));
  data.dimensions = static_cast<int>(options.at("dimensions"));
  data.clusters = 100;
  data.separation = data.dimensions < 10 ? 0 : 7;
  data.noise = 0.02;
  if (k < 1 || k > bins || level < 1 || level > max_sparse_grid_level ||
      data.dimensions > max_sparse_grid_dimensions || regular_grid_points(data.dimensions, level) > 1e8)
    throw InputError(
        "use 1 <= neighbors <= bins, at most 64 dimensions, and a level with 1 to 10^8 grid points");
  const Matrix<const Real> points = generate<Real>(context, data).points;
  const Grid grid(data.dimensions, level);
  const StreamedHats hats = list_streamed_hats(exec, grid);
  Options facts = options;
  facts["points"] = static_cast<double>(generated_rows(data));
  facts["grid_points"] = static_cast<double>(grid.points());
  constexpr double bound = 1e-4;
  StageRecord unused;

  Vector<double> rhs;
  Measurement timed = measure(context, options, "rhs", [&](StageRecord& work) {
    rhs = stream_mean_of_hats(context, hats, points, work);
  });
  timed.report(context, difference(exec, rhs, mean_of_hats(context, grid, points, unused)), bound, facts);

  const auto product = make_vector<double>(exec, "miniclust::bench::product", rhs.size());
  const auto swept = make_vector<double>(exec, "miniclust::bench::swept", rhs.size());
  const auto mass = make_streaming_mass_matrix<Real>(context, hats);
  timed = measure(context, options, "matvec",
                  [&](StageRecord& work) { mass->apply(context, rhs, product, work); });
  make_swept_mass_matrix(exec, grid)->apply(context, rhs, swept, unused);
  timed.report(context, difference(exec, product, swept), bound, facts);

  const PointSet<Real> set = make_point_set(context, points);
  NeighborGraph<Real> graph;
  timed = measure(context, options, "neighbors",
                  [&](StageRecord& work) { graph = find_binned_neighbors(context, set, k, bins, work); });
  timed.report(context, check_neighbors(context, set, graph, bins), bound, facts);

  const Places<Real> places{graph.halo.with_ghosts(context, set.points), list_places(exec, graph.neighbors)};
  const auto density = make_streaming_density<Real>(exec, hats, rhs);
  Vector<Real> values;
  timed = measure(context, options, "prune",
                  [&](StageRecord& work) { values = density->evaluate(exec, places, work); });
  const auto expected = make_subspace_density<Real>(exec, grid, rhs)->evaluate(exec, places, unused);
  timed.report(context, difference(exec, values, expected), bound, facts);
}

}  // namespace

void run_streaming(const Context& context, const Options& options) {
  options.at("double") > 0 ? run_in<double>(context, options) : run_in<float>(context, options);
}

}  // namespace miniclust::bench
