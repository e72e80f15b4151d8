#pragma once

// The one conditioning of columns. What it finds depends on the set of rows, and not on their order, the
// ranks or the threads.

#include <optional>
#include <vector>

#include "core/numerics/repeated_rows.hpp"
#include "core/numerics/weights.hpp"

namespace miniclust {

struct Conditioning {
  std::vector<ColumnMap> columns;  ///< A column that is constant, but for rounding errors, has the factor 0.
  bool proportional = false;       ///< Whether all other columns have one factor, as positions need.

  // In the input's units:
  std::vector<double> medians{};
  double widest = 0;  ///< Of the spreads of the columns that vary.
  double narrowest = 0;
  double farthest = 0;  ///< From a median, in units of `widest`.

  [[nodiscard]] bool spreads() const;
  [[nodiscard]] bool compresses() const;
  [[nodiscard]] int varying_columns() const;
};

/// Finds rounded and constant columns. Under `automatic` it also compresses heavy tails, and scales each
/// column by its spread unless they look like positions; `per_axis` and `uniform` fix that choice, and `none`
/// keeps the input's units. Throws InputError if a value is not finite. `periods` is empty, or has one for
/// each column.
template <class Real>
Conditioning fit_conditioning(const Context& context, const WeightedRows<Real>& rows, ScalingMode mode,
                              const std::vector<double>& periods = {});

/// The periods of the mapped columns, or nothing if all are open.
std::vector<double> mapped_periods(const std::vector<ColumnMap>& columns);

/// The mapped points. With `copies`, the numbers of RepeatedRows, each value of a rounded column is moved
/// within its step, by a draw from the row's values and its number.
template <class Real>
Matrix<Real> apply_conditioning(const ExecSpace& exec, const Matrix<const Real>& points,
                                const std::vector<ColumnMap>& columns,
                                const Vector<const GlobalId>& copies = {});

template <class Real>
struct ConditionedPoints {
  WeightedRows<Real> rows;
  std::optional<RepeatedRows> repeats{};  ///< If equal rows were spread apart.
};

/// Applies the conditioning, and tells the observer what it does. A weighted row is spread as so many rows
/// would be.
template <class Real>
ConditionedPoints<Real> condition_points(const Context& context, const WeightedRows<Real>& rows,
                                         const Conditioning& conditioning);

/// For methods that average their points: 0 for each row that lies alone and far from all others, and 1 for
/// the rest. It is empty if no rank has such a stray.
template <class Real>
Vector<Real> weigh_out_strays(const Context& context, const Matrix<const Real>& points,
                              const Conditioning& conditioning);

}  // namespace miniclust
