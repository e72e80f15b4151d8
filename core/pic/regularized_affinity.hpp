#pragma once

// Regularised spectral clustering (Qin and Rohe, 2013). In a sparse graph, the cheapest cut may be one that
// takes off a few dangling vertices. Raising every degree by the mean degree makes such a cut costly.

#include "core/pic/graphs.hpp"

namespace miniclust {

/// Whether one of the clusters is only a dangling set. Such a set has under 1% of their mean size; or under
/// 10%, with fewer than three edges at a vertex or with no gap in the `eigenvalues` to set it off. `labels`
/// has this rank's even_share of the vertices.
bool has_dangling_cluster(const Context& context, const EdgeList& graph, const Vector<const Label>& labels,
                          int clusters, const std::vector<double>& eigenvalues);

/// (D + t I)^-1 A for the mean degree t. `degree` holds those of `arcs`, for the vertices `keys`.
template <class Real>
std::unique_ptr<Affinity<Real>> make_regularized_affinity(const Context& context,
                                                          const Vector<const GlobalId>& keys, Arcs&& arcs,
                                                          const Vector<const double>& degree);

}  // namespace miniclust
