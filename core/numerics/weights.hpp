#pragma once

#include <optional>

#include "core/parallel/context.hpp"
#include "core/portable/select.hpp"

namespace miniclust {

/// The greatest weight of all ranks, or 0 if none has weights. Throws InputError unless there is a finite
/// weight of at least 0 for each of this rank's `rows`, and one above 0 on some rank.
template <class Real>
double check_weights(const Context& context, const Vector<const Real>& weights, std::size_t rows);

/// Points that stand for a rank's input rows. Weights are counted in whole units, so that their sums are
/// exact.
template <class Real>
struct WeightedRows {
  Matrix<const Real> points;
  bool weighted = false;
  Vector<const GlobalId> units{};  ///< (points) Each is positive. Empty unless `weighted`.
  double unit = 1;                 ///< The weight of one unit.
  /// The units that count as one row: 1 if the weights are counts, and else those of the mean weight.
  GlobalId per_row = 1;
  /// (input rows) The first point that stands for each, or -1. Empty if the points are the input's rows.
  Vector<const LocalId> point_of_row{};
  bool has_other_rows =
      false;  ///< Whether they are not, on any rank. A checkpoint cannot hold values for such points.

  [[nodiscard]] std::optional<GlobalId> in_units(std::optional<GlobalId> rows) const {
    return rows ? std::optional(std::min(*rows, INT64_MAX / per_row) * per_row) : std::nullopt;
  }

  /// Each input row's value, from those of the points. A row of weight 0 gets `absent`.
  template <class T>
  [[nodiscard]] Vector<T> to_rows(const ExecSpace& exec, const Vector<T>& values, T absent) const {
    return point_of_row.size() == 0 ? values : gather_or(exec, values, point_of_row, absent);
  }
};

/// The rows of positive weight. `weights` may be empty, and is checked.
template <class Real>
WeightedRows<Real> weigh_rows(const Context& context, const Matrix<const Real>& points,
                              const Vector<const double>& weights);

/// Repeats each point as often as its weight says. Where that would make far too many, or the weights are no
/// counts, the copies are fewer and share the weight.
template <class Real>
WeightedRows<Real> repeat_by_weight(const Context& context, const WeightedRows<Real>& rows);

/// The sum of `units` over all ranks.
GlobalId sum_units(const Context& context, const Vector<const GlobalId>& units);

}  // namespace miniclust
