#pragma once

#include "core/parallel/context.hpp"
#include "core/sparse_grid/model.hpp"
#include "core/sparse_grid/params.hpp"

namespace miniclust {

template <class Real>
struct SparseGridResult {
  Vector<Label> labels;     ///< (this rank's rows)
  Vector<Real> density;     ///< (this rank's rows) The estimate on the unit cube.
  Vector<float> strengths;  ///< (this rank's rows) From 0, for noise, to 1.
  Label clusters = 0;
  bool converged = true;         ///< Whether CG met its tolerance.
  std::optional<double> recall;  ///< Of an approximate neighbour search, estimated on a sample.
  /// The parameters that give this result again, with nothing left to choose. A threshold is a density.
  SparseGridParams used;
  SparseGridModel model;
  MergeTree tree;
  Vector<Label> leaf;  ///< (this rank's rows) In `tree`, or -1.
  /// (this rank's rows) With `keep_reach`: the squared scaled distance within which a new point joins.
  Vector<Real> reach;
};

/// Sparse grid density clustering of this rank's block of `points`, which is (rows, d). `weights` is empty,
/// or has a value for each row. A row of weight 0 is noise.
template <class Real>
SparseGridResult<Real> cluster_sparse_grid(const Context& context, const Matrix<const Real>& points,
                                           const SparseGridParams& params,
                                           const Vector<const double>& weights = {});

}  // namespace miniclust
