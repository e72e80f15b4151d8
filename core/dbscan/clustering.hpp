#pragma once

#include "core/dbscan/params.hpp"
#include "core/parallel/context.hpp"

namespace miniclust {

struct DbscanResult {
  Vector<Label> labels;       ///< (this rank's rows)
  Vector<std::int32_t> core;  ///< (this rank's rows) 1 for a core point, and else 0.
  Label clusters = 0;
  double radius = 0;  ///< In the points' units.
};

/// Exact DBSCAN of this rank's block of `points`, which is (rows, d). A border point goes to its nearest core
/// point, and among equals to that of the lowest row.
template <class Real>
DbscanResult cluster_dbscan(const Context& context, const Matrix<const Real>& points,
                            const DbscanParams& params);

}  // namespace miniclust
