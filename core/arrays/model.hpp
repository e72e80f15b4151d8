#pragma once

// The methods' results in host memory, with their models as named arrays, which a caller can store.

#include <vector>

#include "core/arrays/cluster.hpp"
#include "core/density/clustering.hpp"
#include "core/fuzzy/fcm.hpp"
#include "core/sparse_grid/clustering.hpp"

namespace miniclust::arrays {

/// `offset` was subtracted from the points.
template <class Real>
Clustering<Real> on_host(const Context& context, const DensityResult<Real>& result,
                         const std::vector<double>& offset);
template <class Real>
Clustering<Real> on_host(const Context& context, const SparseGridResult<Real>& result,
                         const std::vector<double>& offset);
template <class Real>
Clustering<Real> on_host(const Context& context, const FuzzyClustering<Real>& result,
                         const std::vector<double>& offset);

FuzzyModel fuzzy_model(const NamedArrays& model);

template <class To = double, class From>
std::vector<To> cast_all(const std::vector<From>& values) {
  return {values.begin(), values.end()};
}

}  // namespace miniclust::arrays
