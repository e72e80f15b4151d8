#include "core/numerics/conditioning.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/numerics/column_fit.hpp"
#include "core/numerics/scaling.hpp"
#include "core/portable/distinct.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/periodic.hpp"

namespace miniclust {
namespace {

constexpr std::size_t sample_rows = 4096;
/// Up to three columns whose spreads differ by at most this factor are taken to be positions.
constexpr double position_ratio = 30;

template <class Real>
struct RowSample {
  struct Row {
    std::uint64_t hash;
    GlobalId count;  ///< The units of the input rows that equal it.
    std::size_t place;
  };
  std::vector<Row> rows;  ///< By rising hash.
  std::vector<Real> values;
};

/// The distinct rows, of all ranks, whose hashes are at most `limit`.
template <class Real>
RowSample<Real> gather_rows(const Context& context, const WeightedRows<Real>& rows, std::uint64_t limit) {
  const Matrix<const Real> points = rows.points;
  const ExecSpace& exec = context.exec;
  const int width = points.extent_int(1);
  const auto hashed = tabulate<std::uint8_t>(
      exec, "miniclust::conditioning::hash", points.extent(0),
      KOKKOS_LAMBDA(std::int64_t i) { return hash_row(&points(i, 0), width) <= limit; });
  const auto indices = select_indices(
      exec, "miniclust::conditioning::sample", hashed.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return hashed(i) != 0; });
  const Matrix<const Real> chosen = gather(exec, "miniclust::conditioning::sample", points, indices);
  const DistinctRows distinct = find_distinct_rows(exec, chosen);
  Vector<const GlobalId> units;
  if (rows.weighted) units = gather(exec, "miniclust::conditioning::units", rows.units, indices);
  const auto counts = context.comm.all_gather(to_host(exec, count_members(exec, distinct, units)));
  RowSample<Real> sample{{},
                         context.comm.all_gather(to_host(
                             exec, gather(exec, "miniclust::conditioning::sample", chosen, distinct.first)))};
  std::vector<typename RowSample<Real>::Row> all;
  for (std::size_t i = 0; i < counts.size(); ++i)
    all.push_back({hash_row(&sample.values[i * width], width), counts[i], i * width});
  std::ranges::sort(all, {}, &RowSample<Real>::Row::hash);
  for (const auto& row : all) {
    if (sample.rows.empty() || sample.rows.back().hash != row.hash)
      sample.rows.push_back(row);
    else
      sample.rows.back().count += row.count;
  }
  return sample;
}

/// The `sample_rows` distinct rows of least hash.
template <class Real>
RowSample<Real> draw_sample(const Context& context, const WeightedRows<Real>& points, GlobalId rows) {
  for (double share = 1.1 * sample_rows / static_cast<double>(rows);; share *= 8) {
    RowSample<Real> sample =
        gather_rows(context, points, share < 1 ? static_cast<std::uint64_t>(share * 0x1p64) : UINT64_MAX);
    if (sample.rows.size() < sample_rows && share < 1) continue;
    sample.rows.resize(std::min(sample.rows.size(), sample_rows));
    return sample;
  }
}

template <class Holds>
std::string list_columns(const std::vector<ColumnMap>& columns, const Holds& holds) {
  constexpr int most_named = 12;
  std::string text;
  int count = 0;
  for (std::size_t j = 0; j < columns.size(); ++j)
    if (holds(columns[j]) && ++count <= most_named) text += concat(count > 1 ? ", " : "", j);
  if (count == 0) return text;
  return concat(count == 1 ? "column " : "columns ", text,
                count > most_named ? concat(" and ", count - most_named, " more") : "",
                count == 1 ? " is " : " are ");
}

bool is_spread(const ColumnMap& column) { return column.step > 0; }
bool is_compressed(const ColumnMap& column) { return column.tail_scale > 0; }
bool is_constant(const ColumnMap& column) { return column.factor == 0; }

}  // namespace

bool Conditioning::spreads() const { return std::ranges::any_of(columns, is_spread); }

bool Conditioning::compresses() const { return std::ranges::any_of(columns, is_compressed); }

int Conditioning::varying_columns() const {
  return static_cast<int>(std::ssize(columns) - std::ranges::count_if(columns, is_constant));
}

std::vector<double> mapped_periods(const std::vector<ColumnMap>& columns) {
  std::vector<double> periods;
  periods.reserve(columns.size());
  for (const ColumnMap& column : columns) periods.push_back(column.period * column.factor);
  return std::ranges::count(periods, 0.0) == std::ssize(periods) ? std::vector<double>() : periods;
}

template <class Real>
Conditioning fit_conditioning(const Context& context, const WeightedRows<Real>& rows, ScalingMode mode,
                              const std::vector<double>& periods) {
  const std::size_t width = rows.points.extent(1);
  const Bounds bounds = find_bounds(context, rows.points);
  Conditioning conditioning{std::vector<ColumnMap>(width), false, bounds.low};
  const auto size_of = [&](std::size_t j) { return std::max(-bounds.low[j], bounds.high[j]); };
  double largest = 0;
  for (std::size_t j = 0; j < width; ++j) largest = std::max(largest, size_of(j));
  // Beside ordinary columns, one at the end of single precision's range is what is left of zeros.
  const double dead = std::min(1e-32, 1e-12 * largest);
  for (std::size_t j = 0; j < width; ++j) {
    const double rounding = 4 * std::numeric_limits<Real>::epsilon() * std::abs(bounds.high[j]);
    if (bounds.high[j] - bounds.low[j] <= rounding || size_of(j) < dead) conditioning.columns[j].factor = 0;
  }
  const int varying = conditioning.varying_columns();
  if (varying == 0) return conditioning;

  const GlobalId points = context.comm.sum(static_cast<GlobalId>(rows.points.extent(0)));
  const GlobalId count = rows.weighted ? sum_units(context, rows.units) / rows.per_row : points;
  const RowSample<Real> sample = draw_sample(context, rows, points);
  conditioning.narrowest = INFINITY;
  for (std::size_t j = 0; j < width; ++j) {
    if (is_constant(conditioning.columns[j])) continue;
    ColumnSample column;
    for (const auto& row : sample.rows) column.emplace_back(sample.values[row.place + j], row.count);
    const double period = periods.empty() ? 0 : periods[j];
    ColumnFit fit = fit_column(std::move(column), bounds.high[j] - bounds.low[j], count, varying,
                               mode == ScalingMode::automatic && period == 0);
    // Nothing may depend on where the box was cut open.
    if (period > 0) fit = {{.step = fit.map.step, .period = period}, 0.9 * period, period / 2, 0.9 * period};
    conditioning.columns[j] = fit.map;
    conditioning.columns[j].factor = 1 / fit.spread;
    conditioning.medians[j] = fit.median;
    conditioning.widest = std::max(conditioning.widest, fit.plain_spread);
    conditioning.narrowest = std::min(conditioning.narrowest, fit.plain_spread);
    conditioning.farthest =
        std::max({conditioning.farthest, bounds.high[j] - fit.median, fit.median - bounds.low[j]});
  }
  conditioning.farthest /= conditioning.widest;
  const bool positions = varying <= 3 && conditioning.widest <= position_ratio * conditioning.narrowest &&
                         !conditioning.compresses();
  conditioning.proportional = mode == ScalingMode::automatic ? positions : mode != ScalingMode::per_axis;
  for (ColumnMap& column : conditioning.columns)
    if (conditioning.proportional && !is_constant(column))
      column.factor = mode == ScalingMode::none ? 1 : 1 / conditioning.widest;
  return conditioning;
}

template <class Real>
Matrix<Real> apply_conditioning(const ExecSpace& exec, const Matrix<const Real>& points,
                                const std::vector<ColumnMap>& columns, const Vector<const GlobalId>& copies) {
  const auto maps = to_device(exec, "miniclust::conditioning::maps", columns);
  const int width = points.extent_int(1);
  const bool spreads = copies.size() > 0;
  const auto mapped = make_matrix<Real>(exec, "miniclust::conditioning::points", points.extent(0), width);
  Kokkos::parallel_for(
      "miniclust::conditioning::apply", range(exec, points.extent(0)), KOKKOS_LAMBDA(std::int64_t i) {
        RandomStream random(spreads ? hash_row(&points(i, 0), width) : 0, spreads ? copies(i) : 0);
        for (int j = 0; j < width; ++j) {
          const ColumnMap map = maps(j);
          double x = points(i, j);
          if (spreads && map.step > 0) x += map.step * random.uniform(-0.5, 0.5);
          x = wrap_position(x, map.period);
          if (map.tail_scale > 0) x = Kokkos::asinh((x - map.tail_origin) / map.tail_scale);
          mapped(i, j) = to_coordinate<Real>((x - map.origin) * map.factor);
        }
      });
  return mapped;
}

template <class Real>
ConditionedPoints<Real> condition_points(const Context& context, const WeightedRows<Real>& rows,
                                         const Conditioning& conditioning) {
  for (const auto& [holds, text] : {std::pair(&is_constant, "constant, and left out"),
                                    {&is_spread, "rounded: each value is spread over its step"},
                                    {&is_compressed, "heavy-tailed, and compressed by asinh"}})
    if (const std::string names = list_columns(conditioning.columns, holds); !names.empty())
      context.observer->note(names + text);
  context.observer->note(conditioning.proportional ? "scaling: the columns keep their proportions"
                                                   : "scaling: each column by its own spread");
  ConditionedPoints<Real> result{rows.weighted && conditioning.spreads() ? repeat_by_weight(context, rows)
                                                                         : rows};
  if (conditioning.spreads()) result.repeats = find_repeated_rows(context, result.rows.points);
  result.rows.points = apply_conditioning(context.exec, result.rows.points, conditioning.columns,
                                          result.repeats ? result.repeats->copies : Vector<GlobalId>());
  return result;
}

MINICLUST_INSTANTIATE(condition_points);
MINICLUST_INSTANTIATE(fit_conditioning);
MINICLUST_INSTANTIATE(apply_conditioning);

}  // namespace miniclust
