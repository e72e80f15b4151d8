#pragma once

// How many clusters there are, and whether those that were found lie apart.

#include "core/hierarchy/neighbor_density.hpp"
#include "core/pic/clustering.hpp"

namespace miniclust {

/// For a run on other rows or with other parameters than the caller's, which a checkpoint cannot serve. It
/// can still be stopped. Unless it `reports`, its notes and warnings are dropped.
Context without_checkpoints(const Context& context, bool reports);

/// The count of `method: density`.
template <class Real>
int count_clusters(const Context& context, const Matrix<const Real>& points, const PicParams& params);

/// The count after which the graph's eigenvalues fall most clearly.
template <class Real>
int count_clusters(const Context& context, const EdgeList& graph, GlobalId vertices, const PicParams& params);

/// The density against which borders are judged.
template <class Real>
NeighborDensity density_for_borders(const Context& context, const PointSet<Real>& set,
                                    const NeighborGraph<Real>& graph);

/// Warns, and returns false, if two of the `clusters` meet along a border that is as dense and as open as
/// their insides. `labels` is for this rank's input rows.
bool check_borders(const Context& context, const NeighborDensity& density, const Vector<const GlobalId>& rows,
                   const Vector<const Label>& labels, int clusters);

}  // namespace miniclust
