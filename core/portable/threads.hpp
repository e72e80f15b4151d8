#pragma once

// The threads that work together on one small problem: SingleThread or TeamThreads. All of them run the same
// control flow on the same scalars, divide loops by rank, and meet at sync() before one reads what another
// wrote.

#include "core/portable/views.hpp"

namespace miniclust {

/// One thread, inside a kernel or outside.
struct SingleThread {
  KOKKOS_FUNCTION static constexpr int rank() { return 0; }
  KOKKOS_FUNCTION static constexpr int size() { return 1; }
  KOKKOS_FUNCTION static void sync() {}
  template <class T>
  KOKKOS_FUNCTION static T sum(T value) {
    return value;
  }
  template <class T>
  KOKKOS_FUNCTION static T max(T value) {
    return value;
  }
  template <class T>
  KOKKOS_FUNCTION static T sum_before(T /*value*/) {
    return 0;
  }
};

/// A Kokkos team. Reductions give every thread the result.
struct TeamThreads {
  const Team& team;

  [[nodiscard]] KOKKOS_FUNCTION int rank() const { return on_gpu ? team.team_rank() : 0; }
  [[nodiscard]] KOKKOS_FUNCTION int size() const { return on_gpu ? team.team_size() : 1; }
  KOKKOS_FUNCTION void sync() const {
    if constexpr (on_gpu) team.team_barrier();
  }
  template <class T>
  [[nodiscard]] KOKKOS_FUNCTION T sum(T value) const {
    if constexpr (on_gpu) team.team_reduce(Kokkos::Sum<T>(value));
    return value;
  }
  template <class T>
  [[nodiscard]] KOKKOS_FUNCTION T max(T value) const {
    if constexpr (on_gpu) team.team_reduce(Kokkos::Max<T>(value));
    return value;
  }
  /// The sum over the threads of lower rank.
  template <class T>
  [[nodiscard]] KOKKOS_FUNCTION T sum_before([[maybe_unused]] T value) const {
    if constexpr (on_gpu) return team.team_scan(value);
    return 0;
  }

  /// Calls `put(i, place)` for the i below `count` that `keep` accepts, with places in order from `first`.
  /// Returns the next free place. It ends with a sync().
  template <class Keep, class Put>
  [[nodiscard]] KOKKOS_FUNCTION int compact(int count, int first, const Keep& keep, const Put& put) const {
    for (int base = 0; base < count; base += size()) {
      const int i = base + rank();
      const int kept = i < count && keep(i) ? 1 : 0;
      const int place = first + sum_before(kept);
      if (kept == 1) put(i, place);
      first += sum(kept);
    }
    sync();
    return first;
  }

  /// The team size to launch with: a warp or wavefront on a GPU.
  static int launch_size() { return on_gpu ? Teams::vector_length_max() : 1; }
};

/// The item of the highest score; of equals, the first.
template <class Real>
struct Best {
  Real score = -Kokkos::Experimental::finite_max_v<Real>;
  int item = -1;

  /// Items are offered in rising order.
  KOKKOS_FUNCTION void offer(Real new_score, int new_item) {
    if (new_score > score) *this = {new_score, new_item};
  }

  template <class Threads>
  [[nodiscard]] KOKKOS_FUNCTION Best over(const Threads& threads) const {
    const Real highest = threads.max(score);
    return {highest, -threads.max(score == highest ? -item : -Kokkos::Experimental::finite_max_v<int>)};
  }
};

template <class Threads, class T>
KOKKOS_INLINE_FUNCTION void copy_values(const Threads& threads, const T* from, int count, T* to) {
  threads.sync();
  for (int i = threads.rank(); i < count; i += threads.size()) to[i] = from[i];
  threads.sync();
}

}  // namespace miniclust
