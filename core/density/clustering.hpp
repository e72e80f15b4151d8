#pragma once

#include "core/density/params.hpp"
#include "core/parallel/context.hpp"

namespace miniclust {

/// How rows become the points between which distances are taken.
struct DensityModel {
  Metric metric = Metric::euclidean;
  std::vector<ColumnMap> columns;  ///< Empty under the cosine.
};

template <class Real>
struct DensityResult {
  Vector<Label> labels;     ///< (this rank's rows)
  Vector<float> strengths;  ///< (this rank's rows) From 0, for noise, to 1.
  Vector<double> density;   ///< (this rank's rows)
  /// Whether densities are weights for each unit of the input's volume, as they are for positions. Otherwise
  /// they are relative to that of a typical point.
  bool physical = false;
  Label clusters = 0;
  double dimension = 0;          ///< Intrinsic.
  std::optional<double> recall;  ///< Of an approximate neighbour search, estimated on a sample.
  ClusterTree tree;
  DensityModel model;
  /// (this rank's rows) With `keep_reach`: the squared mapped distance within which a new point joins.
  Vector<Real> reach;
};

/// Clusters this rank's block of `points`, which is (rows, d), by the density of each one's neighbours.
/// `weights` is empty, or has a value for each row. A row of weight 0 is noise.
template <class Real>
DensityResult<Real> cluster_density(const Context& context, const Matrix<const Real>& points,
                                    const DensityParams& params, const Vector<const double>& weights = {});

/// Gives each of `points` the label and strength of the nearest row of `known`, whose result was made with
/// `keep_reach`, or makes it noise if it lies beyond that one's reach. Sets `labels`, `strengths` and
/// `clusters`.
template <class Real>
DensityResult<Real> predict_density(const Context& context, const Matrix<const Real>& known,
                                    const DensityResult<Real>& result, const Matrix<const Real>& points);

struct HierarchyRules;

/// cluster_density under other constants, for the benchmark that tests each.
template <class Real>
DensityResult<Real> cluster_by_rules(const Context& context, const Matrix<const Real>& points,
                                     const DensityParams& params, const HierarchyRules& rules,
                                     const Vector<const double>& weights = {});

}  // namespace miniclust
