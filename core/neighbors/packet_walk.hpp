#pragma once

// The kernel of the exact search. One team walks the tree for a packet of 64 nearby queries, with a
// mask of the queries that need each node. Lanes hold a node's boxes or a leaf's points, and the
// queries that need them pass by one at a time. So a leaf is read once a packet, and yet a query is
// compared only with the leaves that it needs itself.

#include <limits>

#include "core/neighbors/leaf_filter.hpp"
#include "core/neighbors/search.hpp"
#include "core/portable/log_spacing.hpp"

namespace miniclust::detail {

/// `Width` is the tree's width, or 0 where it is known only at run time. A `cooperative` walk is written for
/// the many lanes of a GPU's team, though one can run it. The other is faster for a lone thread, and leaves
/// outliers to a second pass: a GPU hides the reads which that spares, and loses more at the end of one more
/// launch.
template <class Real, int Width, bool cooperative>
class PacketWalk {
 public:
  /// Coordinates from one query to the next in scratch memory, which lets a GPU load 16 bytes at a time.
  static constexpr int query_stride = ceil_div(Width, 4) * 4;

  static std::size_t state_bytes() { return sizeof(State) + alignof(State); }
  /// The lists are (k + 1, packet_size); the last row serves only the seeding.
  static std::size_t list_bytes(int k) {
    return (k + 1) * (sizeof(Real) + sizeof(LocalId)) * packet_size + 64;
  }

  /// `outliers` is empty in the first pass, and lists the queries of the second.
  KOKKOS_FORCEINLINE_FUNCTION PacketWalk(const Team& team, const SearchTree<Real>& tree,
                                         const Search<Real>& search, const Vector<const LocalId>& outliers,
                                         std::int64_t packet, int list_level)
      : team_(team),
        tree_(tree),
        search_(search),
        outliers_(outliers),
        lane_(search_lanes == 1 ? 0 : team.team_rank()),
        k_(search.neighbors.extent_int(1)),
        first_(packet * search.packet_queries),
        count_(static_cast<int>(Kokkos::min<std::int64_t>(
            search.packet_queries,
            (outliers.size() > 0 ? outliers.size() : search.queries.extent(0)) - first_))),
        state_(*static_cast<State*>(team.team_scratch(0).get_shmem_aligned(sizeof(State), alignof(State)))),
        distances_(static_cast<Real*>(
            team.team_scratch(list_level)
                .get_shmem_aligned((k_ + 1) * (sizeof(Real) + sizeof(LocalId)) * packet_size, 64))),
        neighbors_(reinterpret_cast<LocalId*>(distances_ + (k_ + 1) * packet_size)) {}

  /// Searches, starting with the leaf `home`, and writes the packet's results.
  KOKKOS_FORCEINLINE_FUNCTION void run(int home) {
    load_queries();
    QueryMask active = ~QueryMask{0} >> (packet_size - count_);
    const bool seeded = search_.own_points && !second_pass() && search_.radii.size() == 0 && k_ < count_;
    if (seeded) seed_radii(home);
    if constexpr (has_norms) choose_filter();
    clear_lists();
    if (!cooperative && seeded && search_.spans.size() == 0) active &= ~defer_outliers();
    walk(home, active);
    for (int item = lane_; item < count_ * k_; item += search_lanes) {
      const int place = item % k_ * packet_size + item / k_;
      search_.neighbors(row(item / k_), item % k_) = neighbors_[place];
      search_.distances(row(item / k_), item % k_) = distances_[place];
    }
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int width() const { return Width > 0 ? Width : tree_.width; }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int lane() const { return lane_; }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION const Real* query(int q) const {
    if constexpr (Width == 0)
      return &search_.queries(row(q), 0);
    else
      return static_cast<const Real*>(__builtin_assume_aligned(&state_.queries[q * query_stride], 16));
  }

  std::int64_t leaf_visits = 0;
  std::int64_t query_leaf_pairs = 0;
  std::int64_t query_node_pairs = 0;

 private:
  using Values = Pack<Real>;
  static constexpr Real infinity = std::numeric_limits<Real>::infinity();
  static constexpr int span = team_span<Real>;
  using Filter = LeafFilter<Real, Width, cooperative>;
  static constexpr bool has_norms = Filter::has_norms;

  struct alignas(64) State {
    Real queries[packet_size * query_stride + 4];
    Filter filter;
    QueryMask needs[max_tree_levels][fan_out];
  };

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool second_pass() const { return outliers_.size() > 0; }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION std::int64_t row(int q) const {
    return second_pass() ? outliers_(first_ + q) : first_ + q;
  }

  KOKKOS_FORCEINLINE_FUNCTION void synchronize() const {
    if constexpr (search_lanes > 1) team_.team_barrier();
  }

  KOKKOS_FORCEINLINE_FUNCTION void load_queries() {
    for (int q = lane_; q < count_; q += search_lanes) {
      for (int j = 0; j < Width; ++j)
        state_.queries[q * query_stride + j] =
            j < search_.queries.extent_int(1) ? search_.queries(row(q), j) : 0;
      state_.filter.radii[q] = search_.radii.size() > 0 ? search_.radii(first_ + q) : infinity;
      if (second_pass()) state_.filter.radii[q] = search_.distances(row(q), 0);
      for (MaskWord& word : state_.filter.hits[q]) word = 0;
    }
    synchronize();
  }

  KOKKOS_FORCEINLINE_FUNCTION void clear_lists() {
    for (int place = lane_; place < (k_ + 1) * packet_size; place += search_lanes) {
      distances_[place] = infinity;
      neighbors_[place] = no_neighbor;
    }
    synchronize();
  }

  /// The packet is filtered by dot products if they serve all its queries.
  KOKKOS_FORCEINLINE_FUNCTION void choose_filter() {
    int imprecise = 0;
    for (int q = lane_; q < count_; q += search_lanes)
      if (!state_.filter.prepare_product(q, query(q), width())) imprecise = 1;
    synchronize();
    team_.team_reduce(Kokkos::Max<int>(imprecise));
    by_products_ = imprecise == 0;
  }

  /// The queries are the home leaf, so each one's k-th neighbour in it bounds its radius. A network
  /// of minima finds that without branches, and spares most insertions.
  KOKKOS_FORCEINLINE_FUNCTION void seed_radii(int home) {
    clear_lists();
    using Tile = TeamTile<Real, Width, leaf_size, cooperative>;
    const Tile tile(&tree_.tiles(home, 0), lane_);
    Real* lists = distances_ + lane_ * pack_width<Real>;
    for (int q = 0; q < count_; ++q) {
      Values distances[1][Tile::packs];
      Filter::template measure<false>(*this, tile, &q, distances);
      Values* carried = distances[0];
      for (int slot = 0; slot <= k_; ++slot) {
        MINICLUST_UNROLL
        for (int p = 0; p < Tile::packs; ++p) {
          Real* place = lists + slot * packet_size + p * span;
          const Values held = load_pack(place);
          store_pack(lesser(held, carried[p]), place);
          carried[p] = greater(held, carried[p]);
        }
      }
    }
    for (int q = lane_; q < count_; q += search_lanes)
      state_.filter.radii[q] = distances_[k_ * packet_size + q];
    synchronize();
  }

  /// A query with three times the packet's typical squared radius would have many leaves read for itself
  /// alone. It waits for a second pass, in a packet of its like.
  KOKKOS_FORCEINLINE_FUNCTION QueryMask defer_outliers() {
    int sum = 0;
    for (int q = lane_; q < count_; q += search_lanes)
      sum += static_cast<int>(log_spacing(state_.filter.radii[q]));
    team_.team_reduce(Kokkos::Sum<int>(sum));
    QueryMask outliers = 0;
    for (int q = lane_; q < count_; q += search_lanes) {
      if (log_spacing(state_.filter.radii[q]) - sum / count_ <= log_spacing(3.0) - log_spacing(1.0)) continue;
      outliers |= QueryMask{1} << q;
      neighbors_[q] = deferred_mark;
      distances_[q] = state_.filter.radii[q];
    }
    team_.team_reduce(Kokkos::BOr<QueryMask>(outliers));
    return outliers;
  }

  /// Finds which of the `active` queries need each child of a node.
  KOKKOS_FORCEINLINE_FUNCTION void test_children(int level, int node, QueryMask active) {
    using Corners = TeamTile<Real, Width, fan_out, cooperative>;
    const Real* box = &tree_.boxes(tree_.first_node[level] + node, 0);
    const Corners low(box, lane_);
    const Corners high(box + width() * fan_out, lane_);
    constexpr int mine = fan_out / search_lanes;
    QueryMask needs[mine] = {};
    for_each_bit(active, [&](int q) {
      const Real* coordinates = query(q);
      const int dimensions = width();
      Values sums[Corners::packs];
      for (Values& sum : sums) sum = Values(Real{0});
      MINICLUST_UNROLL
      for (int j = 0; j < dimensions; ++j) {
        const Values x(coordinates[j]);
        MINICLUST_UNROLL
        for (int p = 0; p < Corners::packs; ++p) {
          const Values gap = x - lesser(greater(x, low(j, p)), high(j, p));
          sums[p] = Kokkos::fma(gap, gap, sums[p]);
        }
      }
      std::uint64_t within = 0;
      MINICLUST_UNROLL
      for (int p = 0; p < Corners::packs; ++p)
        within |= lane_bits(sums[p] <= Values(search_.slack * state_.filter.radii[q]))
                  << (p * pack_width<Real>);
      for (std::uint64_t child = 0; child < mine; ++child) needs[child] |= (within >> child & 1U) << q;
    });
    synchronize();
    for (int child = 0; child < mine; ++child) {
      const bool exists = node * fan_out + lane_ + child < tree_.children[level];
      state_.needs[level][lane_ + child] = exists ? needs[child] : 0;
    }
    synchronize();
    query_node_pairs += Kokkos::Experimental::popcount_builtin(active);
  }

  KOKKOS_FORCEINLINE_FUNCTION void visit_leaf(int leaf, QueryMask active) {
    const Real* points = &tree_.tiles(leaf, 0);
    const QueryMask with_hits = has_norms && by_products_
                                    ? state_.filter.template mark_hits<has_norms>(*this, points, active)
                                    : state_.filter.template mark_hits<false>(*this, points, active);
    synchronize();
    // Now lanes are queries. A lone thread saw every hit and need not look at the others.
    if constexpr (cooperative) {
      for (int q = lane_; q < count_; q += search_lanes) take_hits(q, leaf, points);
    } else {
      for_each_bit(with_hits, [&](int q) { take_hits(q, leaf, points); });
    }
    synchronize();
    ++leaf_visits;
    query_leaf_pairs += Kokkos::Experimental::popcount_builtin(active);
  }

  KOKKOS_FORCEINLINE_FUNCTION void take_hits(int q, int leaf, const Real* points) {
    std::uint64_t hits = 0;
    for (int word = 0; word < mask_words; ++word)
      hits |= std::uint64_t{state_.filter.hits[q][word]} << (word * mask_word_bits);
    if (hits == 0) return;
    for (MaskWord& word : state_.filter.hits[q]) word = 0;
    const Real* coordinates = query(q);
    const int dimensions = width();
    const std::int64_t self = search_.own_points ? row(q) : -1;
    for (; hits != 0; hits &= hits - 1) {
      const int place = Kokkos::Experimental::countr_zero_builtin(hits);
      const LocalId point = leaf * leaf_size + place;
      if (point >= tree_.size || point == self) continue;
      const Real distance =
          add_squared_distance<true>(Real{0}, dimensions, coordinates, 1, points + place, leaf_size);
      insert_neighbor(distances_ + q, neighbors_ + q, k_, packet_size, distance, point,
                      [&](LocalId i) { return tree_.rows(i); });
    }
    state_.filter.radii[q] = lesser(state_.filter.radii[q], distances_[(k_ - 1) * packet_size + q]);
    if (has_norms && by_products_) state_.filter.set_threshold(q, width());
  }

  /// Depth first. Children are taken in the order of their number XOR that of home's ancestor,
  /// which starts at home and moves outward through the k-d tree.
  KOKKOS_FORCEINLINE_FUNCTION void walk(int home, QueryMask active) {
    const bool spanned = search_.spans.size() > 0;
    int level = spanned ? 0 : tree_.levels;
    int node = spanned ? search_.spans(home, 0) : 0;
    std::uint64_t steps = 0;  // The children taken so far, a byte for each open node.
    while (true) {
      if (level == 0) {
        visit_leaf(node, active);
        if (spanned) {
          if (++node == search_.spans(home, 1)) return;
          continue;
        }
        node >>= fan_out_bits;
      } else {
        test_children(--level, node, active);
        steps <<= 8U;
      }
      for (active = 0; active == 0;) {
        while ((steps & 0xffU) == fan_out) {
          if (++level == tree_.levels) return;
          steps >>= 8U;
          node >>= fan_out_bits;
        }
        const int child = static_cast<int>((steps++ ^ home >> (level * fan_out_bits)) % fan_out);
        active = state_.needs[level][child];
        if (active != 0) node = node * fan_out + child;
      }
    }
  }

  const Team& team_;
  const SearchTree<Real>& tree_;
  const Search<Real>& search_;
  const Vector<const LocalId>& outliers_;
  const int lane_;
  const int k_;
  const std::int64_t first_;
  const int count_;
  State& state_;
  Real* const distances_;
  LocalId* const neighbors_;
  bool by_products_ = false;
};

}  // namespace miniclust::detail
