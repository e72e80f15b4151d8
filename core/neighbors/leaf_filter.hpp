#pragma once

// How the search spreads a leaf over the lanes of a team, and finds the points in it that may be neighbours.

#include <limits>

#include "core/neighbors/search_tree.hpp"
#include "core/portable/simd.hpp"

namespace miniclust::detail {

inline constexpr int packet_size = leaf_size;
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

/// This thread's part of a (Rows, Length) array: in registers if `cooperative`, else in the cache.
template <class Real, int Rows, int Length, bool cooperative>
struct TeamTile {
  using Values = Pack<Real>;
  static constexpr int span = team_span<Real>;
  static constexpr int packs = Length / span;
  static constexpr bool held = cooperative && Rows > 0;

  KOKKOS_FORCEINLINE_FUNCTION TeamTile(const Real* array, int lane) : start(array + lane * pack_width<Real>) {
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

/// Marks the points of a leaf that may be within the radii of a packet's queries. It lives in a team's
/// scratch memory. A Packet gives the `width()`, each `query(q)` and the thread's `lane()`.
template <class Real, int Width, bool cooperative>
struct LeafFilter {
  using Values = Pack<Real>;
  static constexpr int span = team_span<Real>;
  static constexpr bool has_norms = Width == 0 || Width >= least_width_with_norms;

  Real radii[packet_size];
  Real norms[has_norms ? packet_size : 1];
  /// What q.x - |x|^2 / 2 must reach for x to be within the radius.
  Real thresholds[has_norms ? packet_size : 1];
  MaskWord hits[packet_size][mask_words];  ///< The points of the present leaf within each radius.

  /// For each of `Group` queries and this thread's points, the squared distance or, `ByProducts`,
  /// q.x - |x|^2 / 2.
  template <bool ByProducts, int Group, class Packet, class Tile>
  KOKKOS_FORCEINLINE_FUNCTION static void measure(const Packet& packet, const Tile& tile, const int* queries,
                                                  Values (&sums)[Group][Tile::packs]) {
    const int dimensions = packet.width();
    MINICLUST_UNROLL
    for (int i = 0; i < Group * Tile::packs; ++i)
      sums[i / Tile::packs][i % Tile::packs] =
          ByProducts ? tile(dimensions, i % Tile::packs) : Values(Real{0});
    MINICLUST_UNROLL
    for (int j = 0; j < dimensions; ++j) {
      MINICLUST_UNROLL
      for (int i = 0; i < Group * Tile::packs; ++i) {
        const Values x(packet.query(queries[i / Tile::packs])[j]);
        const Values y = tile(j, i % Tile::packs);
        Values& sum = sums[i / Tile::packs][i % Tile::packs];
        sum = ByProducts ? Kokkos::fma(x, y, sum) : Kokkos::fma(x - y, x - y, sum);
      }
    }
  }

  /// A bound on the rounding error of a product's test, for each unit of |q|^2 + radius.
  KOKKOS_FORCEINLINE_FUNCTION static Real product_error(int width) {
    return 4 * (width + 3) * std::numeric_limits<Real>::epsilon();
  }

  KOKKOS_FORCEINLINE_FUNCTION void set_threshold(int q, int width) {
    thresholds[q] =
        norms[q] * (Real{0.5} - product_error(width)) - radii[q] * (Real{0.5} + product_error(width));
  }

  /// A dot product takes half the operations of a distance, and hits are measured again anyway. Prepares it
  /// for a query, and returns false if its rounding is large beside the radius, which would make every point
  /// a hit.
  KOKKOS_FORCEINLINE_FUNCTION bool prepare_product(int q, const Real* query, int width) {
    Real squared_norm = 0;
    for (int j = 0; j < width; ++j) squared_norm = Kokkos::fma(query[j], query[j], squared_norm);
    norms[q] = squared_norm;
    set_threshold(q, width);
    return 32 * product_error(width) * squared_norm < radii[q];
  }

  /// Marks the points of a leaf that may be within the radii of `Group` queries, and adds those queries to
  /// `with_hits`.
  template <bool ByProducts, int Group, class Packet, class Tile>
  KOKKOS_FORCEINLINE_FUNCTION void mark_group(const Packet& packet, const Tile& tile, const int* queries,
                                              QueryMask& with_hits) {
    Values values[Group][Tile::packs];
    measure<ByProducts>(packet, tile, queries, values);
    MINICLUST_UNROLL
    for (int g = 0; g < Group; ++g) {
      const int q = queries[g];
      const Values limit(ByProducts ? thresholds[q] : radii[q]);
      const auto passes = [&](int p) {
        return lane_bits(ByProducts ? values[g][p] >= limit : values[g][p] <= limit);
      };
      if constexpr (cooperative) {
        std::uint32_t any = 0;
        MINICLUST_UNROLL
        for (int p = 0; p < Tile::packs; ++p) any |= passes(p);
        if (any == 0) continue;
        MINICLUST_UNROLL
        for (int p = 0; p < Tile::packs; ++p)
          Kokkos::atomic_or(&hits[q][p * span / mask_word_bits],
                            MaskWord{passes(p)} << (p * span % mask_word_bits + packet.lane()));
      } else {
        // A lone thread has the whole mask, and storing it always spares a branch that is hard to predict.
        MaskWord word = 0;
        MINICLUST_UNROLL
        for (int p = 0; p < Tile::packs; ++p) word |= MaskWord{passes(p)} << (p * span);
        hits[q][0] = word;
        with_hits |= QueryMask{word != 0} << q;
      }
    }
  }

  /// Returns the `active` queries with marks that this thread knows of.
  template <bool ByProducts, class Packet>
  KOKKOS_FORCEINLINE_FUNCTION QueryMask mark_hits(const Packet& packet, const Real* points,
                                                  QueryMask active) {
    using Tile = TeamTile<Real, (ByProducts && Width > 0) ? Width + 1 : Width, leaf_size, cooperative>;
    const Tile tile(points, packet.lane());
    QueryMask with_hits = 0;
    // Unless the tile is in registers, as many queries share its loads as have room for their sums.
    constexpr int group = !ByProducts || Tile::held ? 1 : (sizeof(Values) == 64 ? 16 : 8) / Tile::packs;
    if constexpr (group > 1) {
      for (int left = Kokkos::Experimental::popcount_builtin(active); left >= group; left -= group) {
        int queries[group];
        for (int& q : queries) {
          q = Kokkos::Experimental::countr_zero_builtin(active);
          active &= active - 1;
        }
        mark_group<ByProducts, group>(packet, tile, queries, with_hits);
      }
    }
    for_each_bit(active, [&](int q) { mark_group<ByProducts, 1>(packet, tile, &q, with_hits); });
    return with_hits;
  }
};

}  // namespace miniclust::detail
