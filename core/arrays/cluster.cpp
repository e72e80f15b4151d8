#include "core/arrays/cluster.hpp"

#include <unistd.h>

#include <cmath>
#include <concepts>
#include <limits>

#include "core/arrays/call.hpp"
#include "core/arrays/model.hpp"
#include "core/arrays/stream.hpp"
#include "core/dbscan/clustering.hpp"
#include "core/metrics/catalogue.hpp"
#include "core/numerics/weights.hpp"
#include "core/parallel/halo.hpp"
#include "core/pic/clustering.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/parameter.hpp"
#include "core/portable/select.hpp"

namespace miniclust {
namespace arrays {
namespace {

template <class Real>
struct Input {
  Matrix<const Real> points;  ///< Less `offset`.
  Vector<const double> weights;
  std::vector<double> offset{};
  std::vector<double> periods{};
  bool catalogue = false;
};

template <class Params>
std::vector<double> box_of(const Params& params, int columns) {
  if constexpr (requires { params.periodic; }) return periods_of(params.periodic, columns);
  return {};
}

bool depends_on_origin(const DensityParams& params) { return params.metric == Metric::cosine; }
bool depends_on_origin(const SparseGridParams& params) { return params.scaling == ScalingMode::none; }
bool depends_on_origin(const PicParams& params) { return params.affinity == PicAffinity::cosine; }
bool depends_on_origin(const DbscanParams& /*params*/) { return false; }
bool depends_on_origin(const FuzzyParams& /*params*/) { return false; }

template <class Real>
NamedArrays describe(const Context& context, const Input<Real>& input, const Vector<const Label>& labels,
                     Label clusters, const Vector<const double>& density = {}) {
  if (!input.catalogue) return {};
  const Communicator& comm = context.comm;
  const Catalogue mine =
      make_catalogue(context, input.points, labels, clusters, {input.weights, density, input.periods});
  NamedArrays all;
  all["size"] = cast_all(comm.all_gather(mine.size));
  all["weight"] = comm.all_gather(mine.weight);
  if (input.points.extent(1) == 0) return all;
  all["radius"] = comm.all_gather(mine.radius);
  all["center"] = add_offset(comm.all_gather(mine.center), input.offset);
  all["low"] = add_offset(comm.all_gather(mine.low), input.offset);
  all["high"] = add_offset(comm.all_gather(mine.high), input.offset);
  if (!comm.any(density.size() > 0)) return all;
  all["peak_position"] = add_offset(comm.all_gather(mine.peak_position), input.offset);
  all["peak_density"] = comm.all_gather(mine.peak_density);
  return all;
}

template <class Real>
void refuse_unused_weights(const Context& context, const Input<Real>& input) {
  if (!input.catalogue && context.comm.any(input.weights.size() > 0))
    throw InputError("dbscan and pic take weights only for a catalogue");
}

/// A host grants a grid's many small allocations until it ends the process, so the size is checked first.
template <class Real>
void check_grid_size(const Context& context, const Matrix<const Real>& points,
                     const SparseGridParams& params) {
  const GlobalId rows = context.comm.sum(static_cast<GlobalId>(points.extent(0)));
  check_params(params, rows, points.extent_int(1));
  const double needed =
      estimate_memory(params, rows, points.extent_int(1), sizeof(Real), context.comm.size()).grid_bytes;
  const double held = context.comm.min(static_cast<double>(sysconf(_SC_PHYS_PAGES)) *
                                       static_cast<double>(sysconf(_SC_PAGESIZE)));
  if (needed > held)
    throw InputError(concat("the grid needs ", needed / 1e9, " GB, but the machine has ", held / 1e9,
                            "; lower sparse_grid.level"));
}

template <class Real>
Clustering<Real> run(const Context& context, const Input<Real>& input, const DensityParams& params) {
  const DensityResult<Real> result = cluster_density(context, input.points, params, input.weights);
  Clustering<Real> host = on_host(context, result, input.offset);
  host.catalogue = describe(context, input, result.labels, result.clusters, result.density);
  return host;
}

template <class Real>
Clustering<Real> run(const Context& context, const Input<Real>& input, const DbscanParams& params) {
  refuse_unused_weights(context, input);
  const DbscanResult result = cluster_dbscan(context, input.points, params);
  Clustering<Real> host{.labels = to_host(context.exec, result.labels), .clusters = result.clusters};
  host.core = to_host(context.exec, result.core);
  host.catalogue = describe(context, input, result.labels, result.clusters);
  host.figures["radius"] = result.radius;
  return host;
}

template <class Real>
Clustering<Real> run(const Context& context, const Input<Real>& input, const SparseGridParams& params) {
  check_grid_size(context, input.points, params);
  const SparseGridResult<Real> result = cluster_sparse_grid(context, input.points, params, input.weights);
  Clustering<Real> host = on_host(context, result, input.offset);
  host.catalogue =
      describe(context, input, result.labels, result.clusters, convert<double>(context.exec, result.density));
  return host;
}

/// A power of two to divide weights by, if they lie too far from 1 for single precision.
double weight_unit(const Context& context, const Vector<const double>& weights) {
  const double largest = check_weights(context, weights, weights.size());
  return largest > 0 && std::abs(std::ilogb(largest)) > 40 ? std::ldexp(1.0, std::ilogb(largest)) : 1;
}

template <class Real>
Vector<const Real> in_unit(const ExecSpace& exec, const Vector<const double>& weights, double unit) {
  return tabulate<Real>(
      exec, "miniclust::arrays::weights", weights.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return weights(i) / unit; });
}

template <class Real>
Clustering<Real> fit_centers(const Context& context, const Input<Real>& input,
                             const Vector<const Real>& weights, FcmParams params) {
  params.initial_centers = add_offset(params.initial_centers, input.offset, -1);
  return on_host(context, cluster_fcm(context, input.points, weights, params), input.offset);
}

template <class Real>
Clustering<Real> fit_centers(const Context& context, const Input<Real>& input,
                             const Vector<const Real>& weights, const DfcmParams& params) {
  return start_stream(context, input.points, weights, params, input.offset);
}

template <class Real, std::derived_from<FuzzyParams> Params>
Clustering<Real> run(const Context& context, const Input<Real>& input, const Params& params) {
  const double unit = weight_unit(context, input.weights);
  Clustering<Real> host =
      fit_centers(context, input, in_unit<Real>(context.exec, input.weights, unit), params);
  host.figures["objective"] *= unit;
  host.model["weight_unit"].push_back(unit);
  if (input.catalogue)
    host.catalogue = describe(
        context, input, to_device(context.exec, "miniclust::arrays::labels", host.labels), host.clusters);
  return host;
}

template <class Real>
Clustering<Real> finish_pic(const Context& context, const Input<Real>& input, const PicResult<Real>& result) {
  Clustering<Real> host{.labels = to_host(context.exec, result.labels),
                        .clusters = result.clusters,
                        .converged = result.converged};
  host.embedding = to_host(context.exec, result.embedding);
  host.catalogue = describe(context, input, result.labels, result.clusters);
  host.figures["iterations"] = result.products;
  host.figures["embedding_width"] = context.comm.max(result.embedding.extent_int(1));
  return host;
}

template <class Real>
Clustering<Real> run(const Context& context, const Input<Real>& input, const PicParams& params) {
  refuse_unused_weights(context, input);
  if (!input.periods.empty() && params.affinity != PicAffinity::knn)
    throw InputError("input.periodic goes only with pic.affinity=knn");
  return finish_pic(context, input, cluster_pic(context, input.points, params));
}

}  // namespace
}  // namespace arrays

template <class Real, class Params>
Clustering<Real> cluster_in(const AnyArray& points, const Params& params, const CallOptions& options,
                            const AnyArray& weights) {
  check_ranges(params);
  const arrays::Call call(options);
  const Context& context = call.context;
  const int columns = arrays::count_columns(context, points);
  arrays::Input<Real> input;
  input.catalogue = options.catalogue;
  input.periods = arrays::box_of(params, columns);
  std::vector<bool> free(columns, !arrays::depends_on_origin(params));
  for (std::size_t j = 0; j < input.periods.size(); ++j) free[j] = free[j] && input.periods[j] == 0;
  input.offset = arrays::find_offset(context, points, std::numeric_limits<Real>::digits, free);
  input.points = arrays::load_rows<Real>(context, points, input.offset);
  input.weights = arrays::load_weights(context, weights, input.points.extent(0));
  return arrays::run(context, input, params);
}

#define MINICLUST_METHOD(Params)                                          \
  template decltype(cluster_in<float, Params>) cluster_in<float, Params>; \
  template decltype(cluster_in<double, Params>) cluster_in<double, Params>
MINICLUST_METHOD(DensityParams);
MINICLUST_METHOD(DbscanParams);
MINICLUST_METHOD(SparseGridParams);
MINICLUST_METHOD(FcmParams);
MINICLUST_METHOD(DfcmParams);
MINICLUST_METHOD(PicParams);

template <class Real>
Clustering<Real> cluster_graph(const GraphRef& graph, const PicParams& params, const CallOptions& options,
                               const AnyArray& weights) {
  if (params.affinity != PicAffinity::knn || params.subsample < 1 || !params.periodic.empty())
    throw InputError("pic.affinity, pic.subsample and input.periodic need points, but the input is a graph");
  const arrays::Call call(options);
  const Context& context = call.context;
  const ExecSpace& exec = context.exec;
  const std::vector<GlobalId> starts = context.comm.offsets(static_cast<GlobalId>(graph.rows));
  if (starts.back() == 0) throw InputError("the graph has no vertices");
  const arrays::Input<Real> input{Matrix<const Real>(static_cast<const Real*>(nullptr), graph.rows, 0),
                                  arrays::load_weights(context, weights, graph.rows),
                                  {},
                                  {},
                                  options.catalogue};
  arrays::refuse_unused_weights(context, input);
  const auto edges = make_matrix<GlobalId>(exec, "miniclust::arrays::edges", graph.count, 2);
  const auto affinities =
      make_vector<double>(exec, "miniclust::arrays::affinities", graph.weights != nullptr ? graph.count : 0);
  copy_to_device(exec, graph.edges, edges);
  copy_to_device(exec, graph.weights, affinities);

  PicResult<Real> result = cluster_pic<Real>(context, EdgeList{edges, affinities, starts.back()}, params);
  const auto mine =
      make_sequence(exec, "miniclust::arrays::vertices", graph.rows, starts[context.comm.rank()]);
  result.labels = fetch_rows(context, result.labels, mine);
  result.embedding = fetch_rows(context, result.embedding, mine);
  return arrays::finish_pic(context, input, result);
}

MINICLUST_INSTANTIATE(cluster_graph);

}  // namespace miniclust
