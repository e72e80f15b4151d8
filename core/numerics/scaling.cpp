#include "core/numerics/scaling.hpp"

#include <algorithm>
#include <limits>

#include "core/portable/atomics.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/periodic.hpp"
#include "core/portable/select.hpp"

namespace miniclust {
namespace {

template <class Real>
void refuse_non_finite(const Context& context, const Matrix<const Real>& points) {
  constexpr GlobalId none = std::numeric_limits<GlobalId>::max();
  const GlobalId offset = context.comm.offsets(static_cast<GlobalId>(points.extent(0)))[context.comm.rank()];
  const GlobalId width = points.extent(1);
  const auto values = flat(points);
  GlobalId first = none;
  Kokkos::parallel_reduce(
      "miniclust::scaling::check_finite", range(context.exec, values.size()),
      KOKKOS_LAMBDA(std::int64_t i, GlobalId& least) {
        if (!Kokkos::isfinite(values(i))) least = Kokkos::min(least, offset * width + i);
      },
      Kokkos::Min<GlobalId>(first));
  first = context.comm.min(first);
  if (first != none)
    throw InputError(
        concat("row ", first / width, ", column ", first % width, " is not a finite number, but NaN or inf"));
}

/// Each column's least value within `window`, and then its greatest one, negated. Without a window it takes
/// all values, and a NaN counts as minus infinity.
template <class Real>
Vector<Real> find_extremes(const ExecSpace& exec, const Matrix<const Real>& points, const Bounds& window) {
  Vector<const double> limits;
  if (!window.low.empty()) {
    std::vector<double> both = window.low;
    both.insert(both.end(), window.high.begin(), window.high.end());
    limits = to_device(exec, "miniclust::scaling::window", both);
  }
  const std::int64_t count = points.extent(0);
  const int width = points.extent_int(1);
  const auto least =
      make_filled(exec, "miniclust::scaling::least", 2 * points.extent(1), std::numeric_limits<Real>::max());
  // A GPU thread takes every so many rows of a block, so that a warp reads neighbouring values.
  constexpr std::int64_t step = on_gpu ? 32 : 1;
  constexpr std::int64_t block = step * (on_gpu ? 64 : 256);
  Kokkos::parallel_for(
      "miniclust::scaling::bounds", range(exec, ceil_div(count, block) * step * width),
      KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t column = item % width;
        const std::int64_t begin = item / width / step * block;
        Real low = std::numeric_limits<Real>::max();
        Real high = -low;
        bool unordered = false;
        for (std::int64_t i = begin + item / width % step; i < Kokkos::min(begin + block, count); i += step) {
          const Real x = points(i, column);
          if (limits.size() > 0 && (x < limits(column) || x > limits(width + column))) continue;
          low = Kokkos::min(low, x);
          high = Kokkos::max(high, x);
          unordered |= Kokkos::isnan(x);
        }
        lower_atomically(least(column), unordered ? -std::numeric_limits<Real>::infinity() : low);
        lower_atomically(least(width + column), -high);
      });
  return least;
}

template <class Real>
Bounds to_bounds(const std::vector<Real>& extremes) {
  Bounds bounds;
  for (std::size_t j = 0; j < extremes.size() / 2; ++j) {
    bounds.low.push_back(extremes[j]);
    bounds.high.push_back(-extremes[extremes.size() / 2 + j]);
  }
  return bounds;
}

}  // namespace

template <class Real>
Bounds find_bounds(const Context& context, const Matrix<const Real>& points) {
  const auto extremes = all_reduce_to_host(context, find_extremes(context.exec, points, {}), Combine::min);
  if (!std::ranges::all_of(extremes, [](Real x) { return std::isfinite(x); }))
    refuse_non_finite(context, points);
  return to_bounds(extremes);
}

template <class Real>
Bounds find_bounds_within(const Context& context, const Matrix<const Real>& points, const Bounds& window) {
  return to_bounds(all_reduce_to_host(context, find_extremes(context.exec, points, window), Combine::min));
}

template <class Real>
Bounds find_local_bounds(const ExecSpace& exec, const Matrix<const Real>& points) {
  return to_bounds(to_host(exec, find_extremes(exec, points, {})));
}

template <class Real>
Matrix<const Real> wrap_points(const ExecSpace& exec, const Matrix<const Real>& points,
                               const std::vector<double>& periods) {
  if (periods.empty()) return points;
  const auto period = to_device(exec, "miniclust::scaling::periods", periods);
  const auto wrapped = make_like(exec, "miniclust::scaling::wrapped", points, points.extent(0));
  Kokkos::parallel_for(
      "miniclust::scaling::wrap", range(exec, points.extent(0)), KOKKOS_LAMBDA(std::int64_t i) {
        for (int j = 0; j < points.extent_int(1); ++j)
          wrapped(i, j) = static_cast<Real>(wrap_position<double>(points(i, j), period(j)));
      });
  return wrapped;
}

Scaling fit_scaling(const Bounds& bounds, ScalingMode mode, double low, double high) {
  const std::size_t width = bounds.low.size();
  Scaling scaling{std::vector<double>(width, 0.0), std::vector<double>(width, 1.0), 0.0};
  if (mode != ScalingMode::per_axis && mode != ScalingMode::uniform) return scaling;
  double widest = 0;
  for (std::size_t j = 0; j < width; ++j) widest = std::max(widest, bounds.high[j] - bounds.low[j]);
  scaling.shift = (low + high) / 2;
  for (std::size_t j = 0; j < width; ++j) {
    const double span = mode == ScalingMode::uniform ? widest : bounds.high[j] - bounds.low[j];
    scaling.origin[j] = bounds.low[j] / 2 + bounds.high[j] / 2;
    scaling.factor[j] = span > 0 ? (high - low) / span : 1.0;
  }
  return scaling;
}

template <class Real>
Matrix<Real> apply_scaling(const ExecSpace& exec, const Matrix<const Real>& points, const Scaling& scaling) {
  const auto origin = to_device(exec, "miniclust::scaling::origin", scaling.origin);
  const auto factor = to_device(exec, "miniclust::scaling::factor", scaling.factor);
  const double shift = scaling.shift;
  const int width = points.extent_int(1);
  const auto scaled = make_matrix<Real>(exec, "miniclust::scaling::points", points.extent(0), width);
  Kokkos::parallel_for(
      "miniclust::scaling::apply", range(exec, points.extent(0)), KOKKOS_LAMBDA(std::int64_t i) {
        for (int j = 0; j < width; ++j)
          scaled(i, j) = to_coordinate<Real>(Kokkos::fma(points(i, j) - origin(j), factor(j), shift));
      });
  return scaled;
}

template <class Real>
Matrix<Real> normalize_rows(const ExecSpace& exec, const Matrix<const Real>& points) {
  const auto directions = make_like(exec, "miniclust::scaling::directions", points, points.extent(0));
  Kokkos::parallel_for(
      "miniclust::scaling::normalize", range(exec, points.extent(0)), KOKKOS_LAMBDA(std::int64_t i) {
        const double length = row_length(&points(i, 0), points.extent_int(1));
        for (int j = 0; j < points.extent_int(1); ++j)
          directions(i, j) = length > 0 ? static_cast<Real>(points(i, j) / length) : 0;
      });
  return directions;
}

MINICLUST_INSTANTIATE(normalize_rows);
MINICLUST_INSTANTIATE(wrap_points);
MINICLUST_INSTANTIATE(find_local_bounds);
MINICLUST_INSTANTIATE(find_bounds);
MINICLUST_INSTANTIATE(find_bounds_within);
MINICLUST_INSTANTIATE(apply_scaling);

}  // namespace miniclust
