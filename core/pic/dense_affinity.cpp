#include "core/pic/dense_affinity.hpp"

namespace miniclust {
namespace {

template <class Real>
void divide_by_degree(const ExecSpace& exec, const Vector<const double>& degree, const Vector<Real>& y) {
  Kokkos::parallel_for(
      "miniclust::affinity::divide_by_degree", range(exec, degree.size()),
      KOKKOS_LAMBDA(std::int64_t i) { y(i) = degree(i) > 0 ? y(i) / static_cast<Real>(degree(i)) : 0; });
}

/// `step.next` holds A x.
template <class Real>
void finish_step(const ExecSpace& exec, const Vector<const double>& degree, const Step<Real>& step) {
  const std::int64_t width = step.x.extent(1);
  Kokkos::parallel_for(
      "miniclust::affinity::finish_step", range(exec, degree.size() * width), KOKKOS_LAMBDA(std::int64_t i) {
        const auto sum = static_cast<Real>(degree(i / width));
        const Real x = step.x.data()[i];
        const Real laplacian = sum > 0 ? x - step.next.data()[i] / sum : 0;
        step.next.data()[i] = x + (step.velocity.data()[i] += step.gain * (step.shift * x - laplacian));
      });
}

template <class Real>
Vector<double> keep_degrees(const ExecSpace& exec, const Vector<Real>& sums, double least) {
  return tabulate<double>(
      exec, "miniclust::affinity::degree", sums.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return sums(i) >= least ? sums(i) : 0; });
}

}  // namespace

template <class Real>
void DenseAffinity<Real>::multiply(const Context& context, const Vector<Real>& x,
                                   const Vector<Real>& y) const {
  product(context, as_column(x), as_column(y));
  divide_by_degree<Real>(context.exec, this->degree, y);
}

template <class Real>
void DenseAffinity<Real>::advance(const Context& context, const Step<Real>& step) const {
  product(context, step.x, step.next);
  finish_step<Real>(context.exec, this->degree, step);
}

template <class Real>
void DenseAffinity<Real>::find_degrees(const Context& context, double least) {
  const auto ones = make_filled<Real>(context.exec, "miniclust::affinity::ones", this->slots, 1);
  const auto sums = make_vector<Real>(context.exec, "miniclust::affinity::sums", this->owned());
  product(context, as_column(ones), as_column(sums));
  this->degree = keep_degrees(context.exec, sums, least);
}

template class DenseAffinity<float>;
template class DenseAffinity<double>;

}  // namespace miniclust
