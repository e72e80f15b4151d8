#pragma once

// Section 3 of the paper: the centres and their count follow points that arrive one by one.

#include "core/fuzzy/small_fcm.hpp"

namespace miniclust {

/// What the search remembers between arrivals, beside the centres.
struct DynamicState {
  std::int64_t seen = 0;
  std::int64_t pending = 0;  ///< Arrivals since the centres were last updated.
  std::int64_t checks = 0;
  int clusters = 0;        ///< 0 until the search has started.
  int stored = 0;          ///< The largest count that has a stored set.
  bool varied = false;     ///< Two different points have arrived.
  bool check_due = false;  ///< A pending arrival's membership was below the threshold.
};

/// `Fcm` is a SmallFcm, which holds the points so far.
template <class Fcm>
class DynamicSearch {
 public:
  using Real = typename Fcm::Value;

  /// The centres that `sets` must hold for counts up to `capacity`. A larger capacity only appends.
  KOKKOS_FUNCTION static constexpr int set_rows(DfcmVariant variant, int capacity) {
    return variant == DfcmVariant::paper ? capacity * (capacity + 1) / 2 : 2 * capacity;
  }

  KOKKOS_FUNCTION DynamicSearch(Fcm& fcm, const DynamicRules& rules, Real tolerance, Real* sets, int capacity,
                                DynamicState& state)
      : fcm_(fcm), rules_(rules), tolerance_(tolerance), sets_(sets), capacity_(capacity), state_(state) {}

  /// (state.clusters, d)
  [[nodiscard]] KOKKOS_FUNCTION Real* centers() const { return literal() ? stored(state_.clusters) : sets_; }

  /// Steps 1 to 4, for a point that `fcm` already holds. Its coordinates lie `stride` apart.
  KOKKOS_FUNCTION void arrive(const Real* point, int stride) {
    admit(point, stride);
    update(point, stride);
  }

  /// The same under `regrow` for row-major `points` and so many `others`, with one update each time the
  /// stream doubles.
  KOKKOS_FUNCTION void arrive_together(const Real* points, int count, std::int64_t others) {
    for (int i = 0; i < count; ++i) admit(points + std::int64_t{i} * fcm_.dimensions(), 1);
    state_.seen += others;
    if (state_.clusters > 0) state_.pending += others;
    if (state_.clusters == 0 || 2 * state_.pending >= state_.seen) update(points, 1);
  }

  /// Ends the stream. Returns whether the centres have converged. If all points are equal, there are none.
  KOKKOS_FUNCTION bool finish() {
    if (!state_.varied) return true;
    if (state_.clusters == 0) start();
    if (!literal()) check_regrown_sets(true);
    return fcm_.fit(centers(), state_.clusters, tolerance_);
  }

 private:
  /// Under `regrow` the centres are updated when the stream has grown by one part in this many.
  static constexpr int updates_per_stream = 16;
  /// The closing check looks this far at least, and as far as twice the best count.
  static constexpr int least_closing_reach = 32;

  [[nodiscard]] KOKKOS_FUNCTION bool literal() const { return rules_.variant == DfcmVariant::paper; }
  [[nodiscard]] KOKKOS_FUNCTION Real* stored(int clusters) const {
    return sets_ + set_rows(DfcmVariant::paper, clusters - 1) * fcm_.dimensions();
  }

  /// Counts a point, and tests its membership.
  KOKKOS_FUNCTION void admit(const Real* point, int stride) {
    ++state_.seen;
    if (state_.clusters == 0) {
      for (int j = 0; j < fcm_.dimensions(); ++j)
        state_.varied = state_.varied || point[j * stride] != fcm_.points.values[j * fcm_.points.stride];
      return;
    }
    ++state_.pending;
    if (rules_.trigger == DfcmTrigger::membership && !state_.check_due)
      state_.check_due =
          fcm_.largest_membership(point, stride, centers(), state_.clusters) < rules_.membership_threshold;
  }

  /// Starts, moves or checks the centres, as is due. `point` is the last arrival.
  KOKKOS_FUNCTION void update(const Real* point, int stride) {
    if (state_.clusters == 0) {
      if (state_.varied && state_.seen >= rules_.initial_points) start();
      return;
    }
    if (!literal() && state_.pending * updates_per_stream < state_.seen) return;
    if (!state_.check_due) {
      const Real movement = fcm_.step(centers(), state_.clusters).movement;
      state_.check_due = rules_.trigger == DfcmTrigger::movement &&
                         movement > rules_.movement_threshold * rules_.movement_threshold;
    }
    if (state_.check_due && literal()) check_stored_sets(point, stride);
    if (state_.check_due && !literal()) check_regrown_sets(false);
    state_.pending = 0;
    state_.check_due = false;
  }

  /// Every index is at its best with a centre on each point, so the count is kept well below that.
  [[nodiscard]] KOKKOS_FUNCTION int most_clusters() const {
    const int by_points =
        literal() ? fcm_.points.count - 1
                  : Kokkos::min(fcm_.points.count / 3,
                                static_cast<int>(2 * Kokkos::sqrt(static_cast<float>(state_.seen))));
    return Kokkos::max(rules_.min_clusters, Kokkos::min(by_points, capacity_));
  }

  /// A rival differs from the one before it by one centre. Among many clusters, few steps settle that centre,
  /// and more only follow the slow drift of data that has no clusters: 100 steps at 16, and 2 from 93 on.
  [[nodiscard]] KOKKOS_FUNCTION static int rival_steps(int clusters) {
    return Kokkos::max(2, 25600 / (clusters * clusters));
  }

  /// Step 2: the least count of centres, evenly spaced along the diagonal of the points' box.
  KOKKOS_FUNCTION void start() {
    const int clusters = state_.clusters = state_.stored = rules_.min_clusters;
    for (int j = fcm_.threads.rank(); j < fcm_.dimensions(); j += fcm_.threads.size()) {
      const Real* column = fcm_.points.values + j * fcm_.points.stride;
      Real low = column[0];
      Real high = low;
      for (int i = 1; i < fcm_.points.count; ++i) {
        low = Kokkos::min(low, column[i]);
        high = Kokkos::max(high, column[i]);
      }
      for (int k = 0; k < clusters; ++k)
        centers()[k * fcm_.dimensions() + j] =
            low + (high - low) * static_cast<Real>(2 * k + 1) / static_cast<Real>(2 * clusters);
    }
    fcm_.threads.sync();
  }

  /// Step 4 as printed.
  KOKKOS_FUNCTION void check_stored_sets(const Real* point, int stride) {
    ++state_.checks;
    const int highest = Kokkos::min(state_.clusters + rules_.window, most_clusters());
    Best<Real> best;
    for (int count = Kokkos::max(state_.clusters - rules_.window, rules_.min_clusters); count <= highest;
         ++count) {
      if (count > state_.stored) {
        copy_values(fcm_.threads, stored(count - 1), (count - 1) * fcm_.dimensions(), stored(count));
        fcm_.add_center(stored(count), count - 1, point, stride);
        state_.stored = count;
      }
      fcm_.fit(stored(count), count, tolerance_);
      best.offer(-fcm_.cost(stored(count), count, rules_.validity), count);
    }
    if (best.item > 0) state_.clusters = best.item;
  }

  /// Step 4 with fresh rivals: a copy of the centres grows to the top of the window, and then shrinks to
  /// its bottom. So the present count meets a rival too, which frees a centre that is badly placed.
  KOKKOS_FUNCTION void check_regrown_sets(bool closing) {
    ++state_.checks;
    Real* trial = sets_ + capacity_ * fcm_.dimensions();
    const int present = state_.clusters;
    const int lowest =
        closing ? rules_.min_clusters : Kokkos::max(present - rules_.window, rules_.min_clusters);
    const Real tolerance = Kokkos::max(tolerance_, Real(0.02));  // Enough to rank the rivals.
    Real least_cost = Kokkos::Experimental::finite_max_v<Real>;
    copy_values(fcm_.threads, sets_, present * fcm_.dimensions(), trial);
    bool growing = true;
    for (int count = present;; count += growing ? 1 : -1) {
      fcm_.fit(trial, count, tolerance, rival_steps(count));
      if (const Real cost = fcm_.cost(trial, count, rules_.validity); cost < least_cost) {
        least_cost = cost;
        state_.clusters = count;
        copy_values(fcm_.threads, trial, count * fcm_.dimensions(), sets_);
      }
      const int reach =
          closing ? Kokkos::max(2 * state_.clusters, int{least_closing_reach}) : present + rules_.window;
      growing = growing && count < Kokkos::min(reach, most_clusters()) && fcm_.grow(trial, count);
      if (!growing && count <= lowest) return;
      if (!growing) fcm_.shrink(trial, count);
    }
  }

  Fcm& fcm_;
  const DynamicRules& rules_;
  Real tolerance_;
  Real* sets_;
  int capacity_;
  DynamicState& state_;
};

}  // namespace miniclust
