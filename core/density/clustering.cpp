#include "core/density/clustering.hpp"

#include <algorithm>
#include <cmath>

#include "core/hierarchy/hierarchy.hpp"
#include "core/neighbors/nearest_labels.hpp"
#include "core/numerics/conditioning.hpp"
#include "core/numerics/scaling.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/buffer_pool.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/parameter.hpp"

namespace miniclust {
namespace {

template <class Real>
Matrix<const Real> map_rows(const ExecSpace& exec, const Matrix<const Real>& points,
                            const DensityModel& model) {
  if (model.metric == Metric::cosine) return normalize_rows(exec, points);
  return apply_conditioning(exec, points, model.columns);
}

/// Under the cosine, `conditioning` stays empty.
template <class Real>
ConditionedPoints<Real> prepare(const Context& context, const Matrix<const Real>& points,
                                const Vector<const double>& weights, const DensityParams& params,
                                Conditioning& conditioning) {
  const Stage stage(context, "scale");
  WeightedRows<Real> rows = weigh_rows(context, points, weights);
  if (params.metric == Metric::euclidean) {
    conditioning =
        fit_conditioning(context, rows, params.scaling, periods_of(params.periodic, points.extent_int(1)));
    return condition_points(context, rows, conditioning);
  }
  find_bounds(context, rows.points);  // Refuses values that are not finite.
  context.observer->note("scaling: each row to the length 1");
  rows.points = normalize_rows(context.exec, rows.points);
  return {rows};
}

/// The map from the hierarchy's densities to those of the result: `factor` times their `power`.
struct DensityScale {
  double factor = 1;
  double power = 1;
  KOKKOS_FUNCTION double operator()(float density) const {
    return factor * Kokkos::pow(density, static_cast<float>(power / 2)) *
           Kokkos::pow(density, static_cast<float>(power / 2));
  }
};

/// For positions in so many `columns`, of which `factor` maps the input's unit, and a vertex's `mean_weight`.
DensityScale physical_scale(const NeighborDensity& density, int columns, double factor, double mean_weight) {
  // Among evenly scattered points the j-th neighbour's ball holds j of them. The 0.7 offsets the bias of
  // inverting a noisy volume.
  double squares = 0;
  for (int j = 1; j <= density.averaged; ++j) squares += std::pow(j - 0.7, 2.0 / columns) / density.averaged;
  const double unit_ball = std::pow(std::acos(-1.0), columns / 2.0) / std::tgamma(columns / 2.0 + 1);
  return {mean_weight * std::pow(std::sqrt(squares) * factor / density.unit_radius, columns) / unit_ball,
          columns / density.exponent};
}

template <class Real>
NeighborGraph<Real> connect(const Context& context, const PointSet<Real>& set, const Vector<GlobalId>& hashes,
                            NeighborSearch search, bool by_input_rows) {
  if (auto restored = restore_graph(context, set)) return *restored;
  NeighborGraph<Real> graph;
  {
    Stage stage(context, "neighbors");
    // Ties then go by the points themselves, and not by the order of the rows.
    PointSet<Real> by_hash = set;
    by_hash.rows = hashes;
    graph = search == NeighborSearch::exact
                ? find_neighbors(context, by_hash, HierarchyRules::neighbors, stage.record)
                : find_approximate_neighbors(context, by_hash, HierarchyRules::neighbors, stage.record);
  }
  if (context.observer->restored_checkpoint() == nullptr && context.observer->checkpoint_due()) {
    Snapshot snapshot;
    if (by_input_rows) save_graph(context, set, graph, snapshot);
    context.observer->save_checkpoint(snapshot);
  }
  return graph;
}

/// (vertices) The squared radii that give those densities.
template <class Real>
Vector<Real> radii_at(const ExecSpace& exec, const NeighborDensity& density,
                      const Vector<const float>& densities) {
  const double unit = density.unit_radius * density.unit_radius;
  const double power = -2 / density.exponent;
  return tabulate<Real>(
      exec, "miniclust::density::radii", densities.size(),
      KOKKOS_LAMBDA(std::int64_t v) { return unit * Kokkos::pow(densities(v), power); });
}

template <class Real>
void fill_rows(const Context& context, const PointSet<Real>& set, const WeightedRows<Real>& rows,
               const NeighborDensity& density, const Hierarchy& hierarchy, const DensityScale& scale,
               bool keep_reach, DensityResult<Real>& result) {
  const ExecSpace& exec = context.exec;
  result.labels = rows.to_rows(exec, set.to_rows(context, hierarchy.labels), noise_label);
  result.strengths = rows.to_rows(exec, set.to_rows(context, hierarchy.strengths), 0.0F);
  const auto densities = set.to_rows(context, hierarchy.densities);
  result.density = rows.to_rows(exec,
                                tabulate<double>(
                                    exec, "miniclust::density::densities", densities.size(),
                                    KOKKOS_LAMBDA(std::int64_t i) { return scale(densities(i)); }),
                                0.0);
  if (keep_reach)
    result.reach = rows.to_rows(
        exec, find_reach<Real>(exec, radii_at<Real>(exec, density, densities), result.model.columns),
        Real{-1});
}

}  // namespace

template <class Real>
DensityResult<Real> cluster_by_rules(const Context& context, const Matrix<const Real>& points,
                                     const DensityParams& params, const HierarchyRules& rules,
                                     const Vector<const double>& weights) {
  check_params(params, context.comm.sum(static_cast<GlobalId>(points.extent(0))), points.extent_int(1));
  const BufferPool pool(context.exec);
  Conditioning conditioning;
  ConditionedPoints<Real> prepared = prepare(context, points, weights, params, conditioning);
  WeightedRows<Real>& rows = prepared.rows;
  const int columns = params.metric == Metric::cosine ? points.extent_int(1) : conditioning.varying_columns();
  PointSet<Real> set;
  Vector<GlobalId> hashes;
  {
    const Stage stage(context, "order");
    set = make_point_set(context, std::exchange(rows.points, {}), mapped_periods(conditioning.columns),
                         std::exchange(rows.units, {}));
    hashes = hash_vertices(context.exec, set);
  }
  DensityResult<Real> result;
  NeighborDensity density;
  {
    const NeighborGraph<Real> graph = connect(context, set, hashes, params.search, !rows.has_other_rows);
    Stage stage(context, "density");
    density = estimate_neighbor_density(context, set, graph, std::exchange(hashes, {}), columns, rules);
    // A distance is compared with a multiple of the last and added up; an edge is read and stored.
    const auto vertices = static_cast<double>(density.halo.owned());
    stage.record.flops = 3.0 * static_cast<double>(graph.distances.size());
    stage.record.bytes = static_cast<double>(graph.distances.size() * sizeof(Real) +
                                             2 * density.neighbors.size() * sizeof(LocalId)) +
                         vertices * (sizeof(GlobalId) + sizeof(Height) + sizeof(LocalId));
    result.recall = graph.recall;
  }
  Hierarchy hierarchy = find_hierarchy(context, set, density, prepared.repeats,
                                       {params.clusters, rows.in_units(params.min_cluster_size), rules});
  if (hierarchy.clusters < params.clusters.value_or(0))
    context.observer->warn(concat("density.clusters is ", *params.clusters, ", but the density has only ",
                                  hierarchy.clusters, " peaks"));

  const Stage stage(context, "labels");
  result.model = {params.metric, conditioning.columns};
  result.physical = conditioning.proportional && columns <= 3 && set.total_vertices > 1;
  DensityScale scale;
  if (result.physical)
    scale = physical_scale(
        density, columns, std::ranges::max(conditioning.columns, {}, &ColumnMap::factor).factor,
        rows.unit * static_cast<double>(set.total_multiplicity) / static_cast<double>(set.total_vertices));
  fill_rows(context, set, rows, density, hierarchy, scale, params.keep_reach, result);
  result.clusters = hierarchy.clusters;
  result.dimension = density.dimension;
  result.tree = std::move(hierarchy.tree);
  for (double& border : result.tree.border_density) border = scale(static_cast<float>(border));
  return result;
}

template <class Real>
DensityResult<Real> cluster_density(const Context& context, const Matrix<const Real>& points,
                                    const DensityParams& params, const Vector<const double>& weights) {
  return cluster_by_rules(context, points, params, {}, weights);
}

template <class Real>
DensityResult<Real> predict_density(const Context& context, const Matrix<const Real>& known,
                                    const DensityResult<Real>& result, const Matrix<const Real>& points) {
  const ExecSpace& exec = context.exec;
  const DensityModel& model = result.model;
  if (points.extent(1) != known.extent(1) ||
      (model.metric == Metric::euclidean && model.columns.size() != known.extent(1)))
    throw InputError(concat("the points have ", points.extent(1), " columns, but the model has ",
                            model.metric == Metric::euclidean ? model.columns.size() : known.extent(1)));
  if (context.comm.any(result.reach.size() != known.extent(0)))
    throw InputError("prediction needs the result of these known rows, made with keep_reach");
  find_bounds(context, points);  // Refuses values that are not finite.
  const NearestLabels<Real> nearest =
      label_by_nearest<Real>(context, map_rows(exec, known, model), result.labels, result.reach,
                             map_rows(exec, points, model), mapped_periods(model.columns));
  DensityResult<Real> prediction;
  const auto labels = prediction.labels = nearest.labels;
  const auto strengths = prediction.strengths = fetch_rows(context, result.strengths, nearest.rows);
  Kokkos::parallel_for(
      "miniclust::predict::strengths", range(exec, labels.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (labels(i) == noise_label) strengths(i) = 0;
      });
  prediction.clusters = result.clusters;
  return prediction;
}

MINICLUST_INSTANTIATE(cluster_by_rules);
MINICLUST_INSTANTIATE(cluster_density);
MINICLUST_INSTANTIATE(predict_density);

}  // namespace miniclust
