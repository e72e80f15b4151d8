#include "core/kmeans/kmeans_plus_plus_pool.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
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
      KOKKOS_LAMBDA(const Team& team) { pass(TeamCrew{team}, team.league_rank()); });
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
        odds_(state_.blocks) {
    const std::size_t rows = std::size_t{block} * state_.blocks;
    const std::size_t width = pool.dimensions;
    const auto carve = [&](double* memory) {
      std::size_t size = 0;
      for (const auto& [array, length] : {std::pair(&State::rows, rows * width),
                                          {&State::weights, rows},
                                          {&State::first, rows},
                                          {&State::second, rows},
                                          {&State::first_center, rows},
                                          {&State::second_center, rows},
                                          {&State::orphans, 1 + rows},
                                          {&State::candidates, max_trials * width},
                                          {&State::centers, ceil_div(clusters, strip) * strip * width},
                                          {&State::losses, clusters},
                                          {&State::sums, max_trials * odds_.size()}}) {
        if (memory != nullptr) state_.*array = memory + size;
        size += length;
      }
      return size;
    };
    host_.resize(carve(nullptr));
    carve(host_.data());
    for (std::size_t i = 0; i < rows; ++i) {
      const double* row = &pool.rows[std::min(i, pool.weights.size() - 1) * width];
      for (std::size_t j = 0; j < width; ++j) state_.rows[state_.place(i) + j * strip] = row[j];
      state_.first[i] = state_.second[i] = std::numeric_limits<double>::infinity();
      if (i < pool.weights.size()) odds_[i / block] += state_.weights[i] = pool.weights[i];
    }
    std::partial_sum(odds_.begin(), odds_.end(), odds_.begin());
    if (!on_device_) return;
    device_ = to_device(exec, "miniclust::kmeans_plus_plus::pool", std::exchange(host_, {}));
    carve(device_.data());
  }

  /// Stops early once every row lies on a centre.
  void add_centers(int trials) {
    for (; chosen_ < clusters_ && cost() > 0; ++chosen_) {
      const int drawn = chosen_ == 0 ? 1 : std::min(trials, max_trials);
      draw(drawn);
      adopt(drawn == 1 ? 0 : best_of(drawn), chosen_);
    }
  }

  /// Each attempt puts a drawn row in place of the centre that is then missed least, if that lowers the cost.
  void swap_centers(int attempts) {
    std::vector<double> worth;  // The losses that Worth last added, until the centres change.
    for (; attempts > 0 && chosen_ > 1 && cost() > 0; --attempts) {
      draw(1);
      const bool known = !worth.empty();
      if (!known) {
        run(state_.blocks, Worth{state_, cost()});
        worth = fetch(state_.losses, clusters_);
      }
      run(state_.blocks, Gain{state_, cost()});
      std::vector<double> losses = fetch(state_.losses, clusters_ + state_.blocks);
      const double gain = std::accumulate(losses.begin() + clusters_, losses.end(), 0.0);
      losses.resize(chosen_);
      if (known) std::ranges::transform(losses, worth, losses.begin(), std::plus());
      const auto least = std::ranges::min_element(losses);
      if (!(*least < gain)) continue;
      adopt(0, static_cast<int>(least - losses.begin()));
      worth.clear();
    }
  }

  [[nodiscard]] std::vector<double> centers() const {
    const std::vector<double> strips = fetch(state_.centers, state_.losses - state_.centers);
    std::vector<double> values;
    for (int k = 0; k < chosen_; ++k)
      for (int j = 0; j < state_.dimensions; ++j) values.push_back(strips[state_.place(k) + j * strip]);
    return values;
  }

 private:
  [[nodiscard]] double cost() const { return odds_.empty() ? 0 : odds_.back(); }

  template <class Pass>
  void run(int items, const Pass& pass) const {
    if (on_device_) return launch(exec_, items, pass);
    for (int item = 0; item < items; ++item) pass(Solo(), item);
  }

  [[nodiscard]] std::vector<double> fetch(const double* values, std::size_t count) const {
    return on_device_ ? to_host(exec_, Vector<const double>(values, count))
                      : std::vector(values, values + count);
  }

  /// Draws blocks by their odds, and in each a row by its chance.
  void draw(int trials) {
    Draw pass{state_, chosen_ == 0};
    for (int trial = 0; trial < trials; ++trial) {
      const double at = std::max(random_.uniform() * cost(), std::numeric_limits<double>::denorm_min());
      const auto found = std::ranges::lower_bound(odds_, at);
      pass.blocks[trial] = static_cast<int>(found - odds_.begin());
      pass.left[trial] = found == odds_.begin() ? at : at - found[-1];
    }
    run(trials, pass);
  }

  /// The candidate that leaves the least cost.
  [[nodiscard]] int best_of(int trials) const {
    run(state_.blocks * trials, Cost{state_, trials});
    std::vector<double> costs = fetch(state_.sums, odds_.size() * trials);
    for (auto at = std::ssize(costs) - 1; at >= trials; --at) costs[at - trials] += costs[at];
    costs.resize(trials);
    return static_cast<int>(std::ranges::min_element(costs) - costs.begin());
  }

  void adopt(int trial, int center) {
    run(1, Keep{state_, trial, center});
    run(state_.blocks, Adopt{state_, trial, center, center < chosen_});
    if (center < chosen_) run(state_.blocks, Rehome{state_, chosen_});
    run(state_.blocks, Total{state_});
    odds_ = fetch(state_.sums, odds_.size());
    std::partial_sum(odds_.begin(), odds_.end(), odds_.begin());
  }

  const ExecSpace& exec_;
  RandomStream random_;
  int clusters_;
  int chosen_ = 0;
  bool on_device_;
  State state_;  ///< Points into one of the next two.
  std::vector<double> host_;
  Vector<double> device_;
  std::vector<double> odds_;  ///< Running sums of the blocks' chances.
};

}  // namespace
}  // namespace seeding

std::vector<double> seed_plainly(const ExecSpace& exec, const Pool& pool, int clusters, RandomStream random) {
  seeding::Seeding seeding(exec, pool, clusters, random);
  seeding.add_centers(1);
  return seeding.centers();
}

std::vector<double> seed_greedily(const ExecSpace& exec, const Pool& pool, int clusters,
                                  RandomStream random) {
  seeding::Seeding seeding(exec, pool, clusters, random);
  seeding.add_centers(2 + static_cast<int>(std::log(clusters)));
  seeding.swap_centers(2 * clusters);
  return seeding.centers();
}

}  // namespace miniclust
