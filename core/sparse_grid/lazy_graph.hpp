#pragma once

#include <cstdint>
#include <functional>
#include <limits>

#include "core/parallel/halo.hpp"

namespace miniclust {

/// The weight of an edge that does not count.
template <class Real>
inline constexpr Real no_weight = -std::numeric_limits<Real>::infinity();

/// Edge `v * k + j` leads from owned vertex v to its j-th neighbour.
using EdgeId = std::int64_t;

/// A graph whose edges weigh the least height at their ends and their middle. The middle is costly,
/// and most edges never decide anything, so a weight stays at its bound, the lower end's height,
/// until the edge is *settled*.
template <class Real>
struct LazyGraph {
  Halo halo;
  Matrix<const LocalId> neighbors;  ///< (vertices, k) Slots, or negative.
  Vector<const GlobalId> rows;      ///< (vertices) For breaking ties.
  Vector<const Real> heights;       ///< (slots)
  /// The heights halfway between the slots in each row of a (count, 2) matrix.
  std::function<Vector<Real>(const Matrix<const LocalId>&)> middle_heights;

  Matrix<Real> weights;  ///< (vertices, k)
  Matrix<std::uint8_t> settled;
};

/// Sets `weights` to the bounds, from the other fields.
template <class Real>
void bound_weights(const ExecSpace& exec, LazyGraph<Real>& graph);

/// Makes the weights of the distinct `edges` exact.
template <class Real>
void settle_edges(const ExecSpace& exec, const LazyGraph<Real>& graph, const Vector<const EdgeId>& edges);

/// For each vertex, the global number of its nearest higher neighbour if the edge to that one does
/// not dip below the vertex, and otherwise its own. Such an edge survives every threshold that the
/// vertex survives, so the trees of this forest, the *basins*, never have to be split.
template <class Real>
Vector<GlobalId> climb(const ExecSpace& exec, const LazyGraph<Real>& graph);

}  // namespace miniclust
