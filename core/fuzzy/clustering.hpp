#pragma once

#include <vector>

#include "core/fuzzy/fcm.hpp"
#include "core/fuzzy/point_blocks.hpp"

namespace miniclust {

/// Labels and scores the points by `centers`, which are in the frame, as the stage "assign".
template <class Real>
FuzzyClustering<Real> make_clustering(const Context& context, const PointBlocks<Real>& points,
                                      const Frame& frame, const std::vector<double>& centers,
                                      double fuzzifier, bool memberships);

}  // namespace miniclust
