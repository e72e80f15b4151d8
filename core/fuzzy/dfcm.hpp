#pragma once

#include "core/fuzzy/fcm.hpp"

namespace miniclust {

/// Streams all ranks' rows, in order, through one DfcmStream on rank 0, and then labels them on their own
/// ranks. `weights` is empty or has a value for each row. `scores.iterations` counts the validity checks.
/// The stages are "prepare", "stream" and "assign".
/// Throws InputError on unfit input, and if the centres fall together.
template <class Real>
FuzzyClustering<Real> cluster_dfcm(const Context& context, const Matrix<const Real>& points,
                                   const Vector<const Real>& weights, const DfcmParams& params);

}  // namespace miniclust
