#include "core/neighbors/cells.hpp"

#include <algorithm>
#include <cmath>

#include "core/neighbors/tile_product.hpp"
#include "core/portable/atomics.hpp"
#include "core/portable/select.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {
namespace {

/// (points, 1) Each point's nearest centre, and the squared distance to it.
template <class Real>
using Homes = Search<Real>;

template <class Real>
Vector<const Real> mean_of(const ExecSpace& exec, const Matrix<const Real>& points) {
  return tabulate<Real>(
      exec, "miniclust::cells::origin", points.extent(1), KOKKOS_LAMBDA(std::int64_t j) {
        double sum = 0;
        for (int i = 0; i < points.extent_int(0); ++i) sum += points(i, j);
        return sum / points.extent_int(0);
      });
}

template <class Real>
Matrix<const Real> make_cell_tiles(const ExecSpace& exec, const Cells<Real>& cells) {
  const auto points = cells.points;
  const auto origin = cells.origin;
  const auto members = cells.members;
  const int width = points.extent_int(1);
  const auto tiles = make_matrix<Real>(exec, "miniclust::cells::tiles", members.size() / leaf_size,
                                       std::size_t{leaf_size} * (width + 1));
  Kokkos::parallel_for(
      "miniclust::cells::tiles", range(exec, members.size()), KOKKOS_LAMBDA(std::int64_t slot) {
        const LocalId point = members(slot);
        Real* column = &tiles(slot / leaf_size, slot % leaf_size);
        Real norm = 0;
        for (int j = 0; j < width; ++j) {
          const Real value = column[j * leaf_size] = point < 0 ? 0 : points(point, j) - origin(j);
          norm = Kokkos::fma(value, value, norm);
        }
        column[width * leaf_size] = norm * (product_error<Real>(width) - Real{0.5});
      });
  return tiles;
}

/// All points in one cell, in their order.
template <class Real>
Cells<Real> one_cell(const ExecSpace& exec, const Matrix<const Real>& points,
                     const Vector<const Real>& origin) {
  const std::int64_t count = points.extent(0);
  const auto tiles = static_cast<int>(ceil_div(count, leaf_size));
  Cells<Real> cells{.points = points, .origin = origin};
  cells.first_tile = to_device(exec, "miniclust::cells::first_tiles", std::vector{0, tiles});
  cells.members = tabulate<LocalId>(
      exec, "miniclust::cells::members", std::int64_t{tiles} * leaf_size,
      KOKKOS_LAMBDA(std::int64_t slot) { return slot < count ? slot : -1; });
  cells.tiles = make_cell_tiles(exec, cells);
  return cells;
}

template <class Real>
Homes<Real> find_homes_among(const ExecSpace& exec, const Cells<Real>& centers, const Cells<Real>& points) {
  Homes<Real> homes{.queries = points.points};
  homes.make_lists(exec, 1);
  search_cells<Real>(exec, centers, {}, points, homes);
  return homes;
}

/// Lists each cell's points from its centre outward, so that queries of like radii share a tile.
template <class Real>
void list_members(const ExecSpace& exec, const Homes<Real>& homes, int total, Cells<Real>& cells) {
  const auto nearest = homes.neighbors;
  const auto distances = homes.distances;
  const int count = nearest.extent_int(0);
  const auto keys = tabulate<std::uint64_t>(
      exec, "miniclust::cells::keys", count, KOKKOS_LAMBDA(std::int64_t i) {
        return static_cast<std::uint64_t>(nearest(i, 0)) << 32U |
               ordered_bits(static_cast<float>(distances(i, 0)));
      });
  const auto order = make_sequence<LocalId>(exec, "miniclust::cells::order", count);
  sort_by_key(exec, keys, order);
  const auto start_of = KOKKOS_LAMBDA(std::uint64_t cell) {
    return keys(0) >= cell << 32U ? 0 : find_interval(keys.data(), count, (cell << 32U) - 1) + 1;
  };
  const auto first_tile = tabulate<int>(
      exec, "miniclust::cells::first_tiles", total + 1,
      KOKKOS_LAMBDA(std::int64_t c) { return ceil_div(start_of(c + 1) - start_of(c), leaf_size); });
  const auto members = make_filled<LocalId>(exec, "miniclust::cells::members",
                                            std::size_t{leaf_size} * exclusive_sum(exec, first_tile), -1);
  Kokkos::parallel_for(
      "miniclust::cells::members", range(exec, count), KOKKOS_LAMBDA(std::int64_t i) {
        const std::uint64_t cell = keys(i) >> 32U;
        members(std::int64_t{first_tile(cell)} * leaf_size + i - start_of(cell)) = order(i);
      });
  cells.first_tile = first_tile;
  cells.members = members;
}

/// One step of Lloyd's iteration, which widens the margins far more than further ones do.
template <class Real>
void move_to_means(const ExecSpace& exec, const Cells<Real>& all, const Matrix<Real>& centers) {
  Cells<Real> cells;
  list_members(exec, find_homes_among(exec, one_cell<Real>(exec, centers, all.origin), all),
               centers.extent_int(0), cells);
  const auto points = all.points;
  const auto members = cells.members;
  const auto first_tile = cells.first_tile;
  constexpr int most_members = 1024;
  constexpr int run = on_gpu ? 1 : 16;
  const int runs = ceil_div(points.extent_int(1), run);
  Kokkos::parallel_for(
      "miniclust::cells::means", range(exec, centers.extent(0) * runs), KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t cell = item / runs;
        const auto first = static_cast<int>(item % runs) * run;
        const int columns = Kokkos::min(+run, points.extent_int(1) - first);
        const LocalId* own = members.data() + std::int64_t{first_tile(cell)} * leaf_size;
        const std::int64_t slots = std::int64_t{first_tile(cell + 1) - first_tile(cell)} * leaf_size;
        Real sums[run] = {};
        int count = 0;
        for (std::int64_t slot = 0; slot < slots && own[slot] >= 0;
             slot += ceil_div(slots, most_members), ++count)
          for (int j = 0; j < columns; ++j)
            sums[j] += points(own[slot], first + j) - centers(cell, first + j);
        for (int j = 0; j < columns && count > 0; ++j) centers(cell, first + j) += sums[j] / count;
      });
}

template <class Real>
Matrix<const Real> measure_margins(const ExecSpace& exec, const Cells<Real>& cells,
                                   const Cells<Real>& centers, const Matrix<const Real>& to_home) {
  const int total = centers.points.extent_int(0);
  const int width = centers.points.extent_int(1);
  const auto margins = make_matrix<Real>(exec, "miniclust::cells::margins", total, total);
  fill(exec, margins, std::numeric_limits<Real>::infinity());
  const auto center_tiles = centers.tiles;
  const auto tiles = cells.tiles;
  const auto members = cells.members;
  const auto first_tile = cells.first_tile;
  Kokkos::parallel_for(
      "miniclust::cells::margins", TileProduct<Real>::policy(exec, tiles.extent_int(0)),
      KOKKOS_LAMBDA(const Team& team) {
        const int tile = team.league_rank();
        const int home = find_interval(first_tile.data(), total, tile);
        const LocalId* own = &members(std::int64_t{tile} * leaf_size);
        const Real share = Real{0.5} + product_error<Real>(width);
        const TileProduct<Real> product(team, width);
        for (int first = 0; first < total; first += leaf_size) {
          product.multiply(&tiles(tile, 0), &center_tiles(first / leaf_size, 0));
          product.for_own_columns([&](int k) {
            Pack<Real> most(-std::numeric_limits<Real>::infinity());
            for (int i = 0; i < leaf_size && own[i] >= 0; ++i)
              most = greater(most, load_pack(product.row(i) + k) + Pack<Real>(share * to_home(own[i], 0)));
            Real lanes[pack_width<Real>];
            store_pack<Real>(most, lanes);
            for (int lane = 0; lane < pack_width<Real> && first + k + lane < total; ++lane)
              lower_atomically(margins(home, first + k + lane), -lanes[lane]);
          });
        }
      });
  return margins;
}

/// `all` has the points in one cell.
template <class Real>
Cells<Real> group_by_centers(const ExecSpace& exec, const Matrix<const Real>& center_points,
                             Cells<Real> all) {
  const Cells<Real> centers = one_cell(exec, center_points, all.origin);
  const Homes<Real> homes = find_homes_among(exec, centers, all);
  Cells<Real> cells{.points = all.points, .origin = all.origin, .centers = center_points};
  all = {};
  list_members(exec, homes, center_points.extent_int(0), cells);
  cells.tiles = make_cell_tiles(exec, cells);
  cells.margins = measure_margins<Real>(exec, cells, centers, homes.distances);
  return cells;
}

template <class Real>
Matrix<const Real> measure_spacings(const ExecSpace& exec, const Matrix<const Real>& centers) {
  const std::int64_t total = centers.extent(0);
  const auto spacings = make_matrix<Real>(exec, "miniclust::cells::spacings", total, total);
  Kokkos::parallel_for(
      "miniclust::cells::spacings", range(exec, total * total), KOKKOS_LAMBDA(std::int64_t pair) {
        const std::int64_t a = pair / total;
        const std::int64_t b = pair % total;
        if (a <= b)
          spacings(a, b) = spacings(b, a) =
              Kokkos::sqrt(squared_distance(centers.extent_int(1), &centers(a, 0), &centers(b, 0)));
      });
  return spacings;
}

}  // namespace

template <class Real>
Cells<Real> build_cells(const ExecSpace& exec, const Matrix<const Real>& points) {
  // A cell should fill two tiles, and the tables over all pairs of cells should stay small.
  constexpr std::int64_t least_cell = std::int64_t{2} * leaf_size;
  constexpr std::int64_t least_cells = 16;
  const std::int64_t count = points.extent(0);
  const std::int64_t wanted =
      std::min({count / least_cell, static_cast<std::int64_t>(2 * std::sqrt(count)), most_cells});
  const std::int64_t size = std::max(wanted, std::min(count, least_cells));
  const auto centers = gather(exec, "miniclust::cells::centers", points,
                              tabulate<LocalId>(
                                  exec, "miniclust::cells::seeds", size, KOKKOS_LAMBDA(std::int64_t s) {
                                    return (2 * s + 1) * count / (2 * size);
                                  }));
  Cells<Real> all = one_cell(exec, points, mean_of<Real>(exec, centers));
  if (wanted < size) return all;
  move_to_means(exec, all, centers);
  Cells<Real> cells = group_by_centers<Real>(exec, centers, std::exchange(all, {}));
  cells.spacings = measure_spacings(exec, cells.centers);
  return cells;
}

template <class Real>
Cells<Real> group_like(const ExecSpace& exec, const Cells<Real>& cells, const Matrix<const Real>& points) {
  if (cells.centers.size() == 0) return one_cell(exec, points, cells.origin);
  return group_by_centers(exec, cells.centers, one_cell(exec, points, cells.origin));
}

MINICLUST_INSTANTIATE(build_cells);
MINICLUST_INSTANTIATE(group_like);

}  // namespace miniclust
