#pragma once

#include "core/numerics/scaling.hpp"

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
template <class Real>
CubeFit fit_unit_cube(const Context& context, const Matrix<const Real>& points, ScalingMode mode);

}  // namespace miniclust
