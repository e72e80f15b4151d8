#pragma once

#include "core/neighbors/point_set.hpp"
#include "core/pic/affinity.hpp"

namespace miniclust {

/// An affinity between all pairs, which is never stored.
template <class Real>
class DenseAffinity : public Affinity<Real> {
 public:
  void multiply(const Context& context, const Vector<Real>& x, const Vector<Real>& y) const final;
  void advance(const Context& context, const Step<Real>& step) const final;

  /// y = A x, for one column or a multiple of 8.
  virtual void product(const Context& context, const Matrix<Real>& x, const Matrix<Real>& y) const = 0;
  /// Sets `degree` to A 1, or to 0 where that is below `least`.
  void find_degrees(const Context& context, double least);
};

/// A_ij = exp(-|x_i - x_j|^2 / (2 width^2)) between all input rows, with a zero diagonal, for vectors
/// that are equal on equal points. Entries below 2^-40 (single) or 2^-80 (double) count as 0.
/// Each product recomputes the tiles that hold any other. Every rank keeps a copy of all points.
template <class Real>
std::unique_ptr<Affinity<Real>> make_rbf_affinity(const Context& context, const PointSet<Real>& set,
                                                  double width);

/// A width at which even outlying points reach several others. `set` has two vertices or more.
template <class Real>
double choose_rbf_width(const Context& context, const PointSet<Real>& set);

/// A_ij = (1 + cos(x_i, x_j)) / 2 with a zero diagonal, over this rank's block of `points`. A row of
/// zeros has cosine 0 with every row. A product takes O(n d) and one small sum over the ranks.
template <class Real>
std::unique_ptr<Affinity<Real>> make_cosine_affinity(const Context& context,
                                                     const Matrix<const Real>& points);

/// (rows, d + 1) F, with F F^T the affinity but for its diagonal: each row is (1, x / |x|) / sqrt 2.
template <class Real>
Matrix<Real> cosine_features(const ExecSpace& exec, const Matrix<const Real>& points);

}  // namespace miniclust
