#pragma once

#include <Kokkos_Core.hpp>

#include "core/fuzzy/params.hpp"

namespace miniclust {

/// The weighted sums over points from which every index follows. D is a squared distance.
template <class Real>
struct ValiditySums {
  Real weight = 0;
  Real objective = 0;    ///< Of u^m D.
  Real sharpness = 0;    ///< Of u^2.
  Real compactness = 0;  ///< Of u^2 D.

  KOKKOS_FUNCTION ValiditySums& operator+=(const ValiditySums& other) {
    weight += other.weight;
    objective += other.objective;
    sharpness += other.sharpness;
    compactness += other.compactness;
    return *this;
  }

  /// `separation` is the least squared distance between two of the centres.
  [[nodiscard]] KOKKOS_FUNCTION Real index(Validity validity, int clusters, Real separation) const {
    if (validity == Validity::xie_beni) return compactness / (weight * separation);
    if (validity == Validity::xie_beni_unsquared) return compactness / (weight * Kokkos::sqrt(separation));
    if (validity == Validity::partition_coefficient) return sharpness / weight;
    return 1 - (1 - sharpness / weight) * static_cast<Real>(clusters) / static_cast<Real>(clusters - 1);
  }
};

/// An index, with its sign set so that less is better.
template <class Real>
KOKKOS_INLINE_FUNCTION Real as_cost(Validity validity, Real index) {
  return validity == Validity::xie_beni || validity == Validity::xie_beni_unsquared ? index : -index;
}

}  // namespace miniclust
