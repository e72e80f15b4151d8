#include "core/kmeans/kmeans_plus_plus.hpp"

#include <algorithm>
#include <cmath>

#include "core/kmeans/kmeans_plus_plus_pool.hpp"
#include "core/kmeans/pool_size.hpp"
#include "core/portable/random.hpp"
#include "core/portable/select.hpp"
#include "core/portable/simd.hpp"

namespace miniclust {
namespace {

constexpr std::uint64_t sampling_purpose = 0x6b6d7070'00000000;
constexpr std::uint64_t seeding_purpose = 0x6b6d7071'00000000;

/// The sum over all ranks, cut to 16 bits so that the order of its terms does not show.
double rounded_sum(const Communicator& comm, double part) {
  int exponent = 0;
  const double fraction = std::frexp(comm.sum(part), &exponent);
  return std::ldexp(std::round(std::ldexp(fraction, 16)), exponent - 16);
}

template <class Real>
double total_weight(const Context& context, const Vector<const Real>& weights, std::size_t rows) {
  auto sum = static_cast<double>(rows);
  if (weights.size() > 0)
    Kokkos::parallel_reduce(
        "miniclust::kmeans_plus_plus::total_weight", range(context.exec, rows),
        KOKKOS_LAMBDA(std::int64_t i, double& part) { part += weights(i); }, sum);
  return rounded_sum(context.comm, sum);
}

/// Writes each row's squared distance from its nearest centre, and returns their weighted sum.
template <class Real>
double measure_distances(const Context& context, const Matrix<const Real>& points,
                         const Vector<const Real>& weights, const std::vector<double>& centers,
                         const Vector<double>& distances) {
  constexpr int width = pack_width<double>;
  const int dimensions = points.extent_int(1);
  const int count = static_cast<int>(centers.size()) / dimensions;
  const int padded = ceil_div(count, width) * width;
  std::vector<double> transposed;
  for (int j = 0; j < dimensions; ++j)
    for (int k = 0; k < padded; ++k) transposed.push_back(centers[std::min(k, count - 1) * dimensions + j]);
  const auto table = to_device(context.exec, "miniclust::kmeans_plus_plus::centers", transposed, padded);
  double sum = 0;
  Kokkos::parallel_reduce(
      "miniclust::kmeans_plus_plus::distances", range(context.exec, points.extent(0)),
      KOKKOS_LAMBDA(std::int64_t i, double& part) {
        Pack<double> least(Kokkos::Experimental::finite_max_v<double>);
        for (int k = 0; k < padded; k += width)
          least = lesser(least, add_squared_distance<true>(Pack<double>(0.0), dimensions, &table(0, k),
                                                           padded, &points(i, 0), 1));
        double lanes[width];
        store_pack(least, lanes);
        for (int lane = 1; lane < width; ++lane) lanes[0] = Kokkos::min(lanes[0], lanes[lane]);
        distances(i) = lanes[0];
        part += lanes[0] * (weights.size() > 0 ? weights(i) : 1);
      },
      sum);
  return rounded_sum(context.comm, sum);
}

/// A row is drawn with chance weight * (by_weight + by_distance * distance), or for certain if `all`.
template <class Real>
struct Chances {
  Vector<const Real> weights;
  Vector<const double> distances;
  double by_weight = 0;
  double by_distance = 0;
  bool all = false;

  [[nodiscard]] KOKKOS_FUNCTION double weight(std::int64_t i) const {
    return weights.size() > 0 ? weights(i) : 1;
  }
  KOKKOS_FUNCTION double operator()(std::int64_t i) const {
    if (all) return weight(i) > 0 ? 1 : 0;
    return Kokkos::min(1.0, weight(i) * (by_weight + (by_distance > 0 ? by_distance * distances(i) : 0)));
  }
};

template <class Real>
Pool draw_pool(const Context& context, const Matrix<const Real>& points, const Chances<Real>& chances,
               GlobalId first_row, std::uint64_t seed, int round) {
  const ExecSpace& exec = context.exec;
  const std::uint64_t key = RandomStream(seed, round, sampling_purpose).bits();
  const auto drawn = select_indices(
      exec, "miniclust::kmeans_plus_plus::draw", points.extent(0), KOKKOS_LAMBDA(std::int64_t i) {
        const std::uint64_t bits = mix_bits(key + 0x9e3779b97f4a7c15ULL * (first_row + i));
        return static_cast<double>(static_cast<std::int64_t>(bits >> 11U)) * 0x1p-53 < chances(i);
      });
  const int dimensions = points.extent_int(1);
  const auto packed =
      make_matrix<double>(exec, "miniclust::kmeans_plus_plus::pool", drawn.size(), dimensions + 1);
  Kokkos::parallel_for(
      "miniclust::kmeans_plus_plus::pack", range(exec, drawn.size()), KOKKOS_LAMBDA(std::int64_t i) {
        for (int j = 0; j < dimensions; ++j) packed(i, j) = points(drawn(i), j);
        packed(i, dimensions) = chances.weight(drawn(i)) / chances(drawn(i));
      });
  const std::vector<double> all = context.comm.all_gather(to_host(exec, packed));
  Pool pool{.dimensions = points.extent(1)};
  for (auto row = all.begin(); row != all.end(); row += dimensions + 1) {
    pool.rows.insert(pool.rows.end(), row, row + dimensions);
    pool.weights.push_back(row[dimensions]);
  }
  return pool;
}

}  // namespace

template <class Real>
std::vector<std::vector<double>> kmeans_plus_plus_restarts(const Context& context,
                                                           const Matrix<const Real>& points,
                                                           const Vector<const Real>& weights, int clusters,
                                                           std::uint64_t seed, int restarts) {
  const std::size_t rows = points.extent(0);
  const std::size_t dimensions = points.extent(1);
  const std::vector<GlobalId> starts = context.comm.offsets(static_cast<GlobalId>(rows));
  const GlobalId first_row = starts[context.comm.rank()];
  const double weight = total_weight(context, weights, rows);
  std::vector<std::vector<double>> seedings(restarts);
  if (weight <= 0 || clusters < 1) return seedings;

  const double pool_size = pool_draw(clusters);
  Chances<Real> chances{
      weights, {}, pool_size / weight, 0, static_cast<double>(starts.back()) <= 2 * pool_size};
  Pool pool = draw_pool(context, points, chances, first_row, seed, 0);
  const auto draws = [&](int stream) { return RandomStream(seed, stream, seeding_purpose); };

  // A sample by weight alone misses small, far groups. So it gives only trial centres, and the pool is
  // drawn again with rows far from those favoured. More rounds follow only while centres are lacking.
  if (!chances.all) {
    const auto distances = make_vector<double>(context.exec, "miniclust::kmeans_plus_plus::distances", rows);
    chances.distances = distances;
    for (int round = 1;; ++round) {
      const std::vector<double> trial =
          seed_pool(context.exec, pool, clusters, draws(restarts + round), /*greedy=*/false);
      const bool complete = trial.size() == clusters * dimensions;
      if (complete && round > 1) break;
      const double cost = measure_distances(context, points, weights, trial, distances);
      if (cost <= 0 || !std::isfinite(cost + pool_size / cost)) break;
      chances.by_distance = pool_size / cost;
      pool = draw_pool(context, points, chances, first_row, seed, round);
      // The trial centres stay in the pool, so that it never loses distinct rows.
      pool.rows.insert(pool.rows.end(), trial.begin(), trial.end());
      pool.weights.resize(pool.rows.size() / dimensions, 1e-6 * weight / pool_size);
      if (complete) break;
    }
  }
  for (int restart = 0; restart < restarts; ++restart)
    seedings[restart] = seed_pool(context.exec, pool, clusters, draws(restart), /*greedy=*/true);
  return seedings;
}

MINICLUST_INSTANTIATE(kmeans_plus_plus_restarts);

}  // namespace miniclust
