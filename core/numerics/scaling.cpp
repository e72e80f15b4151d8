#include "core/numerics/scaling.hpp"

#include <algorithm>
#include <limits>

#include "core/portable/atomics.hpp"
#include "core/portable/errors.hpp"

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
    throw InputError(concat("row ", first / width, ", column ", first % width, " is not a finite number"));
}

}  // namespace

template <class Real>
Bounds find_bounds(const Context& context, const Matrix<const Real>& points) {
  refuse_non_finite(context, points);
  constexpr double far = std::numeric_limits<double>::infinity();
  return find_bounds_within(context, points,
                            {std::vector(points.extent(1), -far), std::vector(points.extent(1), far)});
}

template <class Real>
Bounds find_bounds_within(const Context& context, const Matrix<const Real>& points, const Bounds& window) {
  const ExecSpace& exec = context.exec;
  const auto window_low = to_device(exec, "miniclust::scaling::window", window.low);
  const auto window_high = to_device(exec, "miniclust::scaling::window", window.high);
  const std::int64_t count = points.extent(0);
  const int width = points.extent_int(1);
  // Lows, then negated highs, so that one minimum finds both.
  const auto least =
      make_filled(exec, "miniclust::scaling::least", 2 * points.extent(1), std::numeric_limits<Real>::max());
  constexpr std::int64_t rows_per_run = 256;
  Kokkos::parallel_for(
      "miniclust::scaling::bounds", range(exec, ceil_div(count, rows_per_run) * width),
      KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t column = item % width;
        const std::int64_t begin = item / width * rows_per_run;
        Real low = std::numeric_limits<Real>::max();
        Real high = -low;
        for (std::int64_t i = begin; i < Kokkos::min(begin + rows_per_run, count); ++i) {
          if (points(i, column) < window_low(column) || points(i, column) > window_high(column)) continue;
          low = Kokkos::min(low, points(i, column));
          high = Kokkos::max(high, points(i, column));
        }
        lower_atomically(least(column), low);
        lower_atomically(least(width + column), -high);
      });
  const std::vector<Real> values = all_reduce_to_host(context, least, Combine::min);
  Bounds bounds;
  for (int j = 0; j < width; ++j) {
    bounds.low.push_back(values[j]);
    bounds.high.push_back(-values[width + j]);
  }
  return bounds;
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
  const double limit = sizeof(Real) == 4 ? 1e17 : 1e150;
  const int width = points.extent_int(1);
  const auto scaled = make_matrix<Real>(exec, "miniclust::scaling::points", points.extent(0), width);
  Kokkos::parallel_for(
      "miniclust::scaling::apply", range(exec, points.extent(0)), KOKKOS_LAMBDA(std::int64_t i) {
        for (int j = 0; j < width; ++j)
          scaled(i, j) = static_cast<Real>(
              Kokkos::clamp(Kokkos::fma(points(i, j) - origin(j), factor(j), shift), -limit, limit));
      });
  return scaled;
}

MINICLUST_INSTANTIATE(find_bounds);
MINICLUST_INSTANTIATE(find_bounds_within);
MINICLUST_INSTANTIATE(apply_scaling);

}  // namespace miniclust
