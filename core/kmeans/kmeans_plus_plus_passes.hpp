#pragma once

// The passes of k-means++ over its pool. Each is called as pass(threads, item), by a SingleThread on the host
// or by a team of the device. An item is a block of rows unless the pass says otherwise.

#include <algorithm>

#include "core/numerics/quantizer.hpp"
#include "core/portable/packs.hpp"
#include "core/portable/threads.hpp"

namespace miniclust::seeding {

inline constexpr int block = 256;
/// Rows are stored in strips, and within a strip one column after another.
inline constexpr int strip = 64;
inline constexpr int max_trials = 12;

/// The rows that a host thread keeps in registers; a GPU's thread takes one.
inline constexpr int host_rows = 8 * std::max(2, pack_width<double>);
template <class Threads>
inline constexpr int thread_rows = on_gpu && !std::is_same_v<Threads, SingleThread> ? 1 : host_rows;

/// Adds to a value that all items share, and returns what it was. A SingleThread has no rival, and saves the
/// atomic.
template <class Threads, class T>
KOKKOS_FORCEINLINE_FUNCTION T add_shared(T* value, T term) {
  if constexpr (std::is_same_v<Threads, SingleThread>)
    return (*value += term) - term;
  else
    return Kokkos::atomic_fetch_add(value, term);
}

/// Arrays in the memory of whoever runs the passes. Distances are squared.
struct State {
  int dimensions = 0;
  int blocks = 0;
  double* rows = nullptr;  ///< In strips. Copies of the last, of weight 0, fill the last block.
  double* weights = nullptr;
  double* first = nullptr;  ///< Each row's distances from its two nearest centres.
  double* second = nullptr;
  int* first_center = nullptr;  ///< The numbers of those.
  int* second_center = nullptr;
  int* stale =
      nullptr;  ///< A count, and then so many rows, which have lost one of their two nearest centres.
  double* candidates = nullptr;  ///< (max_trials, d)
  double* centers = nullptr;     ///< In strips.
  double* losses = nullptr;      ///< (clusters) The sums follow them, so that one copy fetches both.
  double* sums = nullptr;        ///< (items) What a pass returns.

  /// Where column 0 of a row is, among rows in strips.
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t place(std::int64_t row) const {
    return row / strip * strip * dimensions + row % strip;
  }

  /// The distances of `count` rows of a strip from a point whose coordinates lie `stride` apart.
  template <int count>
  KOKKOS_FORCEINLINE_FUNCTION void measure(const double* column, const double* point, int stride,
                                           double* to) const {
    using Values = Packs<double, count>;
    auto sum = Values::filled(0);
    for (int j = 0; j < dimensions; ++j, column += strip, point += stride) {
      const Values gap = Values::load(column) - Values::filled(*point);
      sum = sum + gap * gap;
    }
    sum.store(to);
  }

  /// Calls `visit(first row, distances)` for each of this thread's groups of rows in a block.
  template <class Threads, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void measure_block(const Threads& threads, int number, int trial,
                                                 const Visit& visit) const {
    constexpr int count = thread_rows<Threads>;
    for (int i = number * block + threads.rank() * count; i < (number + 1) * block;
         i += threads.size() * count) {
      alignas(16) double found[count];
      measure<count>(rows + place(i), candidates + trial * dimensions, 1, found);
      visit(i, found);
    }
  }

  /// Sets `sums[item]` to the sum of the terms, in an order that vectorises and that no thread count changes.
  template <class Threads, int count>
  KOKKOS_FORCEINLINE_FUNCTION void put_sum(const Threads& threads, int item, double (&terms)[count]) const {
    for (int half = count / 2; half > 0; half /= 2)
      for (int i = 0; i < half; ++i) terms[i] += terms[half + i];
    const double sum = threads.sum(terms[0]);
    if (threads.rank() == 0) sums[item] = sum;
  }

  KOKKOS_FORCEINLINE_FUNCTION void offer(int i, double distance, int center) const {
    if (distance >= second[i]) return;
    const bool nearest = distance < first[i];
    second_center[i] = nearest ? first_center[i] : center;
    second[i] = nearest ? first[i] : distance;
    if (!nearest) return;
    first_center[i] = center;
    first[i] = distance;
  }

  /// What row i adds to the cost if its centre gives way to one at `distance`. No swap gains more than the
  /// present `cost`, so it is cut there, which bounds the sums.
  [[nodiscard]] KOKKOS_FUNCTION double loss(int i, double distance, double cost) const {
    const Quantizer quantize(cost * blocks * block);
    return quantize(
        Kokkos::min(cost, weights[i] * (Kokkos::clamp(distance, first[i], second[i]) - first[i])));
  }
};

/// For each trial, makes a candidate of the row at which the chances of a block add up to `left`. That row's
/// chance is never 0. It also clears the losses and the list of stale rows.
struct Draw {
  State state;
  bool by_weight;
  Kokkos::Array<int, max_trials> blocks{};
  Kokkos::Array<double, max_trials> left{};

  template <class Threads>
  KOKKOS_FUNCTION void operator()(const Threads& threads, int trial) const {
    const auto chance = [&](int i) { return state.weights[i] * (by_weight ? 1 : state.first[i]); };
    const int first = blocks[trial] * block + threads.rank() * (block / threads.size());
    // A team has a thread for each row, so that row is all that a later thread must count.
    double rest = left[trial] - threads.sum_before(chance(first));
    int drawn = 0;
    for (int i = first; i < first + block / threads.size() && rest > 0; rest -= chance(i++))
      if (chance(i) > 0) drawn = i;
    drawn = threads.max(drawn);
    for (int j = threads.rank(); j < state.dimensions; j += threads.size())
      state.candidates[trial * state.dimensions + j] = state.rows[state.place(drawn) + j * strip];
    for (double* loss = state.losses + threads.rank(); trial == 0 && loss < state.sums;
         loss += threads.size())
      *loss = 0;
    if (trial == 0 && threads.rank() == 0) state.stale[0] = 0;
  }
};

/// For each block and trial, the cost that the candidate would leave.
struct CandidateCost {
  State state;
  int trials;

  template <class Threads>
  KOKKOS_FUNCTION void operator()(const Threads& threads, int item) const {
    double terms[thread_rows<Threads>] = {};
    state.measure_block(threads, item / trials, item % trials, [&](int row, const double* found) {
      for (int i = 0; i < thread_rows<Threads>; ++i) {
        const double first = state.first[row + i];
        terms[i] += state.weights[row + i] * (found[i] < first ? found[i] : first);
      }
    });
    state.put_sum(threads, item, terms);
  }
};

/// Stores a candidate as `center`, and tells the rows of it. If it `replaces` one of a row's two nearest, the
/// row is listed as stale.
struct AcceptCenter {
  State state;
  int trial;
  int center;
  bool replaces;

  template <class Threads>
  KOKKOS_FUNCTION void operator()(const Threads& threads, int item) const {
    for (int j = threads.rank(); item == 0 && j < state.dimensions; j += threads.size())
      state.centers[state.place(center) + j * strip] = state.candidates[trial * state.dimensions + j];
    state.measure_block(threads, item, trial, [&](int row, const double* found) {
      for (int i = row; i < row + thread_rows<Threads>; ++i) {
        if (replaces && (state.first_center[i] == center || state.second_center[i] == center))
          state.stale[1 + add_shared<Threads>(state.stale, 1)] = i;
        else
          state.offer(i, found[i - row], center);
      }
    });
  }
};

/// Finds the stale rows' two nearest centres. There is an item for each block, and they share those rows.
struct ReassignStale {
  State state;
  int clusters;

  template <class Threads>
  KOKKOS_FUNCTION void operator()(const Threads& threads, int item) const {
    constexpr int count = thread_rows<Threads>;
    for (int entry = item; entry < state.stale[0]; entry += state.blocks) {
      const int row = state.stale[1 + entry];
      Best<double> first;
      Best<double> second;
      for (int base = threads.rank() * count; base < clusters; base += threads.size() * count) {
        alignas(16) double found[count];
        state.measure<count>(state.centers + state.place(base), state.rows + state.place(row), strip, found);
        for (int k = 0; k < count && base + k < clusters; ++k) {
          if (-found[k] <= second.score) continue;
          second = {-found[k], base + k};
          if (second.score > first.score) Kokkos::kokkos_swap(first, second);
        }
      }
      const Best<double> nearest = first.over(threads);
      const Best<double> next = (first.item == nearest.item ? second : first).over(threads);
      if (threads.rank() != 0) continue;
      state.first[row] = -nearest.score;
      state.first_center[row] = Kokkos::max(nearest.item, 0);
      state.second[row] = -next.score;
      state.second_center[row] = next.item;
    }
  }
};

/// Returns the block's cost.
struct BlockCost {
  State state;

  template <class Threads>
  KOKKOS_FUNCTION void operator()(const Threads& threads, int item) const {
    constexpr int count = thread_rows<Threads>;
    double terms[count] = {};
    for (int row = item * block + threads.rank() * count; row < (item + 1) * block;
         row += threads.size() * count)
      for (int i = 0; i < count; ++i) terms[i] += state.weights[row + i] * state.first[row + i];
    state.put_sum(threads, item, terms);
  }
};

/// Adds to each centre's loss what the cost rises by without it.
struct RemovalLoss {
  State state;
  double cost;

  template <class Threads>
  KOKKOS_FUNCTION void operator()(const Threads& threads, int item) const {
    for (int i = item * block + threads.rank(); i < (item + 1) * block; i += threads.size())
      add_shared<Threads>(state.losses + state.first_center[i], state.loss(i, state.second[i], cost));
  }
};

/// Returns what candidate 0 gains in the block, and takes off each centre's loss what it makes up for.
struct SwapGain {
  State state;
  double cost;

  template <class Threads>
  KOKKOS_FUNCTION void operator()(const Threads& threads, int item) const {
    double terms[thread_rows<Threads>] = {};
    state.measure_block(threads, item, 0, [&](int row, const double* found) {
      int near = 0;
      for (int i = 0; i < thread_rows<Threads>; ++i) near += found[i] < state.second[row + i] ? 1 : 0;
      for (int i = row; near > 0; ++i) {
        const double distance = found[i - row];
        if (distance >= state.second[i]) continue;
        --near;
        terms[i - row] += state.weights[i] * Kokkos::max(state.first[i] - distance, 0.0);
        add_shared<Threads>(state.losses + state.first_center[i],
                            state.loss(i, distance, cost) - state.loss(i, state.second[i], cost));
      }
    });
    state.put_sum(threads, item, terms);
  }
};

}  // namespace miniclust::seeding
