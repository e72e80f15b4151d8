#pragma once

#include "core/parallel/context.hpp"
#include "core/sparse_grid/grid.hpp"

namespace miniclust {

/// No hat exceeds this at any of all ranks' `points`, on a grid whose largest subspace has so many `cells`.
template <class Real>
double bound_on_hats(const Context& context, std::int64_t cells, const Matrix<const Real>& points);

/// The right-hand side of the paper's equation 12: each hat's mean over all ranks' `points`, which
/// are in the unit cube's coordinates. Terms are rounded to fixed point one by one, so the result
/// does not depend on ranks, threads or the order of the points. Subspaces before `first_subspace`
/// are left at 0. Adds the counted work to `work`.
template <class Real>
Vector<double> mean_of_hats(const Context& context, const Grid& grid, const Matrix<const Real>& points,
                            StageRecord& work, int first_subspace = 0);

}  // namespace miniclust
