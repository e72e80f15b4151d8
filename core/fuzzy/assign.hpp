#pragma once

// What follows from a fixed set of centres. Centres are (clusters, d), row-major, in the frame.

#include <vector>

#include "core/fuzzy/fcm.hpp"
#include "core/fuzzy/point_blocks.hpp"

namespace miniclust {

/// Each point's nearest centre. Ties go by the centres' coordinates, so their order does not matter.
template <class Real>
Vector<Label> label_points(const ExecSpace& exec, const PointBlocks<Real>& points,
                           const std::vector<double>& centers);

/// The objective and the indices.
template <class Real>
FuzzyScores score_centers(const Context& context, const PointBlocks<Real>& points,
                          const std::vector<double>& centers, double fuzzifier, double unit);

/// (points, clusters)
template <class Real>
Matrix<Real> tabulate_memberships(const ExecSpace& exec, const PointBlocks<Real>& points,
                                  const std::vector<double>& centers, double fuzzifier);

/// For each centre, the weighted mean squared distance of the points that it is nearest to, or infinity.
template <class Real>
std::vector<double> measure_spreads(const Context& context, const PointBlocks<Real>& points,
                                    const std::vector<double>& centers);

}  // namespace miniclust
