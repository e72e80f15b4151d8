#pragma once

#include <optional>

#include "core/neighbors/limits.hpp"
#include "core/neighbors/point_set.hpp"
#include "core/neighbors/search.hpp"

namespace miniclust {

/// For each query, its k nearest vertices of a PointSet, nearest first, ties going to the lower row.
template <class Real>
struct NeighborGraph {
  Matrix<LocalId> neighbors;  ///< (queries, k) Slots of `halo`; `no_neighbor` where the vertices ran out.
  Matrix<Real> distances;     ///< (queries, k) Squared; infinite beside `no_neighbor`.
  Halo halo;                  ///< Over the vertices.
  std::optional<double> recall{};  ///< Of an approximate search.
};

/// The exact graph in which the queries are this rank's vertices. A vertex is not its own neighbour.
/// Adds its counted work to `work`.
template <class Real>
NeighborGraph<Real> find_neighbors(const Context& context, const PointSet<Real>& set, int k,
                                   StageRecord& work);

/// The same for any `queries`, which stay on their rank. A vertex at a query's position counts.
template <class Real>
NeighborGraph<Real> find_nearest(const Context& context, const PointSet<Real>& set,
                                 const Matrix<const Real>& queries, int k, StageRecord& work);

/// As find_neighbors, but a box is opened only within a share of the radius. In many dimensions
/// nearly every box touches a query's ball, yet the neighbours lie in the nearest few. An exact search
/// of one sample steers the search to a recall of 96%, and another sample gives the graph's `recall`.
/// If the exact search takes over `costly` distances a query, rounds of random buckets replace the walk of a
/// rank's own tree. Which neighbours are missed depends on the ranks and threads. In a periodic box the
/// search is exact.
template <class Real>
NeighborGraph<Real> find_approximate_neighbors(const Context& context, const PointSet<Real>& set, int k,
                                               StageRecord& work, double costly = 2e5);

/// The input rows of the vertices in `graph.neighbors`, in its shape; -1 for `no_neighbor`.
template <class Real>
Matrix<GlobalId> neighbor_rows(const Context& context, const PointSet<Real>& set,
                               const NeighborGraph<Real>& graph);

/// Adds the graph to a checkpoint, in terms of input rows.
template <class Real>
void save_graph(const Context& context, const PointSet<Real>& set, const NeighborGraph<Real>& graph,
                Snapshot& snapshot);

/// The graph of the checkpoint that the run resumes from, if that has one, on any number of ranks.
template <class Real>
std::optional<NeighborGraph<Real>> restore_graph(const Context& context, const PointSet<Real>& set);

}  // namespace miniclust
