#pragma once

#include <optional>
#include <vector>

#include "core/sparse_grid/clustering.hpp"

namespace miniclust {

struct Trial {
  double lambda = 0;
  double threshold = 0;
  double score = 0;
};

template <class Real>
struct Tuning {
  std::vector<Trial> trials;  ///< In the order tried.
  Trial best;
  SparseGridResult<Real> result;  ///< With the best lambda and threshold.
};

/// The paper's nested search for lambda and one global threshold (its section 6.4). One neighbour
/// graph serves all trials, and one density every threshold. The score is the ARI against `truth` or,
/// without it, the modularity of the clusters in the neighbour graph.
template <class Real>
Tuning<Real> tune_sparse_grid(const Context& context, const Matrix<const Real>& points,
                              const std::optional<Vector<const Label>>& truth, const SparseGridParams& params,
                              const TuneParams& tune, const Vector<const double>& weights = {});

}  // namespace miniclust
