#include "core/sparse_grid/estimate.hpp"

#include <algorithm>

#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"
#include "core/sparse_grid/grid.hpp"
#include "core/sparse_grid/kernels.hpp"
#include "core/sparse_grid/refine.hpp"

namespace miniclust {
namespace {

int finest_bits(const Grid& grid) {
  int bits = 0;
  for (int s = 0; s < grid.subspaces(); ++s) bits = std::max(bits, depth_bits(grid.depths(s)));
  return bits;
}

int steps_by_surplus(const SparseGridParams& params) {
  return params.refine.by == Refinement::surplus ? params.refine.steps : 0;
}

/// Without a level, the data refine the grid until its budget is spent, unless the deck limits their steps.
int steps_by_data(const SparseGridParams& params) {
  if (params.refine.by == Refinement::data && params.refine.steps > 0) return params.refine.steps;
  return params.level ? 0 : max_subspace_bits;
}

/// Iterations from one chance of a checkpoint to the next: some seconds' worth on a CPU.
std::int64_t iterations_between_chances(const SparseGridParams& params, const Grid& grid) {
  return params.kernels == SparseGridKernels::streaming ? 1 : ceil_div(std::int64_t{1} << 26, grid.points());
}

/// Makes the first grid and its right-hand side, and settles the parameters that depend on it.
template <class Real>
void start_grid(const Context& context, const Matrix<const Real>& coordinates, GlobalId distinct,
                SparseGridParams& params, DensityEstimate& estimate) {
  Stage stage(context, "rhs");
  Grid& grid = estimate.model.grid;
  const int dimensions = coordinates.extent_int(1);
  const int steps = steps_by_data(params);
  const int level = params.level.value_or(starting_level(distinct, dimensions));
  grid = Grid(dimensions, level);
  if (steps == 0) {
    estimate.rhs = compute_rhs(context, grid, {}, coordinates, estimate.weights, 0, params, stage.record);
  } else {
    const auto means_of = [&](const Grid& tried, int first) {
      return to_host(context.exec, compute_rhs(context, tried, {}, coordinates, estimate.weights, first,
                                               params, stage.record));
    };
    estimate.rhs = to_device(context.exec, "miniclust::rhs::means",
                             refine_by_data(grid, means_of, distinct, grid_budget(distinct), steps));
  }
  if (!params.level && steps_by_surplus(params) == 0) {
    params.level = level;
    params.refine.by = Refinement::data;
    params.refine.steps = steps;
  }
  if (!params.lambda) params.lambda = default_lambda(dimensions, finest_bits(grid));
}

template <class Real>
void adapt_to_surpluses(const Context& context, const Matrix<const Real>& coordinates,
                        const SparseGridParams& params, DensityEstimate& estimate) {
  Stage stage(context, "rhs");
  SparseGridModel& model = estimate.model;
  // The fast kernels have the means of whole subspaces, and the streaming ones only of active points.
  const int known = params.kernels == SparseGridKernels::streaming ? 0 : model.grid.subspaces();
  coarsen_by_surplus(model, params.refine.coarsen);
  refine_by_surplus(model, params.refine.points);
  const auto rhs = compute_rhs(context, model.grid, model.active, coordinates, estimate.weights, known,
                               params, stage.record);
  if (known > 0) copy(context.exec, head(rhs, estimate.rhs.size()), estimate.rhs);
  estimate.rhs = rhs;
  ++estimate.surplus_steps;
}

}  // namespace

template <class Real>
void solve_density(const Context& context, const SparseGridParams& params, DensityEstimate& estimate,
                   std::shared_ptr<MassMatrix>& mass) {
  const ExecSpace& exec = context.exec;
  Stage stage(context, "solve");
  SparseGridModel& model = estimate.model;
  if (!mass) mass = make_mass_matrix<Real>(context, model, params);
  const auto alpha = make_filled(exec, "miniclust::solve::alpha", model.grid.points(), 0.0);
  copy_to_device(exec, model.alpha.data(), head(alpha, model.alpha.size()));
  const auto pause = [&](const SolveState& state) {
    if (state.iteration + estimate.surplus_steps > 0 &&
        state.iteration % iterations_between_chances(params, model.grid) == 0)
      offer_solve_checkpoint(context, params, estimate, alpha, state);
  };
  estimate.converged = solve_for_surpluses(
      context, *mass, to_device(exec, "miniclust::solve::active", model.active), estimate.rhs, alpha,
      {params.lambda.value_or(0), params.cg_tolerance, params.cg_max_iterations}, stage.record,
      std::exchange(estimate.unfinished, {}).value_or(SolveState()), pause);
  estimate.mean = RepeatableDot(exec, alpha.size())(exec, alpha, estimate.rhs);
  model.alpha = to_host(exec, alpha);
}

template <class Real>
void estimate_density(const Context& context, const Matrix<const Real>& coordinates, GlobalId distinct,
                      SparseGridParams& params, DensityEstimate& estimate) {
  if (!estimate.unfinished) start_grid(context, coordinates, distinct, params, estimate);
  while (true) {
    std::shared_ptr<MassMatrix> mass;
    solve_density<Real>(context, params, estimate, mass);
    if (estimate.surplus_steps >= steps_by_surplus(params)) break;
    mass.reset();
    adapt_to_surpluses(context, coordinates, params, estimate);
  }
  const SparseGridModel& model = estimate.model;
  const auto active = model.active.empty() ? model.grid.points() : std::ranges::count(model.active, 1);
  context.observer->note(concat("grid: ", active, " points in ", model.grid.subspaces(),
                                " subspaces, up to level ", finest_bits(model.grid) + 1));
}

MINICLUST_INSTANTIATE(estimate_density);
MINICLUST_INSTANTIATE(solve_density);

}  // namespace miniclust
