#pragma once

#include <cstdint>
#include <vector>

#include "core/parallel/context.hpp"

namespace miniclust {

/// Greedy k-means++ seeding, improved by swaps. Returns (clusters, d) row-major centres, the same on
/// every rank. They are distinct input rows of positive weight; if there are fewer such rows than
/// `clusters`, all of them are returned, so check the size.
///
/// `points` is this rank's block, all finite. `weights` is empty or has a value >= 0 for each row.
/// Draws come from `seed` and the row number, not from the rank or thread count. Large inputs are read
/// a few times, whatever `clusters` is: the seeding runs on an importance sample of the rows.
///
/// There are `restarts` different seedings, for little more than the price of one.
template <class Real>
std::vector<std::vector<double>> kmeans_plus_plus_restarts(const Context& context,
                                                           const Matrix<const Real>& points,
                                                           const Vector<const Real>& weights, int clusters,
                                                           std::uint64_t seed, int restarts);

/// One such seeding.
template <class Real>
std::vector<double> kmeans_plus_plus(const Context& context, const Matrix<const Real>& points,
                                     const Vector<const Real>& weights, int clusters, std::uint64_t seed) {
  return kmeans_plus_plus_restarts(context, points, weights, clusters, seed, 1).front();
}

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
