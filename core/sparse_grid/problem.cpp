#include "core/sparse_grid/problem.hpp"

#include <algorithm>

#include "core/numerics/conditioning.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"
#include "core/sparse_grid/defaults.hpp"
#include "core/sparse_grid/kernels.hpp"
#include "core/sparse_grid/unit_cube.hpp"

namespace miniclust {
namespace {

bool is_automatic(const SparseGridParams& params) {
  return params.threshold.kind == Threshold::Kind::automatic;
}

/// A checkpoint of format 1 holds a grid over columns that were not conditioned.
bool conditions_columns(const Context& context, const SparseGridParams& params) {
  const Snapshot* restored = context.observer->restored_checkpoint();
  return is_automatic(params) && params.scaling != ScalingMode::none &&
         (restored == nullptr || restored->shared.contains("conditioned"));
}

PointWeights sum_weights(const Context& context, const Vector<const GlobalId>& units) {
  const GlobalId greatest = max_of<GlobalId>(
      context.exec, "miniclust::rhs::heaviest", units.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return units(i); });
  return {units, static_cast<double>(context.comm.max(greatest)),
          static_cast<double>(sum_units(context, units))};
}

/// `cube`, which applies to conditioned values, as a map of values that are only compressed.
Scaling after_conditioning(Scaling cube, const std::vector<ColumnMap>& columns) {
  for (std::size_t j = 0; j < columns.size(); ++j) {
    cube.origin[j] = columns[j].origin + (columns[j].factor == 0 ? 0 : cube.origin[j] / columns[j].factor);
    cube.factor[j] *= columns[j].factor;
  }
  return cube;
}

template <class Real>
Vector<Real> find_radii(const ExecSpace& exec, const NeighborGraph<Real>& graph) {
  const auto neighbors = graph.neighbors;
  const auto distances = graph.distances;
  return tabulate<Real>(
      exec, "miniclust::neighbors::radii", neighbors.extent(0), KOKKOS_LAMBDA(std::int64_t v) {
        int last = neighbors.extent_int(1) - 1;
        while (last >= 0 && neighbors(v, last) == no_neighbor) --last;
        return last < 0 ? 0 : distances(v, last);
      });
}

template <class Real>
Vector<EdgeId> list_edges(const ExecSpace& exec, const LazyGraph<Real>& graph) {
  const auto weights = flat(graph.weights);
  constexpr Real none = no_weight<Real>;
  return select_indices<EdgeId>(
      exec, "miniclust::evaluate::edges", weights.size(),
      KOKKOS_LAMBDA(std::int64_t edge) { return weights(edge) > none; });
}

template <class Real>
void connect_points(const Context& context, Problem<Real>& problem, int varying_columns) {
  SparseGridParams& params = problem.params;
  const bool automatic = is_automatic(params);
  if (!params.neighbors)
    params.neighbors = static_cast<int>(std::clamp<GlobalId>(
        problem.set.total_rows - 1, 1, default_neighbors(params, problem.set.total_vertices)));
  Vector<GlobalId> hashes;
  std::optional<NeighborGraph<Real>> graph = restore_graph(context, problem.set);
  const bool restored = graph.has_value();
  {
    Stage stage(context, "neighbors");
    PointSet<Real> searched = problem.set;
    if (automatic) hashes = hash_vertices(context.exec, problem.set);
    // Ties then go by the points themselves, and not by the order of the rows.
    if (automatic && params.kernels == SparseGridKernels::fast) searched.rows = hashes;
    if (!restored) graph = make_neighbor_graph(context, searched, params, stage.record);
  }
  if (!restored && !problem.rows.has_other_rows)
    offer_checkpoint(context, params, problem.estimate, problem.set, &*graph);
  const Stage stage(context, "neighbors");
  problem.recall = graph->recall;
  if (params.keep_reach) problem.radii = find_radii(context.exec, *graph);
  if (automatic) {
    problem.neighbor_density =
        estimate_neighbor_density(context, problem.set, *graph, hashes, varying_columns, {});
  } else {
    problem.halo = graph->halo;
    problem.neighbors = graph->neighbors;
  }
}

/// Scales the points, finds the distinct ones and estimates their density. Then finds their neighbours.
template <class Real>
void fit_points(const Context& context, Matrix<const Real> points, const Vector<const double>& weights,
                Problem<Real>& problem) {
  const ExecSpace& exec = context.exec;
  SparseGridParams& params = problem.params;
  SparseGridModel& model = problem.estimate.model;
  CubeFit fit;
  Matrix<const Real> coordinates;
  {
    const Stage stage(context, "scale");
    problem.rows = weigh_rows(context, points, weights);
    if (conditions_columns(context, params)) {
      const Conditioning conditioning = fit_conditioning(context, problem.rows, params.scaling);
      ConditionedPoints<Real> conditioned = condition_points(context, problem.rows, conditioning);
      model.columns = conditioning.columns;
      problem.repeats = std::move(conditioned.repeats);
      problem.rows = std::move(conditioned.rows);
    }
    points = std::exchange(problem.rows.points, {});
    if (problem.rows.weighted)
      problem.estimate.weights = sum_weights(context, std::exchange(problem.rows.units, {}));
    fit = fit_unit_cube(context, points, params.scaling, !model.columns.empty());
    model.scaling = after_conditioning(fit.scaling, model.columns);
    if (model.columns.empty()) points = apply_scaling(exec, points, fit.scaling);
  }
  const auto in_cube = [&](const Matrix<const Real>& rows) -> Matrix<const Real> {
    if (model.columns.empty()) return rows;
    return apply_scaling(exec, rows, fit.scaling);
  };
  {
    const Stage stage(context, "neighbors");
    problem.set = make_point_set(context, points, {}, problem.estimate.weights.units);
  }
  const GlobalId distinct = problem.set.total_vertices;
  {
    const Stage stage(context, "scale");
    coordinates = in_cube(std::exchange(points, {}));
    if (params.axes || !params.level) {
      model.axes = choose_axes(context, coordinates, fit.varying,
                               params.axes.value_or(affordable_axes(distinct)), !params.axes);
      coordinates = project(exec, coordinates, model.axes);
      params.axes = coordinates.extent_int(1);
    }
  }
  const bool restored = restore_estimate(context, coordinates.extent_int(1), params, problem.estimate);
  if (!restored) estimate_density(context, coordinates, distinct, params, problem.estimate);
  coordinates = {};
  problem.estimate.weights = {};
  if (!restored) offer_checkpoint<Real>(context, params, problem.estimate, problem.set, nullptr);
  if (!problem.estimate.converged)
    context.observer->warn(concat("the solve stopped at sparse_grid.cg_max_iterations, ",
                                  params.cg_max_iterations, ", before it met its tolerance"));
  connect_points(context, problem, static_cast<int>(fit.varying.size()));
  const Stage stage(context, "scale");
  problem.coordinates = project(exec, in_cube(problem.set.points), model.axes);
  if (is_automatic(params)) return;
  problem.set.points = {};
  problem.coordinates = problem.halo.with_ghosts(context, problem.coordinates);
}

}  // namespace

template <class Real>
Problem<Real> prepare_problem(const Context& context, const Matrix<const Real>& points,
                              const SparseGridParams& params, const Vector<const double>& weights) {
  if (params.kernels == SparseGridKernels::streaming && context.comm.any(weights.size() > 0))
    throw InputError("input.weights needs sparse_grid.kernels: fast; the paper's kernels have no weights");
  check_params(params, context.comm.sum(static_cast<GlobalId>(points.extent(0))), points.extent_int(1));
  Problem<Real> problem;
  problem.params = params;
  fit_points(context, points, weights, problem);
  return problem;
}

template <class Real>
DensityGraph<Real>::DensityGraph(const Context& context, const Problem<Real>& problem) {
  const ExecSpace& exec = context.exec;
  Vector<GlobalId> parents;
  {
    Stage stage(context, "evaluate");
    density_ = make_density<Real>(exec, problem.estimate.model, problem.params);
    const Matrix<const Real> coordinates = problem.coordinates;
    const Matrix<const Real> own(coordinates.data(), problem.halo.owned(), coordinates.extent(1));
    graph.halo = problem.halo;
    graph.neighbors = problem.neighbors;
    graph.rows = problem.set.rows;
    graph.heights = problem.halo.with_ghosts(context, density_->evaluate(exec, {own, {}}, work_));
    graph.middle_heights = [this, exec, coordinates](const Matrix<const LocalId>& pairs) {
      return density_->evaluate(exec, {coordinates, pairs}, work_);
    };
    bound_weights(exec, graph);
    // The paper's algorithm 4 evaluates every midpoint, needed or not.
    if (problem.params.kernels == SparseGridKernels::streaming)
      settle_edges<Real>(exec, graph, list_edges(exec, graph));
    parents = climb(exec, graph);
    report(stage.record);
  }
  const Stage stage(context, "components");
  basins = find_trees(context, parents);
}

template <class Real>
void DensityGraph<Real>::report(StageRecord& work) {
  work.flops += work_.flops;
  work.bytes += work_.bytes;
  work.counts["evaluations"] += work_.counts["evaluations"];
  work_ = {};
}

MINICLUST_INSTANTIATE(prepare_problem);
template class DensityGraph<float>;
template class DensityGraph<double>;

}  // namespace miniclust
