#pragma once

// The four costly steps, by the kernels that `params.kernels` names.

#include <memory>

#include "core/neighbors/neighbor_graph.hpp"
#include "core/sparse_grid/model.hpp"
#include "core/sparse_grid/operators.hpp"
#include "core/sparse_grid/params.hpp"

namespace miniclust {

/// As mean_of_hats. Entries of points that are not `active`, if that is given, are ignored.
template <class Real>
Vector<double> compute_rhs(const Context& context, const Grid& grid, const std::vector<std::uint8_t>& active,
                           const Matrix<const Real>& coordinates, const PointWeights& weights,
                           int first_subspace, const SparseGridParams& params, StageRecord& work);

template <class Real>
std::unique_ptr<MassMatrix> make_mass_matrix(const Context& context, const SparseGridModel& model,
                                             const SparseGridParams& params);

template <class Real>
std::unique_ptr<Density<Real>> make_density(const ExecSpace& exec, const SparseGridModel& model,
                                            const SparseGridParams& params);

/// `params.neighbors` must be set.
template <class Real>
NeighborGraph<Real> make_neighbor_graph(const Context& context, const PointSet<Real>& set,
                                        const SparseGridParams& params, StageRecord& work);

}  // namespace miniclust
