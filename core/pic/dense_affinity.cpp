#include "core/pic/dense_affinity.hpp"

#include "core/pic/dense_products.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

/// The diagonal of F F^T: 1, or 1/2 for a row of zeros.
template <class Real>
KOKKOS_INLINE_FUNCTION Real self_affinity(const Matrix<Real>& features, std::int64_t row) {
  for (int j = 1; j < features.extent_int(1); ++j)
    if (features(row, j) != 0) return 1;
  return 0.5;
}

template <class Real>
class CosineAffinity final : public DenseAffinity<Real> {
 public:
  CosineAffinity(const Context& context, const Matrix<Real>& features) : features_(features) {
    this->slots = features.extent(0);
    const std::vector<GlobalId> starts = context.comm.offsets(this->slots);
    this->keys =
        make_sequence(context.exec, "miniclust::cosine::keys", this->slots, starts[context.comm.rank()]);
    norms_.assign(features_.extent(1), std::sqrt(static_cast<double>(starts.back()) / 2));
    // A degree is a difference of sums of n terms. What is left of one that should be 0 is rounding.
    this->find_degrees(context,
                       4 * Kokkos::Experimental::epsilon_v<Real> * static_cast<double>(starts.back()));
  }

  /// Two passes over F, each with one FMA for each of its entries and each vector.
  [[nodiscard]] ProductWork work(int vectors) const override {
    const auto rows = static_cast<double>(features_.extent(0));
    const auto entries = static_cast<double>(features_.size());
    return {(4 * entries + 3 * rows) * vectors, (2 * entries + 3 * rows * vectors) * sizeof(Real) + 8 * rows};
  }

  void product(const Context& context, const Matrix<Real>& x, const Matrix<Real>& y) const override {
    const auto moments = cross_products<Real>(context, sums_, {features_, norms_},
                                              with_column_norms<Real>(context, sums_, x, {}), {});
    multiply_by_small<Real>(context.exec, features_, moments, y);
    const auto features = features_;
    Kokkos::parallel_for(
        "miniclust::cosine::remove_diagonal", range(context.exec, features.extent(0)),
        KOKKOS_LAMBDA(std::int64_t i) {
          const Real self = self_affinity(features, i);
          for (int j = 0; j < x.extent_int(1); ++j) y(i, j) -= self * x(i, j);
        });
  }

 private:
  Matrix<Real> features_;
  std::vector<double> norms_;  ///< No column of the features is longer than the first.
  mutable PartialSums sums_;
};

}  // namespace

template <class Real>
void DenseAffinity<Real>::multiply(const Context& context, const Vector<Real>& x,
                                   const Vector<Real>& y) const {
  product(context, as_column(x), as_column(y));
  const auto sums = this->degree;
  Kokkos::parallel_for(
      "miniclust::affinity::divide_by_degree", range(context.exec, sums.size()),
      KOKKOS_LAMBDA(std::int64_t i) { y(i) = sums(i) > 0 ? y(i) / static_cast<Real>(sums(i)) : 0; });
}

template <class Real>
void DenseAffinity<Real>::advance(const Context& context, const Step<Real>& step) const {
  product(context, step.x, step.next);
  const auto sums = this->degree;
  const std::int64_t width = step.x.extent(1);
  Kokkos::parallel_for(
      "miniclust::affinity::finish_step", range(context.exec, sums.size() * width),
      KOKKOS_LAMBDA(std::int64_t i) {
        const auto sum = static_cast<Real>(sums(i / width));
        const Real x = step.x.data()[i];
        const Real laplacian = sum > 0 ? x - step.next.data()[i] / sum : 0;
        step.next.data()[i] = x + (step.velocity.data()[i] += step.gain * (step.shift * x - laplacian));
      });
}

template <class Real>
void DenseAffinity<Real>::find_degrees(const Context& context, double least) {
  const auto ones = make_filled<Real>(context.exec, "miniclust::affinity::ones", this->slots, 1);
  const auto sums = make_vector<Real>(context.exec, "miniclust::affinity::sums", this->owned());
  product(context, as_column(ones), as_column(sums));
  this->degree = tabulate<double>(
      context.exec, "miniclust::affinity::degree", sums.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return sums(i) >= least ? sums(i) : 0; });
}

template <class Real>
Matrix<Real> cosine_features(const ExecSpace& exec, const Matrix<const Real>& points) {
  const int width = points.extent_int(1);
  const auto features = make_matrix<Real>(exec, "miniclust::cosine::features", points.extent(0), width + 1);
  Kokkos::parallel_for(
      "miniclust::cosine::features", range(exec, points.extent(0)), KOKKOS_LAMBDA(std::int64_t i) {
        // Dividing by the largest entry first keeps the squares from overflowing or vanishing.
        Real largest = 0;
        for (int j = 0; j < width; ++j) largest = Kokkos::max(largest, Kokkos::abs(points(i, j)));
        if (largest == 0) largest = 1;
        Real squared = 0;
        for (int j = 0; j < width; ++j) squared += (points(i, j) / largest) * (points(i, j) / largest);
        const Real factor = squared > 0 ? 1 / Kokkos::sqrt(2 * squared) : 0;
        features(i, 0) = static_cast<Real>(Kokkos::numbers::sqrt2 / 2);
        for (int j = 0; j < width; ++j) features(i, j + 1) = points(i, j) / largest * factor;
      });
  return features;
}

template <class Real>
std::unique_ptr<Affinity<Real>> make_cosine_affinity(const Context& context,
                                                     const Matrix<const Real>& points) {
  const Matrix<Real> features = cosine_features(context.exec, points);
  const GlobalId zeros = context.comm.sum(count_where(
      context.exec, "miniclust::cosine::zero_rows", features.extent(0),
      KOKKOS_LAMBDA(std::int64_t i) { return self_affinity(features, i) < 1; }));
  if (zeros > 0)
    context.observer->warn(concat(
        zeros, " rows are all zeros and have no direction; their cosine with every row is taken as 0"));
  return std::make_unique<CosineAffinity<Real>>(context, features);
}

MINICLUST_INSTANTIATE(cosine_features);
MINICLUST_INSTANTIATE(make_cosine_affinity);

template class DenseAffinity<float>;
template class DenseAffinity<double>;

}  // namespace miniclust
