#pragma once

#include "core/graph/components.hpp"
#include "core/hierarchy/neighbor_density.hpp"
#include "core/numerics/repeated_rows.hpp"
#include "core/numerics/weights.hpp"
#include "core/sparse_grid/clustering.hpp"
#include "core/sparse_grid/estimate.hpp"
#include "core/sparse_grid/lazy_graph.hpp"
#include "core/sparse_grid/operators.hpp"

namespace miniclust {

/// All that no threshold changes: the density estimate and the neighbour graph.
template <class Real>
struct Problem {
  SparseGridParams params;  ///< With the automatic choices filled in.
  DensityEstimate estimate;
  WeightedRows<Real> rows;  ///< Without its points.
  PointSet<Real> set;       ///< It keeps its points only under `threshold: auto`.
  std::optional<double> recall;
  Matrix<const Real>
      coordinates;           ///< (vertices, axes) On the grid. A fixed threshold has them for each slot.
  Vector<const Real> radii;  ///< (vertices) Squared. Only with `keep_reach`.

  // Under a fixed threshold:
  Halo halo;
  Matrix<const LocalId> neighbors;

  // Under `threshold: auto`:
  NeighborDensity neighbor_density;
  std::optional<RepeatedRows> repeats;

  /// Gives each of this rank's input rows the value of its vertex, or `absent` if its weight is 0.
  template <class T>
  [[nodiscard]] Vector<T> to_rows(const Context& context, const Vector<T>& values, T absent) const {
    return rows.to_rows(context.exec, set.to_rows(context, values), absent);
  }
  /// Of a cluster under a fixed threshold, in the units of the vertices' multiplicity.
  [[nodiscard]] GlobalId least_component() const {
    return rows.in_units(params.min_cluster_size).value_or(paper_min_cluster_size * rows.per_row);
  }
};

template <class Real>
Problem<Real> prepare_problem(const Context& context, const Matrix<const Real>& points,
                              const SparseGridParams& params, const Vector<const double>& weights = {});

/// The part of cluster_sparse_grid that follows the density estimate and the neighbour graph.
template <class Real>
SparseGridResult<Real> find_clusters(const Context& context, Problem<Real> problem);

/// The neighbour graph, weighted by the problem's present density.
template <class Real>
class DensityGraph {
 public:
  DensityGraph(const Context& context, const Problem<Real>& problem);
  DensityGraph(const DensityGraph&) = delete;
  DensityGraph& operator=(const DensityGraph&) = delete;

  /// Adds the work of the midpoints evaluated since the last call.
  void report(StageRecord& work);

  LazyGraph<Real> graph;
  Groups basins;

 private:
  std::unique_ptr<Density<Real>> density_;
  StageRecord work_;
};

}  // namespace miniclust
