#pragma once

#include "core/graph/components.hpp"
#include "core/neighbors/point_set.hpp"
#include "core/sparse_grid/clustering.hpp"
#include "core/sparse_grid/estimate.hpp"
#include "core/sparse_grid/lazy_graph.hpp"
#include "core/sparse_grid/operators.hpp"

namespace miniclust {

/// A neighbour counts as near within this many times its own radius, the distance to its k-th
/// neighbour. In the plane, that is where the points become nine times as sparse.
inline constexpr double near_radii = 3;

/// All that no threshold changes: the density estimate and the neighbour graph.
template <class Real>
struct Problem {
  SparseGridParams params;  ///< With the automatic choices filled in.
  DensityEstimate estimate;
  PointSet<Real> set;  ///< Without its points.
  Halo halo;
  Matrix<const LocalId> neighbors;
  std::optional<double> recall;
  Matrix<const Real> coordinates;  ///< (slots, axes) On the grid.
  Vector<const Real> radii;        ///< (vertices) Squared.
  /// (vertices, k) To neighbours that are not near. Empty for a fixed threshold.
  Matrix<const std::uint8_t> far_edges;
};

template <class Real>
Problem<Real> prepare_problem(const Context& context, const Matrix<const Real>& points,
                              const SparseGridParams& params);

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
