#pragma once

#include "core/portable/views.hpp"

namespace miniclust {

/// Points in a leaf of the k-d tree.
inline constexpr int leaf_size = 64;

/// Permutes `order`, a list of distinct rows of `points`, into the order of a k-d tree: each aligned
/// run of leaf_size * 2^h rows is split along the axis on which it varies most. Up to three dimensions it is
/// the order of a Hilbert curve instead, which takes one sort. The result varies with the
/// threads, unless it is `repeatable`, which leaves most of a CPU idle for the first splits.
template <class Real>
void sort_into_tree_order(const ExecSpace& exec, const Matrix<const Real>& points,
                          const Vector<LocalId>& order, bool repeatable = false);

/// The curve's order, for up to three columns. Returns false if its cells are too coarse for the points.
template <class Real>
bool sort_along_curve(const ExecSpace& exec, const Matrix<const Real>& points, const Vector<LocalId>& order);

/// Five levels of the k-d tree form one node, whose children's boxes are tested side by side.
inline constexpr int fan_out_bits = 5;
inline constexpr int fan_out = 1 << fan_out_bits;
inline constexpr int max_tree_levels = 5;

/// The widths for which the search is compiled. Points are padded with zeros to the next one;
/// wider points use a general loop.
inline constexpr int search_widths[] = {2, 3, 5, 8, 10, 13, 16, 24, 32};

/// From this width on, a tile has one more row, with each point's -|x|^2 / 2.
inline constexpr int least_width_with_norms = 8;

/// Points in tree order, laid out for the search. Unused places hold infinity.
template <class Real>
struct SearchTree {
  Matrix<Real> tiles;           ///< (leaves, width x leaf_size), and the norms
  Matrix<Real> boxes;           ///< (nodes, 2 x width x fan_out) The children's low corners, then high.
  Vector<const GlobalId> rows;  ///< (points) For breaking ties.
  LocalId size = 0;
  int width = 0;
  int levels = 0;                                    ///< The children of level 0 are leaves.
  Kokkos::Array<int, max_tree_levels> first_node{};  ///< Of each level, in `boxes`.
  Kokkos::Array<int, max_tree_levels> children{};    ///< In all nodes of each level.
};

/// A tree without boxes, which serves a search with spans.
template <class Real>
SearchTree<Real> build_leaves(const ExecSpace& exec, const Matrix<const Real>& points,
                              const Vector<const GlobalId>& rows);

template <class Real>
SearchTree<Real> build_search_tree(const ExecSpace& exec, const Matrix<const Real>& points,
                                   const Vector<const GlobalId>& rows);

/// Points grouped by their nearest centres, in tiles of one cell each. See cells.hpp.
template <class Real>
struct Cells {
  Matrix<const Real> points{};
  Vector<const Real> origin{};      ///< (d) Of the tiles' coordinates.
  Matrix<const Real> centers{};     ///< (cells, d) Empty if there is one cell.
  Vector<const int> first_tile{};   ///< (cells + 1)
  Vector<const LocalId> members{};  ///< (tiles x leaf_size) Rows of `points`, and -1 after a cell's last.
  Matrix<const Real> tiles{};       ///< As tile_product.hpp describes.
  /// (cells, cells) The least that half the squared distance of a cell's points grows by, from their own
  /// centre to another.
  Matrix<const Real> margins{};
  Matrix<const Real> spacings{};  ///< (cells, cells) The distances between the centres.
};

/// What a search for neighbours looks in. Points that are wider than every compiled width lie in `cells`, and
/// the tree then has only its boxes.
template <class Real>
struct SearchIndex : SearchTree<Real> {
  Cells<Real> cells{};
};

template <class Real>
SearchIndex<Real> build_search_index(const ExecSpace& exec, const Matrix<const Real>& points,
                                     const Vector<const GlobalId>& rows);

/// The tree's low corner and then its high corner, in `dimensions` coordinates each. Infinite if it is empty.
template <class Real>
std::vector<Real> bounding_box(const ExecSpace& exec, const SearchTree<Real>& tree, int dimensions);

/// The squared distance to a box whose corners' coordinates lie `stride` apart. Rounded as the
/// distances to points are, so it exceeds none of those inside.
template <class Real>
KOKKOS_INLINE_FUNCTION Real box_distance(const Real* point, int dimensions, const Real* low, const Real* high,
                                         int stride) {
  Real sum = 0;
  for (std::int64_t j = 0; j < dimensions; ++j) {
    const Real gap = point[j] - Kokkos::min(Kokkos::max(point[j], low[j * stride]), high[j * stride]);
    sum = Kokkos::fma(gap, gap, sum);
  }
  return sum;
}

}  // namespace miniclust
