#include "core/sparse_grid/kernels.hpp"

#include "core/sparse_grid/streaming/streaming.hpp"

namespace miniclust {

template <class Real>
Vector<double> compute_rhs(const Context& context, const Grid& grid, const std::vector<std::uint8_t>& active,
                           const Matrix<const Real>& coordinates, const PointWeights& weights,
                           int first_subspace, const SparseGridParams& params, StageRecord& work) {
  if (params.kernels == SparseGridKernels::streaming) {
    const StreamedHats hats = list_streamed_hats(context.exec, grid, active, first_subspace);
    return stream_mean_of_hats(context, hats, coordinates, work);
  }
  return mean_of_hats(context, grid, coordinates, work, first_subspace, weights);
}

template <class Real>
std::unique_ptr<MassMatrix> make_mass_matrix(const Context& context, const SparseGridModel& model,
                                             const SparseGridParams& params) {
  if (params.kernels == SparseGridKernels::streaming)
    return make_streaming_mass_matrix<Real>(context,
                                            list_streamed_hats(context.exec, model.grid, model.active));
  return make_swept_mass_matrix(context.exec, model.grid);
}

template <class Real>
std::unique_ptr<Density<Real>> make_density(const ExecSpace& exec, const SparseGridModel& model,
                                            const SparseGridParams& params) {
  const auto alpha = to_device(exec, "miniclust::evaluate::alpha", model.alpha);
  if (params.kernels == SparseGridKernels::streaming)
    return make_streaming_density<Real>(exec, list_streamed_hats(exec, model.grid, model.active), alpha);
  return make_subspace_density<Real>(exec, model.grid, alpha);
}

template <class Real>
NeighborGraph<Real> make_neighbor_graph(const Context& context, const PointSet<Real>& set,
                                        const SparseGridParams& params, StageRecord& work) {
  const int k = params.neighbors.value_or(0);
  if (params.kernels == SparseGridKernels::streaming)
    return find_binned_neighbors(context, set, k, params.bins, work);
  if (params.search == NeighborSearch::approximate) return find_approximate_neighbors(context, set, k, work);
  return find_neighbors(context, set, k, work);
}

MINICLUST_INSTANTIATE(compute_rhs);
MINICLUST_INSTANTIATE(make_mass_matrix);
MINICLUST_INSTANTIATE(make_density);
MINICLUST_INSTANTIATE(make_neighbor_graph);

}  // namespace miniclust
