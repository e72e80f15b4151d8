#pragma once

#include "core/parallel/halo.hpp"
#include "core/portable/distinct.hpp"

namespace miniclust {

/// How many rows each group has, or the sum of their `weights` if there are any.
Vector<GlobalId> count_members(const ExecSpace& exec, const DistinctRows& distinct,
                               const Vector<const GlobalId>& weights = {});

/// The sets of equal rows, over all ranks.
struct RepeatedRows {
  Vector<GlobalId> copies;  ///< (rows) How many earlier rows equal this one.
  Halo sets;
  Vector<LocalId> set;  ///< (rows) A slot of `sets`.

  /// For each row, the number of the equal row with the greatest of the positive `scores`. Taking every
  /// result from that row gives equal rows equal results.
  [[nodiscard]] Vector<GlobalId> best_copies(const Context& context, const Vector<const float>& scores) const;
};

template <class Real>
RepeatedRows find_repeated_rows(const Context& context, const Matrix<const Real>& points);

}  // namespace miniclust
