#pragma once

#include <cstdint>
#include <vector>

#include "core/numerics/scaling_mode.hpp"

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

}  // namespace miniclust
