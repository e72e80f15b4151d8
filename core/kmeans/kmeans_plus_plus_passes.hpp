#pragma once

// The passes of k-means++ over its pool. Each is called as pass(crew, item), by a Solo on the host or by a
// team of the device. An item is a block of rows unless the pass says otherwise.

#include <algorithm>

#include "core/numerics/fixed_point.hpp"
#include "core/portable/crew.hpp"
#include "core/portable/simd.hpp"

namespace miniclust::seeding {

inline constexpr int block = 256;
/// Rows are stored in strips, and within a strip one column after another.
inline constexpr int strip = 64;
inline constexpr int max_trials = 12;

/// The rows that a host thread keeps in registers; a GPU's thread takes one.
inline constexpr int host_rows = 8 * std::max(2, pack_width<double>);
template <class Crew>
inline constexpr int thread_rows = on_gpu && !std::is_same_v<Crew, Solo> ? 1 : host_rows;

/// Adds to a value that all items share, and returns what it was. A Solo has no rival, and saves the atomic.
template <class Crew>
KOKKOS_FORCEINLINE_FUNCTION double add_shared(double* value, double term) {
  if constexpr (std::is_same_v<Crew, Solo>) {
    const double before = *value;
    *value += term;
    return before;
  } else {
    return Kokkos::atomic_fetch_add(value, term);
  }
}

/// Arrays in the memory of whoever runs the passes. Distances are squared.
struct State {
  int dimensions = 0;
  int blocks = 0;
  double* rows = nullptr;  ///< In strips. Copies of the last, of weight 0, fill the last block.
  double* weights = nullptr;
  double* first = nullptr;  ///< Each row's distances from its two nearest centres.
  double* second = nullptr;
  double* first_center = nullptr;  ///< The numbers of those.
  double* second_center = nullptr;
  double* orphans = nullptr;     ///< A count, and then so many rows.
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
    constexpr int width = pack_width<double>;
    Pack<double> parts[count / width];
    for (auto& part : parts) part = Pack<double>(0.0);
    for (int j = 0; j < dimensions; ++j, column += strip, point += stride) {
      for (int p = 0; p < count / width; ++p) {
        const Pack<double> gap = load_pack(column + p * width) - Pack<double>(*point);
        parts[p] = parts[p] + gap * gap;
      }
    }
    for (int p = 0; p < count / width; ++p) store_pack<double>(parts[p], to + p * width);
  }

  /// Calls `visit(first row, distances)` for each of this thread's groups of rows in a block.
  template <class Crew, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void measure_block(const Crew& crew, int number, int trial,
                                                 const Visit& visit) const {
    constexpr int count = thread_rows<Crew>;
    for (int i = number * block + crew.rank() * count; i < (number + 1) * block; i += crew.size() * count) {
      double found[count];
      measure<count>(rows + place(i), candidates + trial * dimensions, 1, found);
      visit(i, found);
    }
  }

  /// Sets `sums[item]` to the sum of the terms, in an order that vectorises and that no thread count changes.
  template <class Crew, int count>
  KOKKOS_FORCEINLINE_FUNCTION void put_sum(const Crew& crew, int item, double (&terms)[count]) const {
    for (int half = count / 2; half > 0; half /= 2)
      for (int i = 0; i < half; ++i) terms[i] += terms[half + i];
    const double sum = crew.sum(terms[0]);
    if (crew.rank() == 0) sums[item] = sum;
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
    const SumGrid grid(cost * blocks * block);
    return grid(Kokkos::min(cost, weights[i] * (Kokkos::clamp(distance, first[i], second[i]) - first[i])));
  }
};

/// For each trial, makes a candidate of the row at which the chances of a block add up to `left`. That row's
/// chance is never 0. It also clears the losses.
struct Draw {
  State state;
  bool by_weight;
  Kokkos::Array<int, max_trials> blocks{};
  Kokkos::Array<double, max_trials> left{};

  template <class Crew>
  KOKKOS_FUNCTION void operator()(const Crew& crew, int trial) const {
    const auto chance = [&](int i) { return state.weights[i] * (by_weight ? 1 : state.first[i]); };
    const int first = blocks[trial] * block + crew.rank() * (block / crew.size());
    // A team has a thread for each row, so that row is all that a later thread must count.
    double rest = left[trial] - crew.sum_before(chance(first));
    int drawn = 0;
    for (int i = first; i < first + block / crew.size() && rest > 0; rest -= chance(i++))
      if (chance(i) > 0) drawn = i;
    drawn = crew.max(drawn);
    for (int j = crew.rank(); j < state.dimensions; j += crew.size())
      state.candidates[trial * state.dimensions + j] = state.rows[state.place(drawn) + j * strip];
    for (double* loss = state.losses + crew.rank(); trial == 0 && loss < state.sums; loss += crew.size())
      *loss = 0;
  }
};

/// For each block and trial, the cost that the candidate would leave.
struct Cost {
  State state;
  int trials;

  template <class Crew>
  KOKKOS_FUNCTION void operator()(const Crew& crew, int item) const {
    double terms[thread_rows<Crew>] = {};
    state.measure_block(crew, item / trials, item % trials, [&](int row, const double* found) {
      for (int i = 0; i < thread_rows<Crew>; ++i) {
        const double first = state.first[row + i];
        terms[i] += state.weights[row + i] * (found[i] < first ? found[i] : first);
      }
    });
    state.put_sum(crew, item, terms);
  }
};

/// Stores a candidate as a centre, and clears the orphans. It has one item.
struct Keep {
  State state;
  int trial;
  int center;

  template <class Crew>
  KOKKOS_FUNCTION void operator()(const Crew& crew, int /*item*/) const {
    if (crew.rank() == 0) state.orphans[0] = 0;
    for (int j = crew.rank(); j < state.dimensions; j += crew.size())
      state.centers[state.place(center) + j * strip] = state.candidates[trial * state.dimensions + j];
  }
};

/// Tells the rows of the candidate that was kept as `center`. If it `replaces` one of a row's two nearest,
/// the row is listed as an orphan.
struct Adopt {
  State state;
  int trial;
  int center;
  bool replaces;

  template <class Crew>
  KOKKOS_FUNCTION void operator()(const Crew& crew, int item) const {
    state.measure_block(crew, item, trial, [&](int row, const double* found) {
      for (int i = row; i < row + thread_rows<Crew>; ++i) {
        if (replaces && (state.first_center[i] == center || state.second_center[i] == center))
          state.orphans[1 + static_cast<int>(add_shared<Crew>(state.orphans, 1))] = i;
        else
          state.offer(i, found[i - row], center);
      }
    });
  }
};

/// Finds the orphans' two nearest centres. There is an item for each block, and they share the orphans.
struct Rehome {
  State state;
  int clusters;

  template <class Crew>
  KOKKOS_FUNCTION void operator()(const Crew& crew, int item) const {
    constexpr int count = thread_rows<Crew>;
    for (int orphan = item; orphan < state.orphans[0]; orphan += state.blocks) {
      const auto row = static_cast<int>(state.orphans[1 + orphan]);
      Best<double> first;
      Best<double> second;
      for (int base = crew.rank() * count; base < clusters; base += crew.size() * count) {
        double found[count];
        state.measure<count>(state.centers + state.place(base), state.rows + state.place(row), strip, found);
        for (int k = 0; k < count && base + k < clusters; ++k) {
          if (-found[k] <= second.score) continue;
          second = {-found[k], base + k};
          if (second.score > first.score) Kokkos::kokkos_swap(first, second);
        }
      }
      const Best<double> nearest = first.over(crew);
      const Best<double> next = (first.item == nearest.item ? second : first).over(crew);
      if (crew.rank() != 0) continue;
      state.first[row] = -nearest.score;
      state.first_center[row] = Kokkos::max(nearest.item, 0);
      state.second[row] = -next.score;
      state.second_center[row] = next.item;
    }
  }
};

/// Returns the block's cost.
struct Total {
  State state;

  template <class Crew>
  KOKKOS_FUNCTION void operator()(const Crew& crew, int item) const {
    constexpr int count = thread_rows<Crew>;
    double terms[count] = {};
    for (int row = item * block + crew.rank() * count; row < (item + 1) * block; row += crew.size() * count)
      for (int i = 0; i < count; ++i) terms[i] += state.weights[row + i] * state.first[row + i];
    state.put_sum(crew, item, terms);
  }
};

/// Adds to each centre's loss what the cost rises by without it.
struct Worth {
  State state;
  double cost;

  template <class Crew>
  KOKKOS_FUNCTION void operator()(const Crew& crew, int item) const {
    for (int i = item * block + crew.rank(); i < (item + 1) * block; i += crew.size())
      add_shared<Crew>(state.losses + static_cast<int>(state.first_center[i]),
                       state.loss(i, state.second[i], cost));
  }
};

/// Returns what candidate 0 gains in the block, and takes off each centre's loss what it makes up for.
struct Gain {
  State state;
  double cost;

  template <class Crew>
  KOKKOS_FUNCTION void operator()(const Crew& crew, int item) const {
    double terms[thread_rows<Crew>] = {};
    state.measure_block(crew, item, 0, [&](int row, const double* found) {
      int near = 0;
      for (int i = 0; i < thread_rows<Crew>; ++i) near += found[i] < state.second[row + i] ? 1 : 0;
      for (int i = row; near > 0; ++i) {
        const double distance = found[i - row];
        if (distance >= state.second[i]) continue;
        --near;
        terms[i - row] += state.weights[i] * Kokkos::max(state.first[i] - distance, 0.0);
        add_shared<Crew>(state.losses + static_cast<int>(state.first_center[i]),
                         state.loss(i, distance, cost) - state.loss(i, state.second[i], cost));
      }
    });
    state.put_sum(crew, item, terms);
  }
};

}  // namespace miniclust::seeding
