#pragma once

#include "core/numerics/scaling.hpp"
#include "core/parallel/context.hpp"
#include "core/sparse_grid/model.hpp"

namespace miniclust {

/// The hats vanish on the cube's faces, so the data go into [0.1, 0.9], as in the paper.
inline constexpr double cube_margin = 0.1;

/// Bounds that leave out far outliers: while all but 1% of a column (or all but one row) lies in an
/// eighth of its range, the rest is left out.
template <class Real>
Bounds find_bulk_bounds(const Context& context, const Matrix<const Real>& points);

struct CubeFit {
  Scaling scaling;
  std::vector<int> varying;  ///< The columns that are not constant.
};

/// `automatic` scales each column's bulk on its own. `none` refuses points outside the cube.
/// Of `conditioned` points the observer has heard already.
template <class Real>
CubeFit fit_unit_cube(const Context& context, const Matrix<const Real>& points, ScalingMode mode,
                      bool conditioned);

/// The axes along which to estimate the density of `scaled` points: at most `most` of them, and with
/// `drop_minor`, none with under 1% of the greatest variance. If that leaves as many as there are
/// `varying` columns, these are the axes. Otherwise the principal ones are, each scaled like a column.
template <class Real>
Axes choose_axes(const Context& context, const Matrix<const Real>& scaled, const std::vector<int>& varying,
                 int most, bool drop_minor);

/// The grid's coordinates of `scaled` points; with empty axes, `scaled` itself.
template <class Real>
Matrix<const Real> project(const ExecSpace& exec, const Matrix<const Real>& scaled, const Axes& axes);

}  // namespace miniclust
