#pragma once

// A walk of the tree in which each lane is one of the tree's own points, and boxes and points pass by one at
// a time. Lanes lie side by side in the tree, so they need nearly the same nodes. That suits few dimensions
// and fixed radii. A GPU's lanes are the threads of a warp, which take the same branches by themselves.

#include "core/neighbors/search_tree.hpp"
#include "core/portable/packs.hpp"

namespace miniclust {

/// The walk divides each leaf once more.
inline constexpr int part_bits = 4;
inline constexpr int part_size = 1 << part_bits;
inline constexpr int parts_per_leaf = leaf_size / part_size;
/// The level of the parts, below that of the leaves.
inline constexpr int part_level = -1;

/// A node of this level has 2^bits points.
KOKKOS_FORCEINLINE_FUNCTION constexpr int node_bits(int level) {
  return level == part_level ? part_bits : part_bits + 2 + level * fan_out_bits;
}
static_assert(1 << node_bits(0) == leaf_size);

/// (leaves, 2 x width x parts_per_leaf) The parts' low corners, then their high ones.
template <class Real>
Matrix<Real> fit_part_boxes(const ExecSpace& exec, const SearchTree<Real>& tree);

/// One index for each Pack of the tree's points. Their work differs, so blocks are small.
using LanePolicy = Kokkos::RangePolicy<ExecSpace, Kokkos::IndexType<std::int64_t>,
                                       Kokkos::Schedule<Kokkos::Dynamic>, Kokkos::LaunchBounds<128>>;

/// `Width` is the tree's width, or 0 where it is known only at run time. A Visitor has:
/// - `bool considers(level, node)`, which is asked first;
/// - `bool opens(level, node, distances)`, given each lane's squared distance to the node's box;
/// - `void meet(point, distances)`, for each point of an opened part. Places past the tree's end lie
/// infinitely far.
template <class Real, int Width>
class LaneWalk {
 public:
  using Values = Pack<Real>;

  /// The lanes are the points from `first`, which is a multiple of the pack width.
  KOKKOS_FORCEINLINE_FUNCTION LaneWalk(const SearchTree<Real>& tree, const Matrix<Real>& parts, LocalId first)
      : tree_(tree),
        parts_(parts),
        queries_(&tree.tiles(first / leaf_size, first % leaf_size)),
        home_(on_gpu ? first & -32 : first) {
    MINICLUST_UNROLL
    for (int j = 0; j < Width; ++j) held_[j] = load_pack(queries_ + j * leaf_size);
  }

  /// Children are taken in the order of their number XOR that of the lanes' own, so from there outward.
  template <int level = max_tree_levels - 1, class Visitor>
  KOKKOS_FORCEINLINE_FUNCTION void run(Visitor& visitor, int node = 0) const {
    constexpr int children = level == part_level ? parts_per_leaf : fan_out;
    const bool exists = level < tree_.levels;
    const Real* boxes = nullptr;
    int count = tree_.tiles.extent_int(0) * parts_per_leaf;
    if constexpr (level == part_level) {
      boxes = &parts_(node, 0);
    } else if (exists) {
      boxes = &tree_.boxes(tree_.first_node[level] + node, 0);
      count = tree_.children[level];
    }
    MINICLUST_NO_UNROLL
    for (int step = 0; step < (exists ? children : 1); ++step) {
      const int place = exists ? step ^ (home_ >> node_bits(level) & (children - 1)) : 0;
      const int child = node * children + place;
      if (exists && !(child < count && visitor.considers(level, child) &&
                      visitor.opens(level, child, box_distances<children>(boxes + place))))
        continue;
      if constexpr (level == part_level)
        scan(visitor, child);
      else
        run<level - 1>(visitor, child);
    }
  }

 private:
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int width() const { return Width > 0 ? Width : tree_.width; }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Values query(int j) const {
    if constexpr (Width > 0)
      return held_[j];
    else
      return load_pack(queries_ + j * leaf_size);
  }

  template <int stride>
  KOKKOS_FORCEINLINE_FUNCTION Values box_distances(const Real* low) const {
    const int dimensions = width();
    Values sum(Real{0});
    MINICLUST_UNROLL
    for (int j = 0; j < dimensions; ++j) {
      const Values x = query(j);
      const Values gap =
          x - lesser(greater(x, Values(low[j * stride])), Values(low[(dimensions + j) * stride]));
      sum = Kokkos::fma(gap, gap, sum);
    }
    return sum;
  }

  template <class Visitor>
  KOKKOS_FORCEINLINE_FUNCTION void scan(Visitor& visitor, int part) const {
    constexpr int group = 4;
    const int dimensions = width();
    const Real* points = &tree_.tiles(part / parts_per_leaf, part % parts_per_leaf * part_size);
    MINICLUST_NO_UNROLL
    for (int first = 0; first < part_size; first += group) {
      Values sums[group];
      for (Values& sum : sums) sum = Values(Real{0});
      MINICLUST_UNROLL
      for (int j = 0; j < dimensions; ++j) {
        const auto coordinates = read_values<group>(points + j * leaf_size + first);
        MINICLUST_UNROLL
        for (int i = 0; i < group; ++i) {
          const Values gap = query(j) - Values(coordinates[i]);
          sums[i] = Kokkos::fma(gap, gap, sums[i]);
        }
      }
      MINICLUST_UNROLL
      for (int i = 0; i < group; ++i) visitor.meet(part * part_size + first + i, sums[i]);
    }
  }

  const SearchTree<Real>& tree_;
  const Matrix<Real>& parts_;
  const Real* queries_;
  LocalId home_;
  Values held_[Width > 0 ? Width : 1];
};

}  // namespace miniclust
