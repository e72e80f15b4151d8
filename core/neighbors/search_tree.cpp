#include "core/neighbors/search_tree.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/neighbors/cells.hpp"
#include "core/neighbors/limits.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {
namespace {

int padded_width(int dimensions) {
  const auto* fit = std::lower_bound(std::begin(search_widths), std::end(search_widths), dimensions);
  return fit == std::end(search_widths) ? dimensions : *fit;
}

template <class Real>
Matrix<Real> make_tiles(const ExecSpace& exec, const Matrix<const Real>& points, int width) {
  constexpr Real infinity = std::numeric_limits<Real>::infinity();
  const std::int64_t count = points.extent(0);
  const std::int64_t leaves = ceil_div(count, leaf_size);
  const auto tiles =
      make_matrix<Real>(exec, "miniclust::tree::tiles", leaves,
                        std::size_t{leaf_size} * (width < least_width_with_norms ? width : width + 1));
  Kokkos::parallel_for(
      "miniclust::tree::tiles", range(exec, leaves * leaf_size), KOKKOS_LAMBDA(std::int64_t i) {
        Real norm = 0;
        for (int j = 0; j < width; ++j) {
          const Real value = i < count && j < points.extent_int(1) ? points(i, j) : 0;
          tiles(i / leaf_size, j * leaf_size + i % leaf_size) = i < count ? value : infinity;
          norm = Kokkos::fma(value, value, norm);
        }
        if (width >= least_width_with_norms)
          tiles(i / leaf_size, width * leaf_size + i % leaf_size) = -norm / 2;
      });
  return tiles;
}

/// Fills the boxes of one level's children, from the tiles or from the level below.
template <class Real>
void fit_boxes(const ExecSpace& exec, const SearchTree<Real>& tree, int level) {
  constexpr Real infinity = std::numeric_limits<Real>::infinity();
  const std::int64_t places = std::int64_t{fan_out} * ceil_div(tree.children[level], fan_out);
  const int parts = level == 0 ? leaf_size : fan_out;
  const std::int64_t all_parts = level == 0 ? tree.size : tree.children[level - 1];
  Kokkos::parallel_for(
      "miniclust::tree::boxes", range(exec, places * tree.width), KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t child = item / tree.width;
        const int j = static_cast<int>(item % tree.width);
        Real low = infinity;
        Real high = infinity;
        if (child < tree.children[level]) {
          const Real* lows = level == 0 ? &tree.tiles(child, j * leaf_size)
                                        : &tree.boxes(tree.first_node[level - 1] + child, j * fan_out);
          const Real* highs = level == 0 ? lows : lows + tree.width * fan_out;
          high = -infinity;
          for (int part = 0; part < Kokkos::min<std::int64_t>(parts, all_parts - child * parts); ++part) {
            low = Kokkos::min(low, lows[part]);
            high = Kokkos::max(high, highs[part]);
          }
        }
        Real* box = &tree.boxes(tree.first_node[level] + child / fan_out, j * fan_out + child % fan_out);
        box[0] = low;
        box[tree.width * fan_out] = high;
      });
}

/// A node's split axis, and the map from that coordinate to [0, 1] over a sample of its points.
template <class Real>
struct Split {
  Real low;
  Real scale;
  int axis;
};

template <class Real>
void choose_splits(const ExecSpace& exec, const Matrix<const Real>& points,
                   const Vector<const LocalId>& order, std::int64_t block,
                   const Vector<Split<Real>>& splits) {
  const std::int64_t count = order.size();
  Kokkos::parallel_for(
      "miniclust::tree::choose_splits", range(exec, ceil_div(count, block)),
      KOKKOS_LAMBDA(std::int64_t node) {
        constexpr int samples = 32;
        const std::int64_t size = Kokkos::min(block, count - node * block);
        const Real* sample[samples];
        for (int s = 0; s < samples; ++s)
          sample[s] = &points(order(node * block + (2 * s + 1) * size / (2 * samples)), 0);
        Real widest = -1;
        Split<Real> split{0, 0, 0};
        for (int axis = 0; axis < points.extent_int(1); ++axis) {
          Real low = sample[0][axis];
          Real high = low;
          Real sum = 0;
          Real squares = 0;
          for (const Real* point : sample) {
            const Real offset = point[axis] - sample[0][axis];
            low = Kokkos::min(low, point[axis]);
            high = Kokkos::max(high, point[axis]);
            sum += offset;
            squares += offset * offset;
          }
          const Real spread = samples * squares - sum * sum;
          if (!(spread > widest)) continue;
          widest = spread;
          split = {low, high > low ? 1 / (high - low) : 0, axis};
        }
        splits(node) = split;
      });
}

/// A key is the node above the rounded coordinate. Rounding only lets boxes overlap by a hair.
template <class Real>
void make_keys(const ExecSpace& exec, const Matrix<const Real>& points, const Vector<const LocalId>& order,
               std::size_t block, const Vector<const Split<Real>>& splits,
               const Vector<std::uint32_t>& keys) {
  const std::int64_t count = order.size();
  const int block_bits = std::countr_zero(block);
  const int coordinate_bits = std::min(23, 32 - static_cast<int>(std::bit_width(count / block)));
  // A CPU thread loads a run of coordinates before it uses any, so that their cache misses overlap.
  constexpr int run = on_gpu ? 1 : leaf_size;
  Kokkos::parallel_for(
      "miniclust::tree::keys", range(exec, ceil_div(count, run)), KOKKOS_LAMBDA(std::int64_t thread) {
        const std::int64_t first = thread * run;
        const int size = static_cast<int>(Kokkos::min<std::int64_t>(+run, count - first));
        const auto node = static_cast<std::uint32_t>(first >> block_bits);
        const Split<Real> split = splits(node);
        const auto steps = static_cast<Real>((1U << coordinate_bits) - 1);
        Real coordinates[run];
        for (int i = 0; i < size; ++i) coordinates[i] = points(order(first + i), split.axis);
        for (int i = 0; i < size; ++i) {
          const Real place = (coordinates[i] - split.low) * split.scale * steps;
          keys(first + i) =
              node << coordinate_bits | static_cast<int>(Kokkos::min(steps, Kokkos::max(Real{0}, place)));
        }
      });
}

}  // namespace

template <class Real>
SearchTree<Real> build_leaves(const ExecSpace& exec, const Matrix<const Real>& points,
                              const Vector<const GlobalId>& rows) {
  SearchTree<Real> tree;
  tree.size = points.extent_int(0);
  tree.width = padded_width(points.extent_int(1));
  tree.rows = rows;
  tree.tiles = make_tiles(exec, points, tree.width);
  return tree;
}

template <class Real>
SearchTree<Real> build_search_tree(const ExecSpace& exec, const Matrix<const Real>& points,
                                   const Vector<const GlobalId>& rows) {
  SearchTree<Real> tree = build_leaves(exec, points, rows);
  int nodes = 0;
  int children = tree.tiles.extent_int(0);
  do {
    tree.first_node[tree.levels] = nodes;
    tree.children[tree.levels++] = children;
    children = ceil_div(children, fan_out);
    nodes += children;
  } while (children > 1);
  tree.boxes =
      make_matrix<Real>(exec, "miniclust::tree::boxes", nodes, std::size_t{2} * fan_out * tree.width);
  for (int level = 0; level < tree.levels; ++level) fit_boxes(exec, tree, level);
  return tree;
}

template <class Real>
SearchIndex<Real> build_search_index(const ExecSpace& exec, const Matrix<const Real>& points,
                                     const Vector<const GlobalId>& rows) {
  check_search_dimensions(points.extent_int(1));
  SearchIndex<Real> index{build_search_tree(exec, points, rows)};
  if (index.width > std::ranges::max(search_widths) && index.size > 0) {
    index.tiles = {};
    index.cells = build_cells(exec, points);
  }
  return index;
}

template <class Real>
std::vector<Real> bounding_box(const ExecSpace& exec, const SearchTree<Real>& tree, int dimensions) {
  std::vector<Real> box(std::size_t{2} * dimensions, std::numeric_limits<Real>::infinity());
  if (tree.size == 0) return box;
  const int top = tree.levels - 1;
  const std::size_t length = tree.boxes.extent(1);
  const auto root =
      to_host(exec, Vector<const Real>(tree.boxes.data() + tree.first_node[top] * length, length));
  for (int j = 0; j < dimensions; ++j) {
    const auto lows = root.begin() + j * fan_out;
    const auto highs = lows + tree.width * fan_out;
    box[j] = *std::min_element(lows, lows + tree.children[top]);
    box[dimensions + j] = *std::max_element(highs, highs + tree.children[top]);
  }
  return box;
}

template <class Real>
void sort_into_tree_order(const ExecSpace& exec, const Matrix<const Real>& points,
                          const Vector<LocalId>& order, bool repeatable) {
  const std::size_t count = order.size();
  if (count == 0 || (points.extent(1) <= 3 && sort_along_curve(exec, points, order))) return;
  const auto keys = make_vector<std::uint32_t>(exec, "miniclust::tree::keys", count);
  const auto splits =
      make_vector<Split<Real>>(exec, "miniclust::tree::splits", ceil_div(count, 2 * leaf_size));
  for (std::size_t block = std::bit_ceil(count); block > leaf_size; block /= 2) {
    choose_splits<Real>(exec, points, order, static_cast<std::int64_t>(block), splits);
    make_keys<Real>(exec, points, order, block, splits, keys);
    halve_blocks(exec, keys, order, static_cast<std::int64_t>(block), repeatable ? 1 : exec.concurrency());
  }
}

MINICLUST_INSTANTIATE(sort_into_tree_order);
MINICLUST_INSTANTIATE(build_leaves);
MINICLUST_INSTANTIATE(build_search_tree);
MINICLUST_INSTANTIATE(build_search_index);
MINICLUST_INSTANTIATE(bounding_box);

}  // namespace miniclust
