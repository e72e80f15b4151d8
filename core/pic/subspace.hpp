#pragma once

#include <vector>

#include "core/pic/affinity.hpp"
#include "core/pic/dense_products.hpp"

namespace miniclust {

/// A Chebyshev polynomial in L = I - W that stays within 1 on [cut, 2] and grows below `cut`.
struct Filter {
  double cut = 0;
  int degree = 0;

  /// How fast the logarithm of the polynomial grows with its degree, at the eigenvalue `value` of L.
  [[nodiscard]] double rate(double value) const {
    return std::acosh(1 + Kokkos::max(0.0, cut - value) / (1 - cut / 2));
  }
  [[nodiscard]] double gain(double value) const { return std::cosh(degree * rate(value)); }
};

/// A block of vectors over the vertices of an affinity, and the operations of subspace iteration.
template <class Real>
class Subspace {
 public:
  /// The vectors are not yet set. Counted work goes to `work`.
  Subspace(const Context& context, const Affinity<Real>& affinity, int width, StageRecord& work);

  void randomize(std::uint64_t seed);
  /// Gives each vertex the values that its aggregate has in `coarse`, which is (its slots, width).
  void prolong(const CoarseLevel<Real>& level, const Matrix<Real>& coarse);

  /// Takes the filter from degree `done` to the next.
  void filter_step(const Filter& filter, int done);
  /// Turns the vectors into Ritz vectors, orthonormal in the degrees, and returns their values for L,
  /// rising. Dependent vectors become zeros and have no value.
  std::vector<double> rayleigh_ritz();
  /// The sine of the angle between each of the vectors and the span of `previous`, both orthonormal.
  std::vector<double> angles_from_previous();
  /// (owned, count) The first vectors, with each row scaled to length 1.
  [[nodiscard]] Matrix<Real> unit_rows(int count) const;

  /// The vertices that take part, over all ranks.
  [[nodiscard]] GlobalId active() const { return active_; }

  Matrix<Real> vectors;   ///< (slots, width)
  Matrix<Real> velocity;  ///< The filter's last step.
  Matrix<Real> previous;  ///< For the caller to fill.

 private:
  void advance(double shift, double gain, bool from_rest);
  MatrixWithNorms<Real> with_norms(const Matrix<Real>& block);
  std::vector<double> inner_products(const MatrixWithNorms<Real>& a, const MatrixWithNorms<Real>& b);

  const Context& context_;
  const Affinity<Real>& affinity_;
  StageRecord& work_;
  Matrix<Real> next_;
  Vector<double> mass_;  ///< (owned) The inner product's weights, which sum to 1.
  GlobalId active_ = 0;
  PartialSums sums_;
};

}  // namespace miniclust
