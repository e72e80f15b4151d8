#pragma once

// Products of tall-and-skinny matrices. Unlike those of gemm, their sums are in double precision whatever the
// matrices hold, and a Quantizer rounds each term, so that no rank or thread count shows. On a CPU, Kokkos
// Kernels' own gemm also takes over ten times as long.

#include <vector>

#include "core/numerics/partial_sums.hpp"

namespace miniclust {

/// A rank's rows of a tall matrix, and for each column its weighted norm over all ranks, or more.
template <class Real>
struct MatrixWithNorms {
  Matrix<const Real> values;
  std::vector<double> norms;
};

/// No weights means ones.
template <class Real>
MatrixWithNorms<Real> with_column_norms(const Context& context, PartialSums& sums,
                                        const Matrix<const Real>& values,
                                        const Vector<const double>& weights);

/// (a's width, b's width) a^T diag(weights) b, over all ranks.
template <class Real>
std::vector<double> cross_products(const Context& context, PartialSums& sums, const MatrixWithNorms<Real>& a,
                                   const MatrixWithNorms<Real>& b, const Vector<const double>& weights);

/// The first rows of `product` become `tall` times `small`, which is row-major and has one column or a
/// multiple of 8.
template <class Real>
void multiply_by_small(const ExecSpace& exec, const Matrix<const Real>& tall,
                       const std::vector<double>& small, const Matrix<Real>& product);

}  // namespace miniclust
