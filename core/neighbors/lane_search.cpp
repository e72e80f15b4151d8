// The neighbours of a tree's own points in two or three dimensions. A lane keeps its nearest candidates as
// keys: squared distances whose last bits name the point. One key enters the sorted list by minima and maxima
// alone. Afterwards the distances are taken again exactly, and two spare places prove that rounding lost no
// neighbour.

#include <limits>

#include "core/neighbors/lane_walk.hpp"
#include "core/neighbors/search.hpp"

namespace miniclust {
namespace {

/// A key's last bits are the number of a part, among those that have offered a candidate, and the place in
/// it.
constexpr int most_parts = 128;
constexpr unsigned name_mask = most_parts * part_size - 1;

template <class Real, int Slots>
struct Candidates {
  using Values = Pack<Real>;
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  static constexpr Real none = std::numeric_limits<Real>::max();

  Values keys[Slots];
  int* parts;  ///< (most_parts + 1)
  int named = 0;
  int last_part = -1;
  int boxes = 0;
  int scans = 0;

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool overflowed() const { return named > most_parts; }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool considers(int /*level*/, int /*node*/) const {
    return !overflowed();
  }
  KOKKOS_FORCEINLINE_FUNCTION bool opens(int level, int /*node*/, const Values& distances) {
    const bool needed = lane_bits(distances < keys[Slots - 1]) != 0;
    ++boxes;
    if (level == part_level && needed) ++scans;
    return needed;
  }

  KOKKOS_FORCEINLINE_FUNCTION void meet(LocalId point, const Values& distances) {
    const auto nearer = distances < keys[Slots - 1];
    if (lane_bits(nearer) == 0) return;
    if (point >> part_bits != last_part) parts[named++] = last_part = point >> part_bits;
    if (overflowed()) return;
    using Lanes = typename detail::NarrowPack<Bits, pack_width<Real>>::Type;
    const Bits name = (named - 1) * part_size + (point & (part_size - 1));
    const Values key = choose(
        nearer, Kokkos::bit_cast<Values>((Kokkos::bit_cast<Lanes>(distances) & ~Bits{name_mask}) | name),
        Values(+none));
    MINICLUST_UNROLL_LONG
    for (int slot = Slots - 1; slot > 0; --slot)
      keys[slot] = lesser(keys[slot], greater(keys[slot - 1], key));
    keys[0] = lesser(keys[0], key);
  }
};

/// Writes the list of the point `v`, whose `keys` lie a pack apart, or marks it as deferred.
template <int Slots, int Width, class Real>
KOKKOS_FORCEINLINE_FUNCTION void write_list(const SearchTree<Real>& tree, const Search<Real>& search,
                                            LocalId v, const Real* keys, const int* parts, bool overflowed) {
  using Bits = typename Candidates<Real, Slots>::Bits;
  constexpr Real none = Candidates<Real, Slots>::none;
  constexpr Real infinity = std::numeric_limits<Real>::infinity();
  Real query[Width];
  for (int j = 0; j < Width; ++j) query[j] = tree.tiles(v / leaf_size, j * leaf_size + v % leaf_size);
  Real distances[Slots];
  LocalId neighbors[Slots];
  int count = 0;
  for (int slot = 0; slot < Slots && keys[slot * pack_width<Real>] < none; ++slot) {
    const auto name =
        static_cast<unsigned>(Kokkos::bit_cast<Bits>(keys[slot * pack_width<Real>]) & name_mask);
    const unsigned point = parts[name / part_size] * part_size + name % part_size;
    if (static_cast<LocalId>(point) == v) continue;
    distances[count] = infinity;
    neighbors[count] = no_neighbor;
    insert_neighbor(distances, neighbors, ++count, 1,
                    add_squared_distance<true>(Real{0}, Width, query, 1,
                                               &tree.tiles(point / leaf_size, point % leaf_size), leaf_size),
                    static_cast<LocalId>(point), [&](LocalId i) { return tree.rows(i); });
  }
  const int k = search.neighbors.extent_int(1);
  const Real last = keys[(Slots - 1) * pack_width<Real>];
  const Real radius = count < k ? infinity : distances[k - 1];
  // No point that was left out is nearer than the last key, rounded down.
  if (overflowed ||
      (last < none && radius >= Kokkos::bit_cast<Real>(Kokkos::bit_cast<Bits>(last) & ~Bits{name_mask}))) {
    search.neighbors(v, 0) = deferred_mark;
    search.distances(v, 0) = radius;
    return;
  }
  for (int j = count; j < k; ++j) {
    distances[j] = infinity;
    neighbors[j] = no_neighbor;
  }
  copy_row(neighbors, k, &search.neighbors(v, 0));
  copy_row(distances, k, &search.distances(v, 0));
}

template <class Real, int Width, int Slots>
void search_lanes_at(const ExecSpace& exec, const SearchTree<Real>& tree, const Search<Real>& search,
                     const Vector<std::int64_t>& counts, Observer* observer) {
  constexpr int lanes = pack_width<Real>;
  constexpr std::int64_t per_launch = 1 << 24;
  const Matrix<Real> parts = fit_part_boxes(exec, tree);
  const std::int64_t packs = ceil_div<std::int64_t>(tree.size, lanes);
  for (std::int64_t start = 0; start < packs; start += per_launch / lanes) {
    const std::int64_t end = std::min(packs, start + per_launch / lanes);
    Kokkos::parallel_for(
        "miniclust::neighbors::lane_search", LanePolicy(exec, start, end, Kokkos::ChunkSize(64)),
        KOKKOS_LAMBDA(std::int64_t pack) {
          const auto first = static_cast<LocalId>(pack * lanes);
          int named_parts[most_parts + 1];
          Candidates<Real, Slots> found{{}, named_parts};
          MINICLUST_UNROLL_LONG
          for (int slot = 0; slot < Slots; ++slot) found.keys[slot] = Pack<Real>(+found.none);
          LaneWalk<Real, Width>(tree, parts, first).run(found);
          Real keys[Slots * lanes];
          MINICLUST_UNROLL_LONG
          for (int slot = 0; slot < Slots; ++slot) store_pack<Real>(found.keys[slot], keys + slot * lanes);
          for (int lane = 0; lane < lanes && first + lane < tree.size; ++lane)
            write_list<Slots, Width>(tree, search, first + lane, keys + lane, named_parts,
                                     found.overflowed());
          // One pack counts the work of several.
          constexpr int stands_for = 32;
          if (pack % stands_for != 0) return;
          const std::int64_t queries = Kokkos::min<std::int64_t>(stands_for * lanes, tree.size - first);
          Kokkos::atomic_add(&counts(1), queries * found.scans / parts_per_leaf);
          Kokkos::atomic_add(&counts(2), queries * found.boxes / fan_out);
        });
    exec.fence("miniclust::neighbors::lane_search");
    if (observer != nullptr) observer->progress(static_cast<double>(end) / static_cast<double>(packs));
  }
}

/// Beside the neighbours, a list holds the point itself and two spare candidates.
template <class Real, int Width>
void search_lanes_of(const ExecSpace& exec, const SearchTree<Real>& tree, const Search<Real>& search,
                     const Vector<std::int64_t>& counts, Observer* observer) {
  if (search.neighbors.extent(1) <= most_lane_neighbors / 2)
    search_lanes_at<Real, Width, most_lane_neighbors / 2 + 3>(exec, tree, search, counts, observer);
  else
    search_lanes_at<Real, Width, most_lane_neighbors + 3>(exec, tree, search, counts, observer);
}

}  // namespace

template <class Real>
Matrix<Real> fit_part_boxes(const ExecSpace& exec, const SearchTree<Real>& tree) {
  const int width = tree.width;
  const auto boxes =
      make_matrix<Real>(exec, "miniclust::tree::parts", tree.tiles.extent(0), 2 * width * parts_per_leaf);
  Kokkos::parallel_for(
      "miniclust::tree::parts", range(exec, boxes.size() / 2), KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t leaf = item / (width * parts_per_leaf);
        const auto place = static_cast<int>(item % (width * parts_per_leaf));
        const std::int64_t first = leaf * leaf_size + place % parts_per_leaf * part_size;
        const auto values = read_values<part_size>(&tree.tiles(leaf, place * part_size));
        Real low = values[0];
        Real high = low;
        MINICLUST_UNROLL
        for (int i = 1; i < part_size; ++i) {
          low = Kokkos::min(low, Real{values[i]});
          if (first + i < tree.size) high = Kokkos::max(high, Real{values[i]});
        }
        boxes(leaf, place) = low;
        boxes(leaf, width * parts_per_leaf + place) = high;
      });
  return boxes;
}

template <class Real>
void search_by_lanes(const ExecSpace& exec, const SearchTree<Real>& tree, const Search<Real>& search,
                     const Vector<std::int64_t>& counts, Observer* observer) {
  (tree.width == 2 ? search_lanes_of<Real, 2> : search_lanes_of<Real, 3>)(exec, tree, search, counts,
                                                                          observer);
}

MINICLUST_INSTANTIATE(fit_part_boxes);
MINICLUST_INSTANTIATE(search_by_lanes);

}  // namespace miniclust
