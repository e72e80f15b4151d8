#pragma once

#include <vector>

#include "core/arrays/cluster.hpp"
#include "core/parallel/context.hpp"

namespace miniclust::arrays {

/// Runs dfcm, and keeps in the result's model what continue_stream needs.
template <class Real>
Clustering<Real> start_stream(const Context& context, const Matrix<const Real>& points,
                              const Vector<const Real>& weights, const DfcmParams& params,
                              const std::vector<double>& offset);

}  // namespace miniclust::arrays
