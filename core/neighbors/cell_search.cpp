#include <algorithm>

#include "core/neighbors/cells.hpp"
#include "core/neighbors/tile_product.hpp"
#include "core/portable/select.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {
namespace {

/// A step of a route holds the queries' cell, a lower bound on the distance to another cell, and that cell.
constexpr unsigned cell_bits = 12;
constexpr std::uint64_t cell_mask = (1U << cell_bits) - 1;
static_assert(most_cells <= cell_mask);

/// This share of a gap is safe from the rounding of the centres' spacing, and of the distances that it is
/// compared with.
constexpr double gap_share = 0.995;

/// (cells x cells) For each cell of the queries, the known cells, nearest first.
template <class Real>
Vector<const std::uint64_t> plan_routes(const ExecSpace& exec, const Cells<Real>& known,
                                        const Cells<Real>& queries) {
  const std::int64_t total = known.first_tile.size() - 1;
  const auto own = queries.margins;
  const auto other = known.margins;
  const auto spacings = known.spacings;
  const auto steps = tabulate<std::uint64_t>(
      exec, "miniclust::cells::routes", total * total, KOKKOS_LAMBDA(std::int64_t pair) {
        const std::uint64_t from = pair / total;
        const std::uint64_t to = pair % total;
        std::uint64_t gap = 0;
        if (from != to) {
          const auto bound =
              static_cast<float>(Real(gap_share) * (own(from, to) + other(to, from)) / spacings(from, to));
          gap = bound > 0 ? Kokkos::bit_cast<std::uint32_t>(bound) : 0;
          // Among the cells that touch, those with nearer centres come first. Such bits are a gap of next to
          // nothing.
          if (gap == 0) gap = Kokkos::bit_cast<std::uint32_t>(static_cast<float>(spacings(from, to))) >> 16U;
        }
        return (from << 32U | gap) << cell_bits | to;
      });
  sort_by_key(exec, steps);
  return steps;
}

/// The lists of one tile of queries, of which each thread has its own.
template <class Real>
class TileLists {
 public:
  KOKKOS_FUNCTION TileLists(const Cells<Real>& known, const Vector<const GlobalId>& rows,
                            const Search<Real>& search, const LocalId* queries)
      : known_(known), rows_(rows), search_(search), queries_(queries) {}

  KOKKOS_FUNCTION void clear(int q) const {
    for (int j = 0; queries_[q] >= 0 && j < k(); ++j) {
      search_.neighbors(queries_[q], j) = no_neighbor;
      search_.distances(queries_[q], j) = infinity;
    }
  }

  /// Squared.
  [[nodiscard]] KOKKOS_FUNCTION Real radius(int q) const {
    if (queries_[q] < 0) return -infinity;
    const Real last = search_.distances(queries_[q], k() - 1);
    return search_.radii.size() > 0 ? Kokkos::min(last, search_.radii(queries_[q])) : last;
  }

  /// Whether any of a Pack of queries, from `first` on in their `tile`, reaches another `cell` from its
  /// `home`.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool reach(const Real* tile, int first, int home,
                                                       int cell) const {
    using Values = Pack<Real>;
    Values near(Real{0});
    Values far(Real{0});
    for (int j = 0; j < width(); ++j) {
      const Values x = load_pack(tile + j * leaf_size + first);
      const Values a = x - Values(known_.centers(home, j) - known_.origin(j));
      const Values b = x - Values(known_.centers(cell, j) - known_.origin(j));
      near = Kokkos::fma(a, a, near);
      far = Kokkos::fma(b, b, far);
    }
    const Values error =
        Values(product_error<Real>(width())) * (near + far - load_pack(tile + width() * leaf_size + first));
    const Values gap = ((far - near) * Values(Real{0.5}) - error + Values(known_.margins(cell, home))) *
                       Values(Real(gap_share) / known_.spacings(home, cell));
    Real radii[pack_width<Real>];
    for (int lane = 0; lane < pack_width<Real>; ++lane) radii[lane] = radius(first + lane);
    return lane_bits(!(Kokkos::abs(gap) * gap > load_pack(radii))) != 0;
  }

  /// Offers a Pack of queries, from `first` on, those points of a known `tile` that their products allow.
  KOKKOS_FORCEINLINE_FUNCTION void take(const TileProduct<Real>& product, int first, int tile) const {
    constexpr int lanes = pack_width<Real>;
    Real limits[lanes];
    std::uint64_t hits[lanes] = {};
    for (int lane = 0; lane < lanes; ++lane) limits[lane] = limit(first + lane);
    for (unsigned i = 0; i < leaf_size; ++i) {
      std::uint32_t passing =
          lane_bits(!(load_pack(product.row(static_cast<int>(i)) + first) < load_pack(limits)));
      if constexpr (lanes == 1)
        hits[0] |= std::uint64_t{passing} << i;
      else
        for (; passing != 0; passing &= passing - 1)
          hits[Kokkos::Experimental::countr_zero_builtin(passing)] |= std::uint64_t{1} << i;
    }
    for (int lane = 0; lane < lanes; ++lane) take_hits(product, first + lane, tile, hits[lane]);
  }

 private:
  static constexpr Real infinity = std::numeric_limits<Real>::infinity();

  [[nodiscard]] KOKKOS_FUNCTION int k() const { return search_.neighbors.extent_int(1); }
  [[nodiscard]] KOKKOS_FUNCTION int width() const { return known_.points.extent_int(1); }

  /// The least product of a point within the radius.
  [[nodiscard]] KOKKOS_FUNCTION Real limit(int q) const {
    return -radius(q) * (Real{0.5} + product_error<Real>(width())) -
           static_cast<Real>(width()) * std::numeric_limits<Real>::min();
  }

  KOKKOS_FORCEINLINE_FUNCTION void take_hits(const TileProduct<Real>& product, int q, int tile,
                                             std::uint64_t hits) const {
    const LocalId query = queries_[q];
    while (hits != 0 && query >= 0) {
      // The best hit comes first, so that few are measured only to be pushed out of the list.
      int best = Kokkos::Experimental::countr_zero_builtin(hits);
      for (std::uint64_t rest = hits & (hits - 1); rest != 0; rest &= rest - 1)
        if (const int i = Kokkos::Experimental::countr_zero_builtin(rest);
            product.row(i)[q] > product.row(best)[q])
          best = i;
      if (product.row(best)[q] < limit(q)) return;
      hits ^= std::uint64_t{1} << static_cast<unsigned>(best);
      const LocalId point = known_.members(std::int64_t{tile} * leaf_size + best);
      if (point < 0 || (search_.own_points && point == query)) continue;
      const Real distance = add_squared_distance<true>(Real{0}, width(), &search_.queries(query, 0), 1,
                                                       &known_.points(point, 0), 1);
      if (distance <= radius(q))
        insert_neighbor(&search_.distances(query, 0), &search_.neighbors(query, 0), k(), 1, distance, point,
                        [&](LocalId i) { return rows_.size() > 0 ? rows_(i) : i; });
    }
  }

  const Cells<Real>& known_;
  const Vector<const GlobalId>& rows_;
  const Search<Real>& search_;
  const LocalId* queries_;
};

}  // namespace

template <class Real>
std::int64_t search_cells(const ExecSpace& exec, const Cells<Real>& known, const Vector<const GlobalId>& rows,
                          const Cells<Real>& queries, const Search<Real>& search, Observer* observer) {
  const auto routes = plan_routes(exec, known, queries);
  const auto query_tiles = queries.tiles;
  const auto members = queries.members;
  const auto first_tile = queries.first_tile;
  const int total = first_tile.extent_int(0) - 1;
  const int tiles = query_tiles.extent_int(0);
  const auto distances = make_filled<std::int64_t>(exec, "miniclust::cells::counts", 1, 0);
  const int per_launch = on_gpu ? 1 << 15 : 256 * exec.concurrency();
  for (int start = 0; start < tiles; start += per_launch) {
    Kokkos::parallel_for(
        "miniclust::neighbors::cell_search",
        TileProduct<Real>::policy(exec, std::min(per_launch, tiles - start)),
        KOKKOS_LAMBDA(const Team& team) {
          const TeamThreads threads{team};
          const int tile = start + team.league_rank();
          const LocalId* own = &members(std::int64_t{tile} * leaf_size);
          const TileProduct<Real> product(team, known.points.extent_int(1));
          const TileLists<Real> lists(known, rows, search, own);
          for (int q = threads.rank(); q < leaf_size; q += threads.size()) lists.clear(q);
          const int home = find_interval(first_tile.data(), total, tile);
          const std::uint64_t* route = &routes(std::int64_t{total} * home);
          std::int64_t visited = 0;
          for (int step = 0; step < total; ++step) {
            Real radius = 0;
            for (int q = threads.rank(); q < leaf_size; q += threads.size())
              radius = Kokkos::max(radius, lists.radius(q));
            const Real gap = Kokkos::bit_cast<float>(static_cast<std::uint32_t>(route[step] >> cell_bits));
            if (gap * gap > threads.max(radius) + std::numeric_limits<float>::min()) break;
            const auto cell = static_cast<int>(route[step] & cell_mask);
            int reached = cell == home ? 1 : 0;
            product.for_own_columns([&](int first) {
              if (reached == 0 && lists.reach(&query_tiles(tile, 0), first, home, cell)) reached = 1;
            });
            if (threads.max(reached) == 0) continue;
            for (int other = known.first_tile(cell); other < known.first_tile(cell + 1); ++other, ++visited) {
              product.multiply(&known.tiles(other, 0), &query_tiles(tile, 0));
              product.for_own_columns([&](int first) { lists.take(product, first, other); });
            }
          }
          int count = 0;
          for (int q = threads.rank(); q < leaf_size; q += threads.size()) count += own[q] >= 0 ? 1 : 0;
          if (count > 0) Kokkos::atomic_add(&distances(0), visited * leaf_size * count);
        });
    if (observer == nullptr) continue;
    exec.fence("miniclust::neighbors::cell_search");
    observer->progress(std::min(1.0, 1.0 * (start + per_launch) / tiles));
  }
  return to_host(exec, distances)[0];
}

MINICLUST_INSTANTIATE(search_cells);

}  // namespace miniclust
