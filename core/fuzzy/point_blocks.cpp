#include "core/fuzzy/point_blocks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/numerics/conditioning.hpp"
#include "core/numerics/row_spans.hpp"
#include "core/numerics/scaling.hpp"
#include "core/numerics/weights.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

constexpr int frame_exponent = 20;
/// Points and centres from outside the fitted data are held within this, so their squares stay finite.
constexpr double frame_limit = 0x1p50;

/// A span's sums cost more to hand in than a tile's, so spans grow once there are enough to balance.
constexpr GlobalId enough_spans = on_gpu ? 4096 : 256;
constexpr GlobalId longest_span = 2048;

/// The first `lent` rows come before the summed places.
template <class Real>
PointBlocks<Real> lay_out(const ExecSpace& exec, const JoinedRows<Matrix<const Real>>& points,
                          const JoinedRows<Vector<const Real>>& weights, std::int64_t lent,
                          const Scaling& map, double weight_scale) {
  constexpr int block = PointBlocks<Real>::block;
  const int dimensions = points.own.extent_int(1);
  const std::int64_t first_summed = ceil_div(lent, block) * block;
  const std::int64_t first_own = first_summed - lent;
  const std::int64_t rows = points.count();
  const std::int64_t blocks = ceil_div(first_own + rows, block);
  const bool weighted = weights.own.size() > 0;
  const std::int64_t first_weighted = weighted ? 0 : (first_own + rows) / block;
  const auto values = make_vector<Real>(exec, "miniclust::fuzzy::points", blocks * block * dimensions);
  const auto origin = to_device(exec, "miniclust::fuzzy::origin", map.origin);
  const auto factor = to_device(exec, "miniclust::fuzzy::factor", map.factor);
  Kokkos::parallel_for(
      "miniclust::fuzzy::block_points", range(exec, blocks * block), KOKKOS_LAMBDA(std::int64_t i) {
        Real* to = &values(i / block * block * dimensions + i % block);
        const Real* from = points[Kokkos::clamp<std::int64_t>(i - first_own, 0, rows - 1)];
        const double limit = frame_limit;
        for (int j = 0; j < dimensions; ++j, to += block)
          *to = static_cast<Real>(Kokkos::clamp((from[j] - origin(j)) * factor(j), -limit, limit));
      });
  const auto padded = tabulate<Real>(
      exec, "miniclust::fuzzy::weights", (blocks - first_weighted + 1) * block,
      KOKKOS_LAMBDA(std::int64_t i) {
        const std::int64_t row = i + (first_weighted - 1) * block - first_own;
        if (i >= block && (row < 0 || row >= rows)) return 0.0;
        return i >= block && weighted ? *weights[row] * weight_scale : 1.0;
      });
  return {.values = values,
          .weights = padded,
          .first_weighted = first_weighted,
          .first_own = first_own,
          .count = static_cast<std::int64_t>(points.own.extent(0)),
          .first_summed = first_summed,
          .end = first_own + rows,
          .dimensions = dimensions,
          .weight_scale = weight_scale};
}

}  // namespace

template <class Real>
Frame fit_frame(const Context& context, const Matrix<const Real>& points, ScalingMode mode) {
  if (points.extent(1) == 0 || !context.comm.any(points.extent(0) > 0))
    throw InputError("there are no points to cluster");
  const Bounds bounds = find_bounds(context, points);
  Frame frame{fit_scaling(bounds, mode, -0.5, 0.5)};
  double widest = 0;
  for (std::size_t j = 0; j < bounds.low.size(); ++j) {
    const double span = bounds.high[j] - bounds.low[j];
    if (!std::isfinite(span)) throw InputError(concat("column ", j, " spans more than a double can hold"));
    // Only a column that lies far from zero gains by a shift, and there the subtraction is exact.
    const bool offset = span < std::min(std::abs(bounds.low[j]), std::abs(bounds.high[j]));
    frame.map.origin[j] = offset ? bounds.low[j] : 0;
    widest = std::max(widest, span * frame.map.factor[j]);
  }
  if (widest > 0) frame.unit = std::ldexp(1.0, std::min(frame_exponent - std::ilogb(widest), 1000));
  for (double& factor : frame.map.factor) factor *= frame.unit;
  return frame;
}

template <class Real>
FittedRows<Real> condition_for_fit(const Context& context, const Matrix<const Real>& points,
                                   const Vector<const Real>& weights, ScalingMode mode, bool spread) {
  const Communicator& comm = context.comm;
  if (mode != ScalingMode::automatic || comm.any(weights.size() > 0) || !comm.any(points.size() > 0))
    return {points, weights};
  const Stage stage(context, "prepare");
  const Conditioning conditioning = fit_conditioning<Real>(context, {points}, mode);
  FittedRows<Real> rows{points, weigh_out_strays(context, points, conditioning)};
  if (!spread || !conditioning.spreads()) return rows;
  const auto copies = find_repeated_rows(context, points).copies;
  // A handful of different rows is no lattice, and each of them may well be a cluster.
  constexpr GlobalId handful = 10;
  const GlobalId different = count_where(
      context.exec, "miniclust::dfcm::different_rows", copies.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return copies(i) == 0; });
  if (comm.sum(different) <= handful) return rows;
  context.observer->note("rounded values are spread over their steps while the centres are fitted");
  std::vector<ColumnMap> steps;
  for (const ColumnMap& column : conditioning.columns) steps.push_back({.step = column.step});
  rows.points = apply_conditioning(context.exec, points, steps, copies);
  return rows;
}

std::vector<double> into_frame(const Scaling& map, std::vector<double> rows) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t j = i % map.origin.size();
    rows[i] = std::clamp((rows[i] - map.origin[j]) * map.factor[j], -frame_limit, frame_limit);
  }
  return rows;
}

std::vector<double> out_of_frame(const Scaling& map, std::vector<double> rows) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t j = i % map.origin.size();
    rows[i] = rows[i] / map.factor[j] + map.origin[j];
  }
  return rows;
}

template <class Real>
PointBlocks<Real> make_point_blocks(const Context& context, const Matrix<const Real>& points,
                                    const Vector<const Real>& weights, const Scaling& map) {
  constexpr GlobalId least = PointBlocks<Real>::least_span;
  const auto total = context.comm.sum<GlobalId>(points.extent(0));
  const auto span = static_cast<int>(std::clamp(total / enough_spans / least * least, least, longest_span));
  const RowSpans spans(context, points.extent(0), span);
  const bool weighted = context.comm.any(weights.size() > 0);
  // The power of two that brings the largest weight near 1.
  const double weight_scale =
      weighted
          ? std::ldexp(1.0, std::min(-std::ilogb(check_weights(context, weights, points.extent(0))), 1000))
          : 1;
  const auto all_weights = weighted ? spans.join(context, weights) : JoinedRows<Vector<const Real>>{};
  PointBlocks<Real> blocks =
      lay_out<Real>(context.exec, spans.join(context, points), all_weights, spans.lent(), map, weight_scale);
  blocks.total = total;
  blocks.span = span;
  return blocks;
}

template <class Real>
PointBlocks<Real> make_local_point_blocks(const ExecSpace& exec, const Matrix<const Real>& points,
                                          const Scaling& map) {
  return lay_out<Real>(exec, {points}, {}, 0, map, 1);
}

MINICLUST_INSTANTIATE(condition_for_fit);
MINICLUST_INSTANTIATE(fit_frame);
MINICLUST_INSTANTIATE(make_point_blocks);
MINICLUST_INSTANTIATE(make_local_point_blocks);

}  // namespace miniclust
