#include "core/neighbors/search_tree.hpp"

#include <algorithm>
#include <limits>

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

MINICLUST_INSTANTIATE(build_leaves);
MINICLUST_INSTANTIATE(build_search_tree);
MINICLUST_INSTANTIATE(bounding_box);

}  // namespace miniclust
