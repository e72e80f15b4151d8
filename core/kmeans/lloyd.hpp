#pragma once

#include "core/parallel/context.hpp"

namespace miniclust {

struct KmeansResult {
  Vector<Label> labels;  ///< (rows) `noise_label` where the weight is 0.
  /// The share of the rows that are less than twice as far from a second centre as from their own.
  double ambiguous = 0;
};

/// Lloyd's iteration from the best of several k-means++ seedings, on this rank's block of `points`, whose
/// values are from -1 to 1. `weights` is 0 or 1 for each row, or empty. There are fewer clusters if there are
/// fewer distinct rows.
template <class Real>
KmeansResult kmeans(const Context& context, const Matrix<const Real>& points,
                    const Vector<const Real>& weights, int clusters, std::uint64_t seed, StageRecord& work);

}  // namespace miniclust
