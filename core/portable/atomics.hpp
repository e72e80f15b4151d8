#pragma once

#include <cstdint>
#include <string>

#include "core/portable/views.hpp"

namespace miniclust {

/// Atomic minimum and maximum that look first, since most offers lose and a load does not contend.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void lower_atomically(T& target, T value) {
  if (value < Kokkos::atomic_load(&target)) Kokkos::atomic_min(&target, value);
}
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void raise_atomically(T& target, T value) {
  if (value > Kokkos::atomic_load(&target)) Kokkos::atomic_max(&target, value);
}

/// For each i in [0, count), `item(i, terms)` fills up to four terms and returns the row of `sums` to
/// add them to, or a negative number. Runs of items with one row cost one atomic addition.
template <class Item>
static void add_by_key(const ExecSpace& exec, const std::string& label, std::int64_t count,
                       const Matrix<std::int64_t>& sums, const Item& item) {
  constexpr int max_terms = 4;
  // A GPU thread takes every 32nd item of a block, so that a warp reads neighbouring ones.
  constexpr std::int64_t lanes = on_gpu ? 32 : 1;
  constexpr std::int64_t block = on_gpu ? 256 : 4096;
  Kokkos::parallel_for(
      label, range(exec, ceil_div(count, block) * lanes), KOKKOS_LAMBDA(std::int64_t thread) {
        std::int64_t key = -1;
        std::int64_t run[max_terms] = {};
        const auto flush = [&] {
          for (int t = 0; t < max_terms; ++t) {
            if (key >= 0 && run[t] != 0) Kokkos::atomic_add(&sums(key, t), run[t]);
            run[t] = 0;
          }
        };
        const std::int64_t first = thread / lanes * block;
        for (std::int64_t i = first + thread % lanes; i < Kokkos::min(first + block, count); i += lanes) {
          std::int64_t terms[max_terms] = {};
          const std::int64_t next = item(i, terms);
          if (next != key) flush();
          key = next;
          for (int t = 0; t < max_terms; ++t) run[t] += terms[t];
        }
        flush();
      });
}

}  // namespace miniclust
