#pragma once

#include <vector>

#include "core/fuzzy/params.hpp"
#include "core/parallel/context.hpp"

namespace miniclust {

/// The quality of one set of centres. The objective and the Xie-Beni indices are in the units of the
/// scaled input, and every sum over points is weighted.
struct FuzzyScores {
  int clusters = 0;
  std::int64_t iterations = 0;
  bool converged = false;
  bool collapsed = false;  ///< Centres fell together. Such a set is never chosen, and its scores are NaN.
  double objective = 0;    ///< Equation 1.
  double xie_beni = 0;
  double xie_beni_unsquared = 0;              ///< Equation 6.
  double partition_coefficient = 0;           ///< Equation 4.
  double modified_partition_coefficient = 0;  ///< Equation 5.
};

/// All that is needed to label new points.
struct FuzzyModel {
  std::vector<double> centers;  ///< (clusters, d), in the input's units and in label order.
  double fuzzifier = 0;
  Scaling frame;  ///< From the input's units to those in which distances are computed. It has no shift.

  [[nodiscard]] int dimensions() const { return static_cast<int>(frame.origin.size()); }
  [[nodiscard]] int clusters() const { return static_cast<int>(centers.size()) / dimensions(); }
};

/// The result of fcm or dfcm. Views hold this rank's rows; the rest is the same on every rank.
template <class Real>
struct FuzzyClustering {
  FuzzyModel model;          ///< Centres that are nearest to no point come last.
  Vector<Label> labels;      ///< The cluster of the largest membership.
  Matrix<Real> memberships;  ///< (rows, clusters), or empty if they were not asked for.
  FuzzyScores scores;
  std::vector<FuzzyScores> candidates;  ///< Of fcm: every count that it tried, in rising order.
};

/// Fuzzy c-means for each count from `min_clusters` to `max_clusters`; returns the best by the validity
/// index. `points` is this rank's block, and `weights` is empty or has a value for each of its rows.
/// The stages are "prepare", "seed", "iterate", "score" (for a range) and "assign".
/// Throws InputError on unfit input, and if the centres fall together for every count.
template <class Real>
FuzzyClustering<Real> cluster_fcm(const Context& context, const Matrix<const Real>& points,
                                  const Vector<const Real>& weights, const FcmParams& params);

/// Labels new points by a stored model, whose training points get their own labels back. `scores` is
/// not set. Throws InputError if the points or the model are unfit.
template <class Real>
FuzzyClustering<Real> predict_fuzzy(const Context& context, const FuzzyModel& model,
                                    const Matrix<const Real>& points, bool memberships);

/// The (rows, clusters) memberships of any finite `points` under a fitted model, for callers that take them a
/// piece at a time.
template <class Real>
Matrix<Real> find_memberships(const ExecSpace& exec, const FuzzyModel& model,
                              const Matrix<const Real>& points);

}  // namespace miniclust
