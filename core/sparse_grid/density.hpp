#pragma once

#include <memory>

#include "core/parallel/observer.hpp"
#include "core/portable/views.hpp"
#include "core/sparse_grid/grid.hpp"

namespace miniclust {

/// Places at which to evaluate: the rows of `points` or, if `pairs` has rows, the midpoints of those pairs of
/// rows.
template <class Real>
struct Places {
  Matrix<const Real> points;    ///< (points, d) In the unit cube's coordinates.
  Matrix<const LocalId> pairs;  ///< (places, 2)

  [[nodiscard]] KOKKOS_FUNCTION bool are_midpoints() const { return pairs.extent(1) == 2; }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t count() const {
    return are_midpoints() ? pairs.extent(0) : points.extent(0);
  }
  [[nodiscard]] KOKKOS_FUNCTION Real coordinate(std::int64_t place, int j) const {
    return are_midpoints() ? (points(pairs(place, 0), j) + points(pairs(place, 1), j)) / 2 : points(place, j);
  }
};

/// A function on the unit cube, 0 outside it. A value depends on its place alone.
template <class Real>
class Density {
 public:
  virtual ~Density() = default;

  /// The value at each place. Adds the counted work to `work`.
  [[nodiscard]] virtual Vector<Real> evaluate(const ExecSpace& exec, const Places<Real>& places,
                                              StageRecord& work) const = 0;
};

/// The sum of the grid's hats, weighted by `alpha`, at one load and one FMA a subspace.
template <class Real>
std::unique_ptr<Density<Real>> make_subspace_density(const ExecSpace& exec, const Grid& grid,
                                                     const Vector<const double>& alpha);

}  // namespace miniclust
