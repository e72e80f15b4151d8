#pragma once

#include "core/datasets/params.hpp"
#include "core/parallel/context.hpp"

namespace miniclust {

template <class Real>
struct LabelledPoints {
  Matrix<Real> points;   ///< (rows, dimensions)
  Vector<Label> labels;  ///< (rows) The generating cluster, or `noise_label`.
};

/// This rank's even_share of the generated_rows(params). A row depends on the seed and its number,
/// not on the ranks or threads. With the same generated_clusters, a smaller set is the start of a larger one.
/// Throws InputError for bad parameters, and when the centres cannot be placed.
template <class Real>
LabelledPoints<Real> generate(const Context& context, const GenerateParams& params);

}  // namespace miniclust
