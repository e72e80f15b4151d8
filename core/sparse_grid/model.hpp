#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/portable/types.hpp"

namespace miniclust {

/// A subspace's level in each dimension, counted from 0, one character each. With depth l there
/// are 2^l hats in that dimension, on cells that do not overlap.
using Depths = std::string;

/// One hat in the paper's numbering, for each dimension: a level from 1 and an odd index.
struct GridPoint {
  std::vector<std::int32_t> level;
  std::vector<std::int32_t> index;
};

/// A set of subspaces that holds, with each, all coarser ones. Points are numbered subspace by
/// subspace, in the order of adding, and within one by cell, dimension 0 running fastest.
class Grid {
 public:
  static constexpr int none = -1;

  /// The regular grid of `level`, whose depths sum to at most level - 1.
  Grid(int dimensions, int level);

  /// Adds a subspace and any coarser ones that are missing, and returns its number.
  /// Earlier points keep their numbers.
  int add(const Depths& depths);
  /// Adds the point's subspace, and returns the point's number.
  std::int64_t add(const GridPoint& point);
  /// A subspace's or a point's number, or `none`.
  [[nodiscard]] int find(const Depths& depths) const;
  [[nodiscard]] std::int64_t find(const GridPoint& point) const;

  [[nodiscard]] int dimensions() const { return dimensions_; }
  [[nodiscard]] int subspaces() const { return static_cast<int>(depths_.size()); }
  [[nodiscard]] std::int64_t points() const { return first_.back(); }
  [[nodiscard]] int max_depth() const { return max_depth_; }

  [[nodiscard]] const Depths& depths(int subspace) const { return depths_[subspace]; }
  [[nodiscard]] std::int64_t first(int subspace) const { return first_[subspace]; }
  [[nodiscard]] std::int64_t size(int subspace) const { return first_[subspace + 1] - first_[subspace]; }
  [[nodiscard]] std::int64_t largest_size() const;
  /// The subspace one level coarser or finer in a dimension, or `none`.
  [[nodiscard]] int coarser(int subspace, int dimension) const {
    return coarser_[place(subspace, dimension)];
  }
  [[nodiscard]] int finer(int subspace, int dimension) const { return finer_[place(subspace, dimension)]; }

  /// Writes `dimensions` levels and indices.
  void describe(int subspace, std::int64_t cell, std::int32_t* level, std::int32_t* index) const;
  [[nodiscard]] GridPoint point(std::int64_t number) const;

 private:
  [[nodiscard]] std::size_t place(int subspace, int dimension) const {
    return static_cast<std::size_t>(subspace) * dimensions_ + dimension;
  }

  int dimensions_;
  int max_depth_ = 0;
  std::vector<Depths> depths_;
  std::vector<std::int64_t> first_{0};
  std::vector<int> coarser_;
  std::vector<int> finer_;
  std::unordered_map<Depths, int> numbers_;
};

/// The map u -> matrix (u - 1/2) + center from the scaled columns to the grid's coordinates.
/// If it is empty, they are the same.
struct Axes {
  std::vector<double> matrix;  ///< (axes, columns)
  std::vector<double> center;  ///< (axes)
  bool lossy = false;          ///< Whether axes of some variance were left out.

  [[nodiscard]] int count(int columns) const {
    return center.empty() ? columns : static_cast<int>(center.size());
  }
};

/// The density estimate, the same on every rank.
struct SparseGridModel {
  /// Under `threshold: auto`, how the columns are conditioned for the neighbour graph. Otherwise it is empty,
  /// and the graph is in the unit cube.
  std::vector<ColumnMap> columns;
  Scaling scaling;  ///< From the input's units, after any compression of `columns`, to the unit cube.
  Axes axes;
  Grid grid{1, 1};
  std::vector<std::uint8_t> active;  ///< (grid points) Empty if all are.
  std::vector<double> alpha;         ///< (grid points) The surpluses; 0 where not active.
};

/// The model's N active points as the paper writes them: products of hats max(0, 1 - |2^l x - i|).
/// Dimensions past the grid's have level and index 1.
struct HatList {
  std::vector<std::int32_t> level;  ///< (N, dimensions)
  std::vector<std::int32_t> index;
  std::vector<double> alpha;
};
HatList list_hats(const SparseGridModel& model, int dimensions);

/// (N, dimensions) The hats' tips in the input's units.
std::vector<double> locate_hats(const SparseGridModel& model, const HatList& hats, int dimensions);

/// Sets the model's grid and surpluses from such a list. Its axes must be set.
void adopt_hats(SparseGridModel& model, const HatList& hats, int dimensions);

/// An edge of the heaviest spanning forest over the leaves.
struct Saddle {
  double height;
  std::int64_t key;  ///< Breaks ties.
  Label a;
  Label b;
};

/// How the components above a height merge as it falls: the paper's clustering for every threshold
/// at once. Nodes are the leaves and then one for each saddle, highest first. A leaf is a peak with
/// its slopes; peaks under the least cluster size have been absorbed. The same on every rank.
struct MergeTree {
  MergeTree() = default;
  MergeTree(Label leaf_count, std::vector<Saddle> forest);

  [[nodiscard]] int nodes() const { return static_cast<int>(parent.size()); }

  Label leaves = 0;
  std::vector<Saddle> saddles;
  std::vector<std::int32_t> parent;  ///< -1 at a root.
  std::vector<double> height;        ///< At which the node merges into its parent; 0 at a root or below 0.
  std::vector<double> mass;          ///< Of its vertices above that height, in points.
  /// The part of that mass that stands above the height: the sum of 1 - height / the vertex's height.
  std::vector<double> excess;
  std::vector<double> leaf_mass;  ///< (leaves) Of all a leaf's vertices.
};

}  // namespace miniclust
