#pragma once

#include "core/sparse_grid/landscape.hpp"
#include "core/sparse_grid/problem.hpp"

namespace miniclust {

/// With `min_cluster_size`, a vertex weighs its rows. Without, it weighs its rows over the mean, and
/// at least one point: then repeating all rows changes nothing, and one crowded point outweighs no cluster.
template <class Real>
Masses weigh_vertices(const ExecSpace& exec, const Problem<Real>& problem);

/// Gives each vertex its leaf's cluster, or makes it noise:
/// - if its radius is over `near_radii` times the typical one in that cluster, a geometric mean, and it is
///   under three times as dense as the background or a thousand times as sparse as the cluster; or
/// - if the cluster is background: it has over twice the typical radius of all points, and is wide, or
///   five times as sparse as all points would be if spread evenly.
///
/// Labels are below the number of leaves.
template <class Real>
Vector<Label> assign_vertices(const Context& context, const Problem<Real>& problem,
                              const Vector<const Real>& density, const Vector<const Label>& leaf,
                              const std::vector<Label>& cluster_of_leaf);

}  // namespace miniclust
