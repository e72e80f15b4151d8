#include "core/kmeans/kmeans_plus_plus_pool.hpp"

#include <algorithm>
#include <any>
#include <cmath>
#include <limits>
#include <list>
#include <numeric>
#include <utility>

#include "core/kmeans/kmeans_plus_plus_passes.hpp"
#include "core/kmeans/pool_size.hpp"

namespace miniclust {
namespace seeding {
namespace {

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
    run(1, StoreCenter{state_, trial, center});
    run(state_.blocks, UpdateNearest{state_, trial, center, center < chosen_});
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

}  // namespace
}  // namespace seeding

std::vector<double> seed_pool(const ExecSpace& exec, const Pool& pool, int clusters, RandomStream random,
                              bool greedy) {
  seeding::Seeding seeding(exec, pool, clusters, random);
  seeding.add_centers(greedy ? 2 + static_cast<int>(std::log(clusters)) : 1);
  if (greedy) seeding.swap_centers(2 * clusters);
  return seeding.centers();
}

}  // namespace miniclust
