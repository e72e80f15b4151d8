#include "core/sparse_grid/problem.hpp"

#include <algorithm>

#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"
#include "core/sparse_grid/defaults.hpp"
#include "core/sparse_grid/kernels.hpp"
#include "core/sparse_grid/unit_cube.hpp"

namespace miniclust {
namespace {

/// Scales the points, finds the distinct ones and estimates their density.
template <class Real>
void fit_points(const Context& context, const Matrix<const Real>& points, Problem<Real>& problem) {
  SparseGridParams& params = problem.params;
  SparseGridModel& model = problem.estimate.model;
  CubeFit fit;
  Matrix<const Real> coordinates;
  {
    const Stage stage(context, "scale");
    fit = fit_unit_cube(context, points, params.scaling);
    model.scaling = fit.scaling;
    coordinates = apply_scaling(context.exec, points, model.scaling);
  }
  {
    const Stage stage(context, "neighbors");
    problem.set = make_point_set(context, coordinates);
  }
  const GlobalId distinct = problem.set.total_vertices;
  if (params.axes || !params.level) {
    const Stage stage(context, "scale");
    model.axes = choose_axes(context, coordinates, fit.varying,
                             params.axes.value_or(affordable_axes(distinct)), !params.axes);
    coordinates = project(context.exec, coordinates, model.axes);
    params.axes = coordinates.extent_int(1);
  }
  if (restore_estimate(context, coordinates.extent_int(1), params, problem.estimate)) return;
  estimate_density(context, coordinates, distinct, params, problem.estimate);
  coordinates = {};
  offer_checkpoint<Real>(context, params, problem.estimate, problem.set, nullptr);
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
Matrix<std::uint8_t> mark_far_edges(const ExecSpace& exec, const NeighborGraph<Real>& graph,
                                    const Vector<const Real>& radii) {
  const auto neighbors = flat(graph.neighbors);
  const auto distances = flat(graph.distances);
  const auto far = make_matrix<std::uint8_t>(exec, "miniclust::neighbors::far_edges",
                                             graph.neighbors.extent(0), graph.neighbors.extent(1));
  constexpr auto factor = static_cast<Real>(near_radii * near_radii);
  Kokkos::parallel_for(
      "miniclust::neighbors::far_edges", range(exec, far.size()), KOKKOS_LAMBDA(std::int64_t edge) {
        far.data()[edge] =
            neighbors(edge) != no_neighbor && distances(edge) > factor * radii(neighbors(edge)) ? 1 : 0;
      });
  return far;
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
void connect_points(const Context& context, Problem<Real>& problem) {
  SparseGridParams& params = problem.params;
  if (!params.neighbors)
    params.neighbors = static_cast<int>(
        std::clamp<GlobalId>(problem.set.total_rows - 1, 1, default_neighbors(problem.set.total_vertices)));
  std::optional<NeighborGraph<Real>> graph = restore_graph(context, problem.set);
  if (!graph) {
    {
      Stage stage(context, "neighbors");
      graph = make_neighbor_graph(context, problem.set, params, stage.record);
    }
    offer_checkpoint(context, params, problem.estimate, problem.set, &*graph);
  }
  const Stage stage(context, "neighbors");
  problem.halo = graph->halo;
  problem.recall = graph->recall;
  problem.neighbors = graph->neighbors;
  problem.radii = find_radii(context.exec, *graph);
  if (params.threshold.kind == Threshold::Kind::automatic)
    problem.far_edges =
        mark_far_edges<Real>(context.exec, *graph, problem.halo.with_ghosts(context, problem.radii));
  graph.reset();
  const Matrix<const Real> own =
      project<Real>(context.exec, std::exchange(problem.set.points, {}), problem.estimate.model.axes);
  problem.coordinates = problem.halo.with_ghosts(context, own);
}

}  // namespace

template <class Real>
Problem<Real> prepare_problem(const Context& context, const Matrix<const Real>& points,
                              const SparseGridParams& params) {
  check_params(params, context.comm.sum(static_cast<GlobalId>(points.extent(0))), points.extent_int(1));
  Problem<Real> problem;
  problem.params = params;
  fit_points(context, points, problem);
  if (!problem.estimate.converged)
    context.observer->warn(concat("the solve stopped at sparse_grid.cg_max_iterations, ",
                                  params.cg_max_iterations, ", before it met its tolerance"));
  connect_points(context, problem);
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
    bound_weights(exec, graph, problem.far_edges);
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
