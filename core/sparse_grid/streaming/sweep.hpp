#pragma once

// The loop nest that the paper's four algorithms share: each *own* item meets every *streamed* item,
// and each pair is folded over the dimensions. It is blocked like a matrix product, so it needs no
// compile-time dimension. A team takes a tile of own items and stages chunks of streamed ones in
// scratch memory; a thread keeps a block of pairs in registers, and loads a value once for a whole
// row or column of that block.
//
// A Rule says what happens to a pair. It has
//   Real, packs, own_fields, streamed_fields   its types and sizes,
//   meet<first>(so_far, own, streamed)         one dimension of a pack of pairs,
//   State, fold(), end_chunk(), store()        what becomes of the finished pairs.

#include <cstdint>
#include <string>

#include "core/portable/device.hpp"
#include "core/portable/packs.hpp"

namespace miniclust::streaming {

/// A team is `team_parts` groups of `team_lanes` threads. The groups share the own items and split
/// the streamed ones.
inline constexpr int team_lanes = on_gpu ? 32 : 1;
inline constexpr int team_parts = on_gpu ? 4 : 1;
/// Streamed items that a thread takes at a time.
inline constexpr int batch = on_gpu ? 8 : 4;

/// Packs of own items in a thread, for a Rule whose pairs need few or many registers.
template <class Real>
inline constexpr int many_packs = on_gpu                     ? 32 / sizeof(Real)
                                  : sizeof(Pack<Real>) == 64 ? 4
                                                             : 2;
template <class Real>
inline constexpr int few_packs = many_packs<Real> / 2;

/// Where a Rule's values stand. Own items are stored (tiles, d, own_fields, tile). Streamed ones are
/// stored in a record for each batch: (d, streamed_fields, batch), then a weight for each.
template <class Rule>
struct Layout {
  using Real = typename Rule::Real;
  static constexpr int tile = team_lanes * Rule::packs * pack_width<Real>;
  /// Own values that one instruction loads.
  static constexpr int group = on_gpu ? 16 / sizeof(Real) : pack_width<Real>;
  static constexpr int group_packs = group / pack_width<Real>;

  int dimensions = 0;

  [[nodiscard]] KOKKOS_FUNCTION int record_size() const {
    return (dimensions * Rule::streamed_fields + 1) * batch;
  }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t own(std::int64_t item, int j, int field = 0) const {
    return ((item / tile * dimensions + j) * Rule::own_fields + field) * tile + item % tile;
  }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t streamed(std::int64_t item, int j, int field = 0) const {
    return item / batch * record_size() + (j * Rule::streamed_fields + field) * batch + item % batch;
  }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t weight(std::int64_t item) const {
    return streamed(item, dimensions);
  }
  /// The place in its tile of the first item of a thread's pack.
  KOKKOS_FUNCTION static int place_of(int lane, int pack) {
    return (pack / group_packs * team_lanes + lane) * group + pack % group_packs * pack_width<Real>;
  }

  /// Batches in scratch memory at a time: about 12 KB, and one for each part unless that nears a
  /// GPU's 48 KB, as it does for the mat-vec in double precision from 53 dimensions.
  [[nodiscard]] KOKKOS_FUNCTION int chunk() const {
    const int bytes_per_round = static_cast<int>(sizeof(Real)) * record_size() * team_parts;
    if (bytes_per_round > 40960) return ceil_div(int{team_parts}, 2);
    return team_parts * Kokkos::max(1, 12288 / bytes_per_round);
  }

  /// Room for so many items, zeroed.
  [[nodiscard]] Vector<Real> make_own(const ExecSpace& exec, std::int64_t items) const {
    return make_filled<Real>(exec, "miniclust::streaming::own",
                             ceil_div(items, tile) * tile * dimensions * Rule::own_fields, 0);
  }
  [[nodiscard]] Vector<Real> make_streamed(const ExecSpace& exec, std::int64_t items,
                                           Real padding = 0) const {
    return make_filled<Real>(exec, "miniclust::streaming::streamed", ceil_div(items, batch) * record_size(),
                             padding);
  }
};

/// The streamed batches are cut into slices. Each part of each slice gives its own result for every
/// own item, which the Rule stores at (slice * team_parts + part) * tiles * tile + item.
template <class Rule>
struct Sweep {
  using Real = typename Rule::Real;
  using Places = Layout<Rule>;
  using Pairs = Pack<Real>[batch][Rule::packs];

  Rule rule;
  Places layout;
  const Real* own;
  std::int64_t tiles;
  const Real* streamed;
  const std::int64_t* slice_starts;  ///< (slices + 1) In batches.
  int slices;

  void launch(const ExecSpace& exec, const std::string& name) const {
    using Policy = Kokkos::TeamPolicy<ExecSpace, RegistersFor<team_lanes * team_parts, 4>>;
    const std::size_t bytes = sizeof(Real) * layout.chunk() * layout.record_size() + 16;
    Policy policy(exec, static_cast<int>(tiles * slices), team_lanes * team_parts);
    if (tiles > 0) Kokkos::parallel_for(name, policy.set_scratch_size(0, Kokkos::PerTeam(bytes)), *this);
  }

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const std::int64_t tile = team.league_rank() % tiles;
    const auto slice = static_cast<int>(team.league_rank() / tiles);
    const int lane = team.team_rank() % team_lanes;
    const int part = team.team_rank() / team_lanes;
    const int record_size = layout.record_size();
    const int most = layout.chunk();
    auto* staged =
        static_cast<Real*>(team.team_scratch(0).get_shmem_aligned(sizeof(Real) * most * record_size, 16));
    const Real* mine = own + layout.own(tile * Places::tile, 0) + Places::place_of(lane, 0);
    typename Rule::State state;
    const std::int64_t end = slice_starts[slice + 1];
    for (std::int64_t first = slice_starts[slice]; first < end; first += most) {
      const auto count = static_cast<int>(Kokkos::min<std::int64_t>(most, end - first));
      const Real* from = streamed + first * record_size;
      using Four = detail::AlignedValues<Real, 4>;
      for (int i = 4 * team.team_rank(); i < count * record_size; i += 4 * team_lanes * team_parts)
        *reinterpret_cast<Four*>(staged + i) = *reinterpret_cast<const Four*>(from + i);
      team.team_barrier();
      MINICLUST_NO_UNROLL
      for (int b = part; b < count; b += team_parts) {
        const Real* record = staged + b * record_size;
        const Real* axis = mine;
        Pairs pairs;
        meet<true>(axis, record, pairs);
        MINICLUST_NO_UNROLL
        for (int j = 1; j < layout.dimensions; ++j) meet<false>(axis, record, pairs);
        rule.fold(state, pairs, record, first + b);
      }
      rule.end_chunk(state);
      team.team_barrier();
    }
    const std::int64_t results = ((slice * team_parts + part) * tiles + tile) * Places::tile;
    MINICLUST_UNROLL
    for (int pack = 0; pack < Rule::packs; ++pack)
      rule.store(state, pack, results + Places::place_of(lane, pack));
  }

  /// One dimension of a block of pairs. Moves both pointers on to the next.
  template <bool first>
  KOKKOS_FORCEINLINE_FUNCTION static void meet(const Real*& axis, const Real*& record, Pairs& pairs) {
    Pack<Real> mine[Rule::packs][Rule::own_fields];
    MINICLUST_UNROLL
    for (int field = 0; field < Rule::own_fields; ++field) {
      MINICLUST_UNROLL
      for (int pack = 0; pack < Rule::packs; pack += Places::group_packs) {
        const auto group =
            Packs<Real, Places::group>::load(axis + field * Places::tile + Places::place_of(0, pack));
        MINICLUST_UNROLL
        for (int p = 0; p < Places::group_packs; ++p) mine[pack + p][field] = group.pack[p];
      }
    }
    const auto values = read_values<batch * Rule::streamed_fields>(record);
    MINICLUST_UNROLL
    for (int s = 0; s < batch; ++s) {
      Pack<Real> theirs[Rule::streamed_fields];
      MINICLUST_UNROLL
      for (int field = 0; field < Rule::streamed_fields; ++field)
        theirs[field] = Pack<Real>(values[field * batch + s]);
      MINICLUST_UNROLL
      for (int pack = 0; pack < Rule::packs; ++pack)
        Rule::template meet<first>(pairs[s][pack], mine[pack], theirs);
    }
    axis += Rule::own_fields * Places::tile;
    record += Rule::streamed_fields * batch;
  }
};

/// Own items that one launch takes, which bounds the memory for its results.
inline constexpr std::int64_t items_per_launch = on_gpu ? 1 << 20 : 1 << 14;

}  // namespace miniclust::streaming
