#pragma once

// The paper's algorithms 1 to 4. They compare every pair and know nothing of subspaces, so they serve
// any grid. Their counted operations are those of the paper's Table 1.

#include <cstdint>
#include <memory>
#include <vector>

#include "core/neighbors/neighbor_graph.hpp"
#include "core/sparse_grid/operators.hpp"

namespace miniclust {

/// Some or all points of a grid, the same on every rank.
struct StreamedHats {
  Matrix<const std::int32_t> level;  ///< (N, d) From 1.
  Matrix<const std::int32_t> index;  ///< (N, d) Odd.
  Vector<const std::int64_t> place;  ///< (N) Where each stands in a vector over the grid.
  std::int64_t places = 0;           ///< The length of such vectors. Results are 0 in the other places.
  std::int64_t cells = 1;            ///< Of the grid's largest subspace.
};

/// The points that `active` marks, or all if it is empty, from `first_subspace` on.
StreamedHats list_streamed_hats(const ExecSpace& exec, const Grid& grid,
                                const std::vector<std::uint8_t>& active = {}, int first_subspace = 0);

/// Algorithm 1: each hat's mean over all ranks' `points`, in 6 N m d operations.
template <class Real>
Vector<double> stream_mean_of_hats(const Context& context, const StreamedHats& hats,
                                   const Matrix<const Real>& points, StageRecord& work);

/// Algorithm 2: a product recomputes B in the precision Real, in 14 N^2 d operations. Ranks split the rows.
template <class Real>
std::unique_ptr<MassMatrix> make_streaming_mass_matrix(const Context& context, const StreamedHats& hats);

/// Algorithm 3, in 3 m^2 d operations: the vertex of row r falls in bin r mod `bins`, each bin offers
/// its nearest, and the k nearest offers are the neighbours. As in the authors' code, a vertex is its
/// own first neighbour. Every rank holds a copy of all points. k is at most `bins`.
template <class Real>
NeighborGraph<Real> find_binned_neighbors(const Context& context, const PointSet<Real>& set, int k, int bins,
                                          StageRecord& work);

/// The evaluations of algorithm 4, at 6 N d operations a place.
template <class Real>
std::unique_ptr<Density<Real>> make_streaming_density(const ExecSpace& exec, const StreamedHats& hats,
                                                      const Vector<const double>& alpha);

}  // namespace miniclust
