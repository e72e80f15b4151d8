#pragma once

#include "core/calorimeter/hits.hpp"
#include "core/portable/power.hpp"

namespace miniclust {

/// The share of a shower's deposit in one layer that falls in a pad.
///
/// The core is narrower than a coarse pad, so it is integrated over the pad, as the product of its two
/// marginals, whose integrals are algebraic. The tail is taken at the pad's centre, widened by the pad.
template <class Real>
class ShowerProfile {
 public:
  ShowerProfile() = default;
  ShowerProfile(const LateralShape& shape, double pad)
      : half_pad_(static_cast<Real>(pad / 2)),
        core_(static_cast<Real>(shape.core_radius * shape.core_radius)),
        tail_(static_cast<Real>(shape.tail_radius * shape.tail_radius + pad * pad / 3)),
        core_factor_(static_cast<Real>(shape.core_share / 4)),
        tail_factor_(static_cast<Real>((1 - shape.core_share) * pad * pad * tail_ / Kokkos::numbers::pi)) {}

  static constexpr int flops = 34;

  /// Above 0. (dx, dy) goes from the shower's axis to the pad's centre.
  KOKKOS_FORCEINLINE_FUNCTION Pack<Real> operator()(const Pack<Real>& dx, const Pack<Real>& dy) const {
    const Pack<Real> wide = Kokkos::fma(dx, dx, Kokkos::fma(dy, dy, Pack<Real>(tail_)));
    return Kokkos::fma(Pack<Real>(core_factor_), Kokkos::abs(strip(dx) * strip(dy)),
                       Pack<Real>(tail_factor_) / (wide * wide));
  }

 private:
  /// Twice the core's share between the pad's two edges.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Pack<Real> strip(const Pack<Real>& offset) const {
    return edge(offset + Pack<Real>(half_pad_)) - edge(offset - Pack<Real>(half_pad_));
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Pack<Real> edge(const Pack<Real>& at) const {
    return at * reciprocal_root<Real>(Kokkos::fma(at, at, Pack<Real>(core_)));
  }

  Real half_pad_ = 0;
  Real core_ = 0;  ///< Squared radii.
  Real tail_ = 0;
  Real core_factor_ = 0;
  Real tail_factor_ = 0;
};

}  // namespace miniclust
