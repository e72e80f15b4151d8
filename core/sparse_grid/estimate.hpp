#pragma once

#include <optional>

#include "core/neighbors/neighbor_graph.hpp"
#include "core/parallel/context.hpp"
#include "core/sparse_grid/model.hpp"
#include "core/sparse_grid/operators.hpp"
#include "core/sparse_grid/params.hpp"
#include "core/sparse_grid/solve.hpp"

namespace miniclust {

struct DensityEstimate {
  SparseGridModel model;
  PointWeights weights;      ///< Of the points, while the grid is built.
  Vector<const double> rhs;  ///< (grid points)
  double mean = 0;           ///< Of the density over the points: the dot product of the surpluses and `rhs`.
  bool converged = true;     ///< Whether the last solve met its tolerance.
  int surplus_steps = 0;     ///< Of refinement, so far.
  std::optional<SolveState> unfinished;  ///< Of a solve that stopped for a checkpoint.
};

/// Builds the grid and solves for the density of `coordinates`, which hold `distinct` different points.
/// Fills in the automatic grid parameters of `params`, such that they give the same grid again.
/// An unfinished `estimate` is carried on. Long solves offer checkpoints.
template <class Real>
void estimate_density(const Context& context, const Matrix<const Real>& coordinates, GlobalId distinct,
                      SparseGridParams& params, DensityEstimate& estimate);

/// Solves on the estimate's grid, starting from its surpluses, with `params.lambda`. `mass` is that grid's
/// matrix, and is made if it is null.
template <class Real>
void solve_density(const Context& context, const SparseGridParams& params, DensityEstimate& estimate,
                   std::shared_ptr<MassMatrix>& mass);

/// Saves the estimate, and the graph if there is one, when the observer wants a checkpoint.
template <class Real>
void offer_checkpoint(const Context& context, const SparseGridParams& params, const DensityEstimate& estimate,
                      const PointSet<Real>& set, const NeighborGraph<Real>* graph);

/// The same during a solve, whose present surpluses are `alpha`.
void offer_solve_checkpoint(const Context& context, const SparseGridParams& params,
                            const DensityEstimate& estimate, const Vector<const double>& alpha,
                            const SolveState& state);

/// Fills in what a checkpoint has of the estimate, and returns whether that is finished.
bool restore_estimate(const Context& context, int dimensions, SparseGridParams& params,
                      DensityEstimate& estimate);

}  // namespace miniclust
