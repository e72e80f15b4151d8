#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace miniclust {

/// A subspace's level in each dimension, counted from 0, one character each. With depth l there
/// are 2^l hats in that dimension, on cells that do not overlap.
using Depths = std::string;

/// One hat in the paper's numbering, for each dimension: a level from 1 and an odd index.
struct GridPoint {
  std::vector<std::int32_t> level;
  std::vector<std::int32_t> index;
};

/// A subspace may have 2^23 points, so that cell numbers are exact in single precision.
inline constexpr int max_subspace_bits = 23;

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

/// The sum of the depths: a subspace has 2^bits points.
int depth_bits(const Depths& depths);

/// The size of a regular grid, without building it.
double regular_grid_points(int dimensions, int level);
double regular_grid_subspaces(int dimensions, int level);

}  // namespace miniclust
