#pragma once

#include <cstdint>
#include <type_traits>

#include "core/portable/random.hpp"
#include "core/portable/views.hpp"

namespace miniclust {

/// The groups of equal rows, numbered in the order of their first rows.
struct DistinctRows {
  Vector<LocalId> first;  ///< (groups) The first row of each.
  Vector<LocalId> group;  ///< (rows)
};

/// T is float, double or GlobalId. No value may be NaN.
template <class T>
DistinctRows find_distinct_rows(const ExecSpace& exec, const Matrix<const T>& rows);

/// Equal rows have equal hashes, -0.0 and 0.0 included.
template <class T>
KOKKOS_INLINE_FUNCTION std::uint64_t hash_row(const T* row, int width) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  std::uint64_t hash = 0;
  for (int j = 0; j < width; ++j) {
    hash = (hash ^ Kokkos::bit_cast<Bits>(row[j] + T{0})) * 0x9e3779b97f4a7c15ULL;
    hash ^= hash >> 32U;
  }
  return mix_bits(hash);
}

}  // namespace miniclust
