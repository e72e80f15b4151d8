#pragma once

// How the search spreads a leaf or a node over the lanes of a team.

#include "core/neighbors/search_tree.hpp"
#include "core/portable/simd.hpp"

namespace miniclust::detail {

/// Threads in a team.
inline constexpr int search_lanes = on_gpu ? fan_out : 1;

using QueryMask = std::uint64_t;
/// The integers that the processor handles in one instruction.
using MaskWord = std::conditional_t<on_gpu, std::uint32_t, std::uint64_t>;
inline constexpr int mask_word_bits = 8 * sizeof(MaskWord);
inline constexpr int mask_words = 64 / mask_word_bits;

template <class Visit>
KOKKOS_FORCEINLINE_FUNCTION void for_each_bit(std::uint64_t mask, const Visit& visit) {
  for (int word = 0; word < mask_words; ++word) {
    for (auto bits = static_cast<MaskWord>(mask >> (word * mask_word_bits)); bits != 0; bits &= bits - 1)
      visit(word * mask_word_bits + Kokkos::Experimental::countr_zero_builtin(bits));
  }
}

/// A team covers this many points or boxes at once.
template <class Real>
inline constexpr int team_span = search_lanes * pack_width<Real>;

/// This thread's part of a (Rows, Length) array: in registers on a GPU, in the cache on a CPU.
template <class Real, int Rows, int Length>
struct Columns {
  using Values = Pack<Real>;
  static constexpr int span = team_span<Real>;
  static constexpr int packs = Length / span;
  static constexpr bool held = on_gpu && Rows > 0;

  KOKKOS_FORCEINLINE_FUNCTION Columns(const Real* array, int lane) : start(array + lane * pack_width<Real>) {
    if constexpr (held) {
      MINICLUST_UNROLL
      for (int i = 0; i < Rows * packs; ++i) values[i] = load_pack(start + i * span);
    }
  }
  KOKKOS_FORCEINLINE_FUNCTION Values operator()(int row, int pack) const {
    if constexpr (held)
      return values[row * packs + pack];
    else
      return load_pack(start + (row * packs + pack) * span);
  }

  const Real* start;
  Values values[held ? Rows * packs : 1];
};

}  // namespace miniclust::detail
