#include "core/kmeans/kmeans.hpp"

#include <algorithm>
#include <any>
#include <cmath>
#include <limits>
#include <list>
#include <numeric>
#include <utility>

#include "core/kmeans/kmeans_plus_plus_passes.hpp"
#include "core/kmeans/pool_size.hpp"
#include "core/portable/random.hpp"
#include "core/portable/select.hpp"

namespace miniclust {
namespace {

using namespace seeding;

constexpr std::uint64_t sampling_purpose = 0x6b6d7070'00000000;
constexpr std::uint64_t seeding_purpose = 0x6b6d7071'00000000;

/// Weighted rows that stand for the whole input. Every rank has the same.
struct Pool {
  std::size_t dimensions = 0;
  std::vector<double> rows{};
  std::vector<double> weights{};
};

template <class Pass>
void launch(const ExecSpace& exec, int items, const Pass& pass) {
  Kokkos::parallel_for(
      "miniclust::kmeans_plus_plus::pass", Teams(exec, items, on_gpu ? block : 1),
      KOKKOS_LAMBDA(const Team& team) { pass(TeamThreads{team}, team.league_rank()); });
}

/// Makes the sequential decisions, on the host.
class Seeding {
 public:
  Seeding(const ExecSpace& exec, const Pool& pool, int clusters, RandomStream random)
      : exec_(exec),
        random_(random),
        clusters_(clusters),
        on_device_(
            pool_suits_device(static_cast<double>(pool.weights.size()), static_cast<int>(pool.dimensions))),
        state_{static_cast<int>(pool.dimensions), static_cast<int>(ceil_div(pool.weights.size(), block))},
        cumulative_(state_.blocks) {
    const std::size_t rows = std::size_t{block} * state_.blocks;
    const std::size_t width = pool.dimensions;
    std::vector<double> strips(rows * width);
    std::vector<double> weights = pool.weights;
    weights.resize(rows);
    for (std::size_t i = 0; i < rows; ++i) {
      const double* row = &pool.rows[std::min(i, pool.weights.size() - 1) * width];
      for (std::size_t j = 0; j < width; ++j) strips[state_.place(i) + j * strip] = row[j];
      cumulative_[i / block] += weights[i];
    }
    std::partial_sum(cumulative_.begin(), cumulative_.end(), cumulative_.begin());
    state_.rows = own(std::move(strips));
    state_.weights = own(std::move(weights));
    state_.first = own(std::vector(rows, std::numeric_limits<double>::infinity()));
    state_.second = own(std::vector(rows, std::numeric_limits<double>::infinity()));
    state_.first_center = own(std::vector<int>(rows));
    state_.second_center = own(std::vector<int>(rows));
    state_.stale = own(std::vector<int>(1 + rows));
    state_.candidates = own(std::vector<double>(max_trials * width));
    state_.centers = own(std::vector<double>(center_values()));
    state_.losses = own(std::vector<double>(clusters + max_trials * cumulative_.size()));
    state_.sums = state_.losses + clusters;
  }

  /// Stops early once every row lies on a centre.
  void add_centers(int trials) {
    for (; chosen_ < clusters_ && cost() > 0; ++chosen_) {
      const int drawn = chosen_ == 0 ? 1 : std::min(trials, max_trials);
      draw(drawn);
      accept(drawn == 1 ? 0 : best_of(drawn), chosen_);
    }
  }

  /// Each attempt puts a drawn row in place of the centre that is then missed least, if that lowers the cost.
  void swap_centers(int attempts) {
    std::vector<double> removal_losses;  // The losses that RemovalLoss last added, until the centres change.
    for (; attempts > 0 && chosen_ > 1 && cost() > 0; --attempts) {
      draw(1);
      const bool known = !removal_losses.empty();
      if (!known) {
        run(state_.blocks, RemovalLoss{state_, cost()});
        removal_losses = fetch(state_.losses, clusters_);
      }
      run(state_.blocks, SwapGain{state_, cost()});
      std::vector<double> losses = fetch(state_.losses, clusters_ + state_.blocks);
      const double gain = std::accumulate(losses.begin() + clusters_, losses.end(), 0.0);
      losses.resize(chosen_);
      if (known) std::ranges::transform(losses, removal_losses, losses.begin(), std::plus());
      const auto least = std::ranges::min_element(losses);
      if (!(*least < gain)) continue;
      accept(0, static_cast<int>(least - losses.begin()));
      removal_losses.clear();
    }
  }

  [[nodiscard]] std::vector<double> centers() const {
    const std::vector<double> strips = fetch(state_.centers, center_values());
    std::vector<double> values;
    for (int k = 0; k < chosen_; ++k)
      for (int j = 0; j < state_.dimensions; ++j) values.push_back(strips[state_.place(k) + j * strip]);
    return values;
  }

 private:
  [[nodiscard]] double cost() const { return cumulative_.empty() ? 0 : cumulative_.back(); }

  [[nodiscard]] std::size_t center_values() const {
    return std::size_t{strip} * ceil_div(clusters_, strip) * state_.dimensions;
  }

  /// Keeps `values` where the passes run.
  template <class T>
  T* own(std::vector<T> values) {
    if (!on_device_) return arrays_.emplace_back().emplace<std::vector<T>>(std::move(values)).data();
    return arrays_.emplace_back()
        .emplace<Vector<T>>(to_device(exec_, "miniclust::kmeans_plus_plus::pool", values))
        .data();
  }

  template <class Pass>
  void run(int items, const Pass& pass) const {
    if (on_device_) return launch(exec_, items, pass);
    for (int item = 0; item < items; ++item) pass(SingleThread(), item);
  }

  [[nodiscard]] std::vector<double> fetch(const double* values, std::size_t count) const {
    return on_device_ ? to_host(exec_, Vector<const double>(values, count))
                      : std::vector(values, values + count);
  }

  /// Draws blocks by their total chance, and in each a row by its chance.
  void draw(int trials) {
    Draw pass{state_, chosen_ == 0};
    for (int trial = 0; trial < trials; ++trial) {
      const double at = std::max(random_.uniform() * cost(), std::numeric_limits<double>::denorm_min());
      const auto found = std::ranges::lower_bound(cumulative_, at);
      pass.blocks[trial] = static_cast<int>(found - cumulative_.begin());
      pass.left[trial] = found == cumulative_.begin() ? at : at - found[-1];
    }
    run(trials, pass);
  }

  /// The candidate that leaves the least cost.
  [[nodiscard]] int best_of(int trials) const {
    run(state_.blocks * trials, CandidateCost{state_, trials});
    std::vector<double> costs = fetch(state_.sums, cumulative_.size() * trials);
    for (auto at = std::ssize(costs) - 1; at >= trials; --at) costs[at - trials] += costs[at];
    costs.resize(trials);
    return static_cast<int>(std::ranges::min_element(costs) - costs.begin());
  }

  void accept(int trial, int center) {
    run(state_.blocks, AcceptCenter{state_, trial, center, center < chosen_});
    if (center < chosen_) run(state_.blocks, ReassignStale{state_, chosen_});
    run(state_.blocks, BlockCost{state_});
    cumulative_ = fetch(state_.sums, cumulative_.size());
    std::partial_sum(cumulative_.begin(), cumulative_.end(), cumulative_.begin());
  }

  const ExecSpace& exec_;
  RandomStream random_;
  int clusters_;
  int chosen_ = 0;
  bool on_device_;
  State state_;
  std::list<std::any> arrays_;      ///< What `state_` points to.
  std::vector<double> cumulative_;  ///< Running sums of the blocks' chances.
};

/// Returns `clusters` distinct rows of the pool, or all if there are fewer. The plain seeding takes each draw
/// as it comes; the `greedy` one takes the best of several, and then tries swaps.
std::vector<double> seed_pool(const ExecSpace& exec, const Pool& pool, int clusters, RandomStream random,
                              bool greedy) {
  Seeding decisions(exec, pool, clusters, random);
  decisions.add_centers(greedy ? 2 + static_cast<int>(std::log(clusters)) : 1);
  if (greedy) decisions.swap_centers(2 * clusters);
  return decisions.centers();
}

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
