#pragma once

#include <vector>

#include "core/parallel/context.hpp"

namespace miniclust {

/// The units in which distances are computed. They give the data a width near 2^20, far from overflow
/// and underflow. Unless the deck asks for scaling, the map is exact.
struct Frame {
  Scaling map;
  double unit = 1;  ///< The length, in the frame, of one unit of the scaled input.
};

/// Throws InputError if there are no points, or if a value is not finite.
template <class Real>
Frame fit_frame(const Context& context, const Matrix<const Real>& points, ScalingMode mode);

/// The rows to which centres are fitted, in the input's units.
template <class Real>
struct FittedRows {
  Matrix<const Real> points;
  Vector<const Real> weights;
};

/// Under the `automatic` mode, and unless the caller has weights, strays get the weight 0. With `spread`,
/// rounded values are also moved within their steps, or each lattice point would pass for a perfect cluster.
template <class Real>
FittedRows<Real> condition_for_fit(const Context& context, const Matrix<const Real>& points,
                                   const Vector<const Real>& weights, ScalingMode mode, bool spread);

/// Row-major rows, to and from the frame.
std::vector<double> into_frame(const Scaling& map, std::vector<double> rows);
std::vector<double> out_of_frame(const Scaling& map, std::vector<double> rows);

/// A rank's points, in the frame, laid out for vector loads: blocks of `block` points, and within a
/// block one column after another. The last block is filled up with points of weight 0.
///
/// Places from `first_own` hold the rank's own rows. Sums over all ranks take the places from `first_summed`,
/// which begins a block, up to `end`.
template <class Real>
struct PointBlocks {
  static constexpr int block = on_gpu ? 1024 : 256;
  /// Every span is a multiple of this.
  static constexpr int least_span = on_gpu ? 512 : block;

  Vector<Real> values;
  Vector<Real> weights;  ///< A block of ones, then the blocks from `first_weighted` on.
  std::int64_t first_weighted = 0;
  std::int64_t first_own = 0;
  std::int64_t count = 0;  ///< Of the rank's own rows.
  std::int64_t first_summed = 0;
  std::int64_t end = 0;
  GlobalId total = 0;     ///< The rows of all ranks.
  int span = least_span;  ///< The summed places are RowSpans of this length.
  int dimensions = 0;
  double weight_scale = 1;  ///< What the caller's weights were multiplied by.

  /// Column j of the same point lies j * block further on.
  [[nodiscard]] KOKKOS_FUNCTION const Real* values_at(std::int64_t point) const {
    return values.data() + point / block * block * dimensions + point % block;
  }
  [[nodiscard]] KOKKOS_FUNCTION const Real* weights_at(std::int64_t point) const {
    return weights.data() + (point < first_weighted * block ? 0 : point - (first_weighted - 1) * block);
  }
  [[nodiscard]] KOKKOS_FUNCTION const Real* ones() const { return weights.data(); }
};

/// Throws InputError unless `weights` is empty on every rank, or has a finite value >= 0 for each row and one
/// above 0 on some rank.
template <class Real>
PointBlocks<Real> make_point_blocks(const Context& context, const Matrix<const Real>& points,
                                    const Vector<const Real>& weights, const Scaling& map);

/// Blocks for labels and memberships alone, which need no other rank.
template <class Real>
PointBlocks<Real> make_local_point_blocks(const ExecSpace& exec, const Matrix<const Real>& points,
                                          const Scaling& map);

}  // namespace miniclust
