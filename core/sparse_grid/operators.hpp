#pragma once

// The three operators of the density estimate: evaluation, the right-hand side and the mass matrix.

#include <cstdint>
#include <memory>

#include "core/parallel/context.hpp"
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

/// No hat exceeds this at any of all ranks' `points`, on a grid whose largest subspace has so many `cells`.
template <class Real>
double bound_on_hats(const Context& context, std::int64_t cells, const Matrix<const Real>& points);

/// Without `units`, every point weighs 1. The other two are over all ranks.
struct PointWeights {
  Vector<const GlobalId> units{};
  double greatest = 1;
  double total = 0;
};

/// The right-hand side of the paper's equation 12: each hat's mean over all ranks' `points`, which
/// are in the unit cube's coordinates. Terms are rounded to fixed point one by one, so the result
/// does not depend on ranks, threads or the order of the points. Subspaces before `first_subspace`
/// are left at 0. Adds the counted work to `work`.
template <class Real>
Vector<double> mean_of_hats(const Context& context, const Grid& grid, const Matrix<const Real>& points,
                            StageRecord& work, int first_subspace = 0, const PointWeights& weights = {});

/// B of the paper's equation 12: the inner products of the grid's hats. Every rank has whole vectors.
class MassMatrix {
 public:
  virtual ~MassMatrix() = default;

  /// Sets `product` to B x, and adds the counted work to `work`.
  virtual void apply(const Context& context, const Vector<const double>& x, const Vector<double>& product,
                     StageRecord& work) const = 0;
};

/// Two exact ways to apply B by sweeps along the grid's lines.
enum class SweepScheme : std::uint8_t {
  cheaper,
  factored,  ///< B = (L_1 ... L_d)(L_1^T ... L_d^T): 2d sweeps, but a line costs its length squared.
  up_down,   ///< Finer to coarser and back: 3 * 2^(d-1) - 2 sweeps, each near linear.
};

/// With `by_teams`, a whole team sums for each coarse hat on a long line.
std::unique_ptr<MassMatrix> make_swept_mass_matrix(const ExecSpace& exec, const Grid& grid,
                                                   SweepScheme scheme = SweepScheme::cheaper,
                                                   bool by_teams = on_gpu);

}  // namespace miniclust
