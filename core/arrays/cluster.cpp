#include "core/arrays/cluster.hpp"

#include <cstdlib>
#include <mutex>

#include "core/dbscan/clustering.hpp"
#include "core/density/clustering.hpp"
#include "core/fuzzy/dfcm.hpp"
#include "core/pic/clustering.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/select.hpp"
#include "core/sparse_grid/clustering.hpp"

namespace miniclust {
namespace {

std::mutex one_call_at_a_time;

Context start_context(const CallOptions& options) {
  if (Kokkos::is_finalized()) throw std::logic_error("miniclust was called after Kokkos::finalize");
  if (!Kokkos::is_initialized()) {
    Kokkos::initialize(Kokkos::InitializationSettings().set_disable_warnings(true));
    std::atexit([] {
      if (Kokkos::is_initialized()) Kokkos::finalize();
    });
  }
  return Context(options.comm != nullptr ? *options.comm : Communicator::without_mpi(), ExecSpace(),
                 options.observer);
}

/// The array in row-major order, in the memory where it lies. It is copied only if it is not in that order.
template <class Space, class Real>
Kokkos::View<const Real**, Kokkos::LayoutRight, typename Space::memory_space> in_row_order(
    const Space& space, const ArrayRef<Real>& array) {
  using Rows = Kokkos::View<Real**, Kokkos::LayoutRight, typename Space::memory_space>;
  const auto columns = static_cast<std::int64_t>(array.columns);
  if (array.row_stride == columns && (columns == 1 || array.column_stride == 1))
    return typename Rows::const_type(array.data, array.rows, array.columns);
  const Rows rows(Kokkos::view_alloc(space, Kokkos::WithoutInitializing, "miniclust::arrays::rows"),
                  array.rows, array.columns);
  Kokkos::parallel_for(
      "miniclust::arrays::reorder",
      Kokkos::RangePolicy<Space, Kokkos::IndexType<std::int64_t>>(space, 0, array.rows),
      KOKKOS_LAMBDA(std::int64_t i) {
        for (std::int64_t j = 0; j < columns; ++j)
          rows(i, j) = array.data[i * array.row_stride + j * array.column_stride];
      });
  space.fence("miniclust::arrays::reorder");
  return rows;
}

template <class Real>
Matrix<const Real> as_matrix(const Context& context, const ArrayRef<Real>& array) {
  const auto columns = static_cast<GlobalId>(array.columns);
  const GlobalId most = context.comm.max(columns);
  context.comm.share_input_errors([&] {
    if (columns == 0) throw InputError("the points have no columns");
    if (columns != most)
      throw InputError(concat("one rank's array has ", columns, " columns, but another's has ", most));
    if (array.data == nullptr && array.rows > 0) throw InputError("an array has rows, but its data is null");
  });
  if (array.on_device) return in_row_order(context.exec, array);
  return Kokkos::create_mirror_view_and_copy(MemorySpace(),
                                             in_row_order(Kokkos::DefaultHostExecutionSpace(), array));
}

template <class Real>
Clustering<Real> on_host(const ExecSpace& exec, const SparseGridResult<Real>& result) {
  return {to_host(exec, result.labels), result.clusters, result.converged, to_host(exec, result.density), {}, {}, {}, to_host(exec, result.strengths)};
}
template <class Real>
Clustering<Real> on_host(const ExecSpace& exec, const DensityResult<Real>& result) {
  const std::vector<double> density = to_host(exec, result.density);
  return {to_host(exec, result.labels), result.clusters, true, {density.begin(), density.end()}, {}, {}, {},
          to_host(exec, result.strengths)};
}
template <class Real>
Clustering<Real> on_host(const ExecSpace& exec, const FuzzyClustering<Real>& result) {
  return {to_host(exec, result.labels), result.model.clusters(),          result.scores.converged, {},
          result.model.centers,         to_host(exec, result.memberships)};
}
template <class Real>
Clustering<Real> on_host(const ExecSpace& exec, const PicResult<Real>& result) {
  return {to_host(exec, result.labels),   result.clusters, result.converged, {}, {}, {},
          to_host(exec, result.embedding)};
}

template <class Real>
Clustering<Real> on_host(const ExecSpace& exec, const DbscanResult& result) {
  return {.labels = to_host(exec, result.labels), .clusters = result.clusters, .core = to_host(exec, result.core)};
}

}  // namespace

template <class Real, class Params>
Clustering<Real> cluster(const ArrayRef<Real>& points, const Params& params, const CallOptions& options,
                         const ArrayRef<Real>& weights) {
  const std::scoped_lock lock(one_call_at_a_time);
  const Context context = start_context(options);
  const Matrix<const Real> rows = as_matrix(context, points);
  const Matrix<const Real> column = as_matrix(context, weights);
  if (weights.columns != 1)
    throw InputError(concat("the weights have ", weights.columns, " columns; use one"));
  if ((std::is_same_v<Params, DbscanParams> || std::is_same_v<Params, PicParams>) && context.comm.any(weights.rows > 0))
    throw InputError("dbscan and pic take no weights");
  if constexpr (std::is_same_v<Params, DensityParams>)
    return on_host(context.exec, cluster_density(context, rows, params, convert<double>(context.exec, flat(column))));
  else if constexpr (std::is_same_v<Params, DbscanParams>)
    return on_host<Real>(context.exec, cluster_dbscan(context, rows, params));
  else if constexpr (std::is_same_v<Params, SparseGridParams>)
    return on_host(context.exec, cluster_sparse_grid(context, rows, params, convert<double>(context.exec, flat(column))));
  else if constexpr (std::is_same_v<Params, FcmParams>)
    return on_host(context.exec, cluster_fcm(context, rows, flat(column), params));
  else if constexpr (std::is_same_v<Params, DfcmParams>)
    return on_host(context.exec, cluster_dfcm(context, rows, flat(column), params));
  else
    return on_host(context.exec, cluster_pic(context, rows, params));
}

#define MINICLUST_METHOD(Params)                                    \
  template decltype(cluster<float, Params>) cluster<float, Params>; \
  template decltype(cluster<double, Params>) cluster<double, Params>
MINICLUST_METHOD(DensityParams);
MINICLUST_METHOD(DbscanParams);
MINICLUST_METHOD(SparseGridParams);
MINICLUST_METHOD(FcmParams);
MINICLUST_METHOD(DfcmParams);
MINICLUST_METHOD(PicParams);

}  // namespace miniclust
