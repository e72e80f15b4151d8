#pragma once

// How to condition one column, judged from a sample of the distinct rows. Needs no Kokkos.

#include <utility>
#include <vector>

#include "core/portable/types.hpp"

namespace miniclust {

/// A column's value in each sampled row, with the weight of the input rows that equal that row.
using ColumnSample = std::vector<std::pair<double, GlobalId>>;

struct ColumnFit {
  ColumnMap map;      ///< Without a factor.
  double spread = 0;  ///< Of the middle nine tenths of the compressed values; of all, if those are equal.
  double median = 0;  ///< Before any compression, like the next.
  double plain_spread = 0;
};

/// `range` is that of the whole column, and positive. The input has `rows` rows of `columns` varying values.
ColumnFit fit_column(ColumnSample sample, double range, GlobalId rows, int columns, bool compress_tail);

}  // namespace miniclust
