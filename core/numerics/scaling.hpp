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

/// Those of this rank's finite points alone. Without points, each low lies above its high.
template <class Real>
Bounds find_local_bounds(const ExecSpace& exec, const Matrix<const Real>& points);

/// The points moved into the box of `periods`; if that is empty, `points` itself.
template <class Real>
Matrix<const Real> wrap_points(const ExecSpace& exec, const Matrix<const Real>& points,
                               const std::vector<double>& periods);

/// Takes `bounds` to [low, high]: each column on its own (`per_axis`), or all by the widest column's
/// factor (`uniform`). Columns that do not fill the interval are centred. Other modes change nothing.
Scaling fit_scaling(const Bounds& bounds, ScalingMode mode, double low, double high);

/// Coordinates stop at 1e17 (1e150 in double precision), so that squared distances stay finite.
template <class Real>
KOKKOS_INLINE_FUNCTION Real to_coordinate(double value) {
  constexpr double limit = sizeof(Real) == 4 ? 1e17 : 1e150;
  return static_cast<Real>(Kokkos::clamp(value, -limit, +limit));
}

/// The Euclidean length, without overflow or underflow.
template <class Real>
KOKKOS_INLINE_FUNCTION double row_length(const Real* row, int width) {
  double largest = 0;
  for (int j = 0; j < width; ++j) largest = Kokkos::max<double>(largest, Kokkos::abs(row[j]));
  double squares = 0;
  for (int j = 0; j < width && largest > 0; ++j) squares += (row[j] / largest) * (row[j] / largest);
  return largest * Kokkos::sqrt(squares);
}

/// Each row over its length. A row of zeros stays.
template <class Real>
Matrix<Real> normalize_rows(const ExecSpace& exec, const Matrix<const Real>& points);

/// A scaled copy, computed in double precision.
template <class Real>
Matrix<Real> apply_scaling(const ExecSpace& exec, const Matrix<const Real>& points, const Scaling& scaling);

}  // namespace miniclust
