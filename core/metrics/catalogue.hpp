#pragma once

#include <vector>

#include "core/parallel/context.hpp"

namespace miniclust {

/// What is known of the clusters whose labels are in `labels`, which is this rank's even_share of all.
/// Matrices are row-major, in the points' units. A cluster without rows or weight has NaN for what it lacks.
struct Catalogue {
  RowRange labels;
  std::vector<GlobalId> size;  ///< Rows.
  std::vector<double> weight;  ///< The sum of their weights.
  std::vector<double> center;  ///< (clusters, d) Their weighted mean.
  std::vector<double> radius;  ///< Their weighted rms distance from it.
  /// (clusters, d) The corners of the bounding box. Around a centre near a periodic face, it sticks out.
  std::vector<double> low;
  std::vector<double> high;
  std::vector<double> peak_position;  ///< (clusters, d) Of the densest row. Both are empty without a density.
  std::vector<double> peak_density;
};

/// Each of these may be empty.
struct CatalogueOptions {
  Vector<const double> weights{};  ///< (rows)
  Vector<const double> density{};  ///< (rows)
  std::vector<double> periodic{};  ///< (d) The box's lengths, with 0 for an open column.
};

/// Describes the `clusters` that `labels` gives to this rank's block of `points`, which may have no columns.
/// The result depends on neither the ranks nor the threads.
template <class Real>
Catalogue make_catalogue(const Context& context, const Matrix<const Real>& points,
                         const Vector<const Label>& labels, Label clusters,
                         const CatalogueOptions& options = {});

}  // namespace miniclust
