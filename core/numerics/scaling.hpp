#pragma once

#include <vector>

#include "core/parallel/context.hpp"
#include "core/portable/types.hpp"

namespace miniclust {

/// Each column's least and greatest value over all ranks.
struct Bounds {
  std::vector<double> low;
  std::vector<double> high;
};

/// Throws InputError, naming the first row, if a value is not finite.
template <class Real>
Bounds find_bounds(const Context& context, const Matrix<const Real>& points);

/// The same over the values that lie within `window`, of which each column must have one.
template <class Real>
Bounds find_bounds_within(const Context& context, const Matrix<const Real>& points, const Bounds& window);

/// Takes `bounds` to [low, high]: each column on its own (`per_axis`), or all by the widest column's
/// factor (`uniform`). Columns that do not fill the interval are centred. Other modes change nothing.
Scaling fit_scaling(const Bounds& bounds, ScalingMode mode, double low, double high);

/// A scaled copy, computed in double precision. Values stop at 1e17 (1e150 in double precision),
/// so that squared distances stay finite.
template <class Real>
Matrix<Real> apply_scaling(const ExecSpace& exec, const Matrix<const Real>& points, const Scaling& scaling);

}  // namespace miniclust
