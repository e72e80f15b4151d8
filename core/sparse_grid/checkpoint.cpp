#include "core/sparse_grid/estimate.hpp"

namespace miniclust {
namespace {

/// All of the estimate but its surpluses.
Snapshot describe_problem(const Context& context, const SparseGridParams& params,
                          const DensityEstimate& estimate) {
  const SparseGridModel& model = estimate.model;
  Snapshot snapshot;
  std::vector<double>& depths = snapshot.shared["depths"];
  for (int s = 0; s < model.grid.subspaces(); ++s)
    depths.insert(depths.end(), model.grid.depths(s).begin(), model.grid.depths(s).end());
  if (!model.columns.empty()) snapshot.shared["conditioned"] = {1};
  snapshot.shared["rhs"] = to_host(context.exec, estimate.rhs);
  if (!model.active.empty()) snapshot.shared["active"].assign(model.active.begin(), model.active.end());
  snapshot.shared["choices"] = {static_cast<double>(params.level.value_or(0)), params.lambda.value_or(0),
                                static_cast<double>(params.refine.steps),
                                static_cast<double>(params.refine.by), estimate.converged ? 1.0 : 0.0};
  return snapshot;
}

}  // namespace

template <class Real>
void offer_checkpoint(const Context& context, const SparseGridParams& params, const DensityEstimate& estimate,
                      const PointSet<Real>& set, const NeighborGraph<Real>* graph) {
  if (!context.observer->checkpoint_due()) return;
  Snapshot snapshot = describe_problem(context, params, estimate);
  snapshot.shared["alpha"] = estimate.model.alpha;
  if (graph != nullptr) save_graph(context, set, *graph, snapshot);
  context.observer->save_checkpoint(snapshot);
}

void offer_solve_checkpoint(const Context& context, const SparseGridParams& params,
                            const DensityEstimate& estimate, const Vector<const double>& alpha,
                            const SolveState& state) {
  if (!context.observer->checkpoint_due()) return;
  Snapshot snapshot = describe_problem(context, params, estimate);
  snapshot.shared["solve"] = {static_cast<double>(estimate.surplus_steps),
                              static_cast<double>(state.iteration), state.previous_norm};
  snapshot.shared["solve_alpha"] = to_host(context.exec, alpha);
  snapshot.shared["solve_residual"] = to_host(context.exec, state.residual);
  snapshot.shared["solve_direction"] = to_host(context.exec, state.direction);
  context.observer->save_checkpoint(snapshot);
}

bool restore_estimate(const Context& context, int dimensions, SparseGridParams& params,
                      DensityEstimate& estimate) {
  const Snapshot* snapshot = context.observer->restored_checkpoint();
  if (snapshot == nullptr) return false;
  SparseGridModel& model = estimate.model;
  model.grid = Grid(dimensions, 1);
  const std::vector<double>& depths = snapshot->shared.at("depths");
  for (auto first = depths.begin(); first < depths.end(); first += dimensions)
    model.grid.add(Depths(first, first + dimensions));
  const ExecSpace& exec = context.exec;
  const auto vector = [&](const char* name) {
    return to_device(exec, "miniclust::solve::restored", snapshot->shared.at(name));
  };
  estimate.rhs = vector("rhs");
  if (const auto active = snapshot->shared.find("active"); active != snapshot->shared.end())
    model.active.assign(active->second.begin(), active->second.end());
  const std::vector<double>& choices = snapshot->shared.at("choices");
  if (choices.at(0) > 0) params.level = static_cast<int>(choices.at(0));
  params.lambda = choices.at(1);
  params.refine.steps = static_cast<int>(choices.at(2));
  params.refine.by = static_cast<Refinement>(choices.at(3));
  estimate.converged = choices.at(4) != 0;
  if (const auto solve = snapshot->shared.find("solve"); solve != snapshot->shared.end()) {
    model.alpha = snapshot->shared.at("solve_alpha");
    estimate.surplus_steps = static_cast<int>(solve->second.at(0));
    estimate.unfinished = {static_cast<int>(solve->second.at(1)), solve->second.at(2),
                           vector("solve_residual"), vector("solve_direction")};
    return false;
  }
  model.alpha = snapshot->shared.at("alpha");
  estimate.mean = RepeatableDot(exec, model.alpha.size())(exec, vector("alpha"), estimate.rhs);
  return true;
}

MINICLUST_INSTANTIATE(offer_checkpoint);

}  // namespace miniclust
