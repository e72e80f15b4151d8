#pragma once

// Products of tall, thin matrices. Their sums are in double precision whatever the matrices hold,
// which no BLAS offers, and each term is rounded to a SumGrid, so that no rank or thread count shows.

#include <vector>

#include "core/parallel/context.hpp"

namespace miniclust {

/// Splits a sum over rows into *runs*, each with private totals. A CPU run is one thread's block of
/// rows. GPU runs interleave, so that neighbouring threads read neighbouring rows.
struct Runs {
  std::int64_t rows = 0;
  std::int64_t count = 1;
  double* totals = nullptr;  ///< (count, outputs)

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t begin(std::int64_t run) const {
    return on_gpu ? run : rows * run / count;
  }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t end(std::int64_t run) const {
    return on_gpu ? rows : rows * (run + 1) / count;
  }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t step() const { return on_gpu ? count : 1; }
};

/// A rank's rows of a tall matrix, and for each column its weighted length over all ranks, or more.
template <class Real>
struct Tall {
  Matrix<const Real> values;
  std::vector<double> lengths;
};

/// Sums over the rows of all ranks. It keeps its work space from one sum to the next.
class RowSums {
 public:
  /// The totals start from 0.
  Runs begin(const ExecSpace& exec, std::int64_t rows, std::int64_t outputs);
  /// Adds up what all runs and ranks have added to their totals.
  std::vector<double> finish(const Context& context);

  /// The first `rows` rows of `values`, with their columns' lengths. No weights means ones.
  template <class Real>
  Tall<Real> measure(const Context& context, std::int64_t rows, const Matrix<const Real>& values,
                     const Vector<const double>& weights);

  /// (a's width, b's width) a^T diag(weights) b over the first `rows` rows.
  template <class Real>
  std::vector<double> cross_products(const Context& context, std::int64_t rows, const Tall<Real>& a,
                                     const Tall<Real>& b, const Vector<const double>& weights);

 private:
  Runs reserve(const ExecSpace& exec, std::int64_t rows, std::int64_t outputs);

  Vector<double> space_;  ///< What the totals start from, the sums, and the runs' totals.
  std::int64_t runs_ = 0;
  std::int64_t outputs_ = 0;
};

/// The first `rows` rows of `product` become those of `tall` times `small`, which is row-major and has
/// one column or a multiple of 8.
template <class Real>
void multiply_by_small(const ExecSpace& exec, std::int64_t rows, const Matrix<const Real>& tall,
                       const std::vector<double>& small, const Matrix<Real>& product);

}  // namespace miniclust
