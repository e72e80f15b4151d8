#pragma once

// What follows from a fixed set of centres. Centres are (clusters, d), row-major, in the frame.

#include <limits>
#include <vector>

#include "core/fuzzy/fcm.hpp"
#include "core/fuzzy/point_blocks.hpp"

namespace miniclust {

/// The nearest centre of each of the rank's own rows.
template <class Real>
Vector<Label> label_points(const ExecSpace& exec, const PointBlocks<Real>& points,
                           const std::vector<double>& centers);

/// The objective and the indices.
template <class Real>
FuzzyScores score_centers(const Context& context, const PointBlocks<Real>& points,
                          const std::vector<double>& centers, double fuzzifier, double unit);

// In high dimension, or with a large fuzzifier, the objective is least when centres coincide.

/// The later centre of each pair that has fallen together. `spreads` holds a bound on each cluster's mean
/// squared radius, and is tightened by a pass over the points when a pair looks close.
template <class Real>
std::vector<int> find_collapsed_centers(const Context& context, const PointBlocks<Real>& points,
                                        const std::vector<double>& centers, std::vector<double>& spreads);

/// The fuzzifier to try after the centres fell together at `fuzzifier`, of which it warns. Throws
/// InputError, naming the key in `section`, if the caller fixed the fuzzifier or it is already near 1.
double lower_fuzzifier(Observer& observer, const FuzzyParams& params, double fuzzifier, const char* section);

/// A centre's nearest other centre, and their squared distance.
struct Separation {
  int other = 0;
  double distance = std::numeric_limits<double>::infinity();
};

/// For row-major `centers`. Only squared distances up to `reach` are exact; the others come out above it.
std::vector<Separation> measure_separations(const std::vector<double>& centers, int dimensions,
                                            double reach = std::numeric_limits<double>::infinity());

/// Labels and scores the points by `centers`, which are in the frame, as the stage "assign".
template <class Real>
FuzzyClustering<Real> make_clustering(const Context& context, const PointBlocks<Real>& points,
                                      const Frame& frame, const std::vector<double>& centers,
                                      double fuzzifier, bool memberships);

}  // namespace miniclust
