#include "core/sparse_grid/unit_cube.hpp"

#include <algorithm>

#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

constexpr int range_bins = 16;

/// For each column, how many values lie in each sixteenth of its bounds.
template <class Real>
std::vector<GlobalId> count_in_bins(const Context& context, const Matrix<const Real>& points,
                                    const Bounds& bounds) {
  const ExecSpace& exec = context.exec;
  const auto low = to_device(exec, "miniclust::scaling::low", bounds.low);
  const auto high = to_device(exec, "miniclust::scaling::high", bounds.high);
  const std::int64_t count = points.extent(0);
  const int width = points.extent_int(1);
  const auto counts =
      make_filled<GlobalId>(exec, "miniclust::scaling::counts", std::size_t{range_bins} * width, 0);
  constexpr std::int64_t rows_per_run = 1024;
  Kokkos::parallel_for(
      "miniclust::scaling::histogram", range(exec, ceil_div(count, rows_per_run) * width),
      KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t column = item % width;
        const std::int64_t begin = item / width * rows_per_run;
        const double least = low(column);
        const double most = high(column);
        const double factor = most > least ? range_bins / (most - least) : 0;
        int mine[range_bins] = {};
        for (std::int64_t i = begin; i < Kokkos::min(begin + rows_per_run, count); ++i) {
          const double x = points(i, column);
          if (x >= least && x <= most)
            ++mine[static_cast<int>(Kokkos::min(range_bins - 1.0, (x - least) * factor))];
        }
        for (int bin = 0; bin < range_bins; ++bin)
          if (mine[bin] > 0) Kokkos::atomic_add(&counts(column * range_bins + bin), GlobalId{mine[bin]});
      });
  return all_reduce_to_host(context, counts, Combine::sum);
}

}  // namespace

template <class Real>
Bounds find_bulk_bounds(const Context& context, const Matrix<const Real>& points) {
  const GlobalId total = context.comm.sum(static_cast<GlobalId>(points.extent(0)));
  constexpr GlobalId fewest_with_outliers = 20;
  constexpr int max_rounds = 12;
  const GlobalId bulk = total - std::max<GlobalId>(1, total / 100);
  Bounds bounds = find_bounds(context, points);
  for (int round = 0; round < max_rounds && total >= fewest_with_outliers; ++round) {
    const std::vector<GlobalId> counts = count_in_bins(context, points, bounds);
    Bounds window = bounds;
    for (std::size_t j = 0; j < bounds.low.size(); ++j) {
      const double step = (bounds.high[j] - bounds.low[j]) / range_bins;
      for (int bin = 0; bin + 1 < range_bins; ++bin) {
        if (counts[j * range_bins + bin] + counts[j * range_bins + bin + 1] < bulk) continue;
        window.low[j] = std::max(bounds.low[j], bounds.low[j] + (bin - 1) * step);
        window.high[j] = std::min(bounds.high[j], bounds.high[j] - (range_bins - bin - 3) * step);
      }
    }
    if (window.low == bounds.low && window.high == bounds.high) break;
    bounds = find_bounds_within(context, points, window);
  }
  return bounds;
}

template <class Real>
CubeFit fit_unit_cube(const Context& context, const Matrix<const Real>& points, ScalingMode mode,
                      bool conditioned) {
  const bool automatic = mode == ScalingMode::automatic;
  const Bounds bounds = automatic ? find_bulk_bounds(context, points) : find_bounds(context, points);
  CubeFit fit{fit_scaling(bounds, automatic ? ScalingMode::per_axis : mode, cube_margin, 1 - cube_margin),
              {}};
  for (int j = 0; j < points.extent_int(1); ++j) {
    if (mode == ScalingMode::none && (bounds.low[j] < 0 || bounds.high[j] > 1))
      throw InputError(concat("input.scaling is none, but column ", j, " runs from ", bounds.low[j], " to ",
                              bounds.high[j], " and the grid covers 0 to 1; use auto, per_axis or uniform"));
    if (bounds.high[j] > bounds.low[j])
      fit.varying.push_back(j);
    else if (!conditioned)
      context.observer->note(concat("column ", j, " is constant"));
  }
  if (conditioned) return fit;
  if (mode == ScalingMode::none)
    context.observer->note("scaling: none");
  else if (mode == ScalingMode::uniform)
    context.observer->note("scaling: all columns by one factor, into [0.1, 0.9]");
  else
    context.observer->note(
        concat("scaling: each column to [0.1, 0.9]", automatic ? ", leaving any far strays outside" : ""));
  return fit;
}

MINICLUST_INSTANTIATE(find_bulk_bounds);
MINICLUST_INSTANTIATE(fit_unit_cube);

}  // namespace miniclust
