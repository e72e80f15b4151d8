#pragma once

#include <vector>

#include "core/numerics/order_free_sum.hpp"
#include "core/numerics/ritz.hpp"
#include "core/pic/affinity.hpp"
#include "core/pic/dense_products.hpp"
#include "core/portable/random.hpp"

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

/// Fills `mass`, and returns how many vertices have any.
inline GlobalId find_masses(const Context& context, const Vector<const double>& degree,
                            const Vector<const GlobalId>& copies, const Vector<double>& mass) {
  OrderFreeSum masses;
  GlobalId active = 0;
  Kokkos::parallel_reduce(
      "miniclust::subspace::total_mass", range(context.exec, mass.size()),
      KOKKOS_LAMBDA(std::int64_t v, OrderFreeSum& sum, GlobalId& count) {
        mass(v) = degree(v) * (copies.extent(0) > 0 ? static_cast<double>(copies(v)) : 1);
        sum += mass(v);
        count += mass(v) > 0 ? 1 : 0;
      },
      masses, active);
  OrderFreeSum::all_reduce(context.comm, {&masses, 1});
  const double total = masses.value();
  Kokkos::parallel_for(
      "miniclust::subspace::scale_mass", range(context.exec, total > 0 ? mass.size() : 0),
      KOKKOS_LAMBDA(std::int64_t v) { mass(v) /= total; });
  return context.comm.sum(active);
}

/// A block of vectors over the vertices of an affinity, and the operations of subspace iteration.
template <class Real>
class Subspace {
 public:
  /// The vectors are not yet set. Counted work goes to `work`.
  Subspace(const Context& context, const Affinity<Real>& affinity, int width, StageRecord& work)
      : vectors(make_matrix<Real>(context.exec, "miniclust::subspace::vectors", affinity.slots, width)),
        velocity(make_matrix<Real>(context.exec, "miniclust::subspace::velocity", affinity.slots, width)),
        previous(make_matrix<Real>(context.exec, "miniclust::subspace::previous", affinity.slots, width)),
        context_(context),
        affinity_(affinity),
        work_(work),
        next_(make_matrix<Real>(context.exec, "miniclust::subspace::next", affinity.slots, width)),
        mass_(make_vector<double>(context.exec, "miniclust::subspace::mass", affinity.owned())),
        active_(find_masses(context, affinity.degree, affinity.copies, mass_)) {}

  void randomize(std::uint64_t seed) {
    const auto x = vectors;
    const auto mass = mass_;
    const auto keys = affinity_.keys;
    constexpr std::uint64_t block_start_draws = 0x91c2;
    Kokkos::parallel_for(
        "miniclust::subspace::randomize", range(context_.exec, keys.size()), KOKKOS_LAMBDA(std::int64_t v) {
          RandomStream random(seed, keys(v), block_start_draws);
          // Column 0 is the leading eigenvector itself.
          for (int j = 0; j < x.extent_int(1); ++j)
            x(v, j) = mass(v) <= 0 ? 0 : j == 0 ? 1 : static_cast<Real>(random.uniform(-1, 1));
        });
  }

  /// Gives each vertex the values that its aggregate has in `coarse`, which is (its slots, width).
  void prolong(const CoarseLevel<Real>& level, const Matrix<Real>& coarse) {
    gather_into(context_.exec, level.halo.with_ghosts(context_, head(coarse, level.halo.owned())),
                level.aggregate, vectors);
  }

  /// Takes the filter from degree `done` to the next. With t = 1 + (cut - L) / (1 - cut / 2), the steps
  /// T_1 - T_0 = (t - 1) T_0 and T_{j+1} - T_j = T_j - T_{j-1} + 2 (t - 1) T_j are the velocities.
  void filter_step(const Filter& filter, int done) {
    advance(filter.cut, (done == 0 ? 1 : 2) / (1 - filter.cut / 2), done == 0);
    std::swap(vectors, next_);
  }

  /// Turns the vectors into Ritz vectors, orthonormal in the degrees, and returns their values for L,
  /// rising. Dependent vectors become zeros and have no value.
  std::vector<double> rayleigh_ritz() {
    advance(0, -1, true);  // The velocity becomes L x.
    const MatrixWithNorms<Real> block = with_norms(vectors);
    const std::vector<double> gram = inner_products(block, block);
    const RitzPairs pairs =
        find_ritz_pairs(gram, inner_products(block, with_norms(velocity)), vectors.extent_int(1));
    multiply_by_small<Real>(context_.exec, block.values, pairs.rotation, next_);
    std::swap(vectors, next_);
    return pairs.values;
  }

  /// The sine of the angle between each of the vectors and the span of `previous`, both orthonormal.
  std::vector<double> angles_from_previous() {
    const std::vector<double> ones(vectors.extent(1), 1.0);
    const std::vector<double> cosines =
        inner_products({head(previous, affinity_.owned()), ones}, {vectors, ones});
    std::vector<double> sines = ones;
    for (std::size_t i = 0; i < cosines.size(); ++i) sines[i % sines.size()] -= cosines[i] * cosines[i];
    for (double& sine : sines) sine = std::sqrt(Kokkos::max(sine, 0.0));
    return sines;
  }

  /// (owned, count) The first vectors, with each row scaled to length 1.
  [[nodiscard]] Matrix<Real> unit_rows(int count) const {
    const auto x = vectors;
    const auto rows =
        make_matrix<Real>(context_.exec, "miniclust::subspace::unit_rows", affinity_.owned(), count);
    Kokkos::parallel_for(
        "miniclust::subspace::unit_rows", range(context_.exec, rows.extent(0)),
        KOKKOS_LAMBDA(std::int64_t v) {
          Real squared = 0;
          for (int j = 0; j < count; ++j) squared += x(v, j) * x(v, j);
          const Real factor = squared > 0 ? 1 / Kokkos::sqrt(squared) : 0;
          for (int j = 0; j < count; ++j) rows(v, j) = factor * x(v, j);
        });
    return rows;
  }

  /// The vertices that take part, over all ranks.
  [[nodiscard]] GlobalId active() const { return active_; }

  Matrix<Real> vectors;   ///< (slots, width)
  Matrix<Real> velocity;  ///< The filter's last step.
  Matrix<Real> previous;  ///< For the caller to fill.

 private:
  void advance(double shift, double gain, bool from_rest) {
    if (from_rest) fill(context_.exec, velocity, 0);
    affinity_.advance(context_,
                      {vectors, velocity, next_, static_cast<Real>(shift), static_cast<Real>(gain)});
    const ProductWork product = affinity_.work(vectors.extent_int(1));
    work_.flops += product.flops;
    work_.bytes += product.bytes;
  }

  MatrixWithNorms<Real> with_norms(const Matrix<Real>& block) {
    return with_column_norms<Real>(context_, sums_, head(block, affinity_.owned()), mass_);
  }

  std::vector<double> inner_products(const MatrixWithNorms<Real>& a, const MatrixWithNorms<Real>& b) {
    const auto entries = static_cast<double>(affinity_.owned() * vectors.extent(1));
    work_.flops += 2 * entries * vectors.extent_int(1);
    work_.bytes += 2 * entries * sizeof(Real);
    return cross_products<Real>(context_, sums_, a, b, mass_);
  }

  const Context& context_;
  const Affinity<Real>& affinity_;
  StageRecord& work_;
  Matrix<Real> next_;
  Vector<double> mass_;  ///< (owned) The inner product's weights, which sum to 1.
  GlobalId active_ = 0;
  PartialSums sums_;
};

}  // namespace miniclust
