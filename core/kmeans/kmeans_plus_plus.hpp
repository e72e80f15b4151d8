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

}  // namespace miniclust
