#pragma once

// Equation 2, arranged so that nothing overflows. With D the squared distances from a point,
//   ratio_k = min(D) / D_k,   affinity_k = ratio_k^(1 / (m - 1)),   u_k = affinity_k / total,
// where total is the sum of the affinities and lies in [1, c]. It follows that
//   u_k^m = affinity_k ratio_k total^-m   and   sum_k u_k^m D_k = min(D) total^(1 - m),
// so each centre costs one power.

#include "core/portable/power.hpp"

namespace miniclust {

/// For each pair of a point and a centre: 3 d for the distance, 2 (d + 1) for the sums, and 8 for the
/// membership, with a logarithm, an exponential and a division as one each.
KOKKOS_INLINE_FUNCTION double membership_flops(std::int64_t pairs, int dimensions) {
  return static_cast<double>(pairs) * (5.0 * dimensions + 10);
}

template <class Real>
class Membership {
 public:
  /// Every squared distance starts from this, so that a point on a centre needs no special case.
  static constexpr Real least_distance = static_cast<Real>(sizeof(Real) == 4 ? 0x1p-70 : 0x1p-400);

  KOKKOS_FUNCTION explicit Membership(double fuzzifier)
      : fuzzifier_(static_cast<Real>(fuzzifier)), exponent_(static_cast<Real>(1 / (fuzzifier - 1))) {}

  /// In (0, 1], and exactly 1 for the nearest centre.
  KOKKOS_FORCEINLINE_FUNCTION static Pack<Real> ratio(const Pack<Real>& nearest, const Pack<Real>& distance) {
    if constexpr (on_gpu && sizeof(Real) == 4) {
      // A GPU's division branches; its reciprocal root does not. The margin covers the root's error.
      const Real root = Kokkos::rsqrt(distance);
      return lesser(nearest * (1 + 0x1p-20F) * root * root, Real{1});
    } else {
      return nearest / distance;
    }
  }

  /// The affinity. It is never quite 0, so that a centre which is nearest to no point still has a mean to
  /// move to.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Pack<Real> operator()(const Pack<Real>& ratio) const {
    constexpr Real least_power = sizeof(Real) == 4 ? -50 : -200;
    // In the host code of a GPU build, every step of the polynomials would be a library call.
    if constexpr (on_gpu) {
      KOKKOS_IF_ON_HOST(
          (return Kokkos::exp2(Kokkos::max(exponent_ * Kokkos::log2(ratio), Real{least_power}));))
    }
    return exp2_pack<Real>(greater(Pack<Real>(exponent_) * log2_pack<Real>(ratio), Pack<Real>(least_power)));
  }

  /// Calls `loop` with a function that gives the affinity too. For m = 2 and m = 1.8, the usual choices,
  /// it needs no logarithm.
  template <class Loop>
  KOKKOS_FORCEINLINE_FUNCTION void with_affinity(const Loop& loop) const {
    if (fuzzifier_ == 2)
      loop([](const Pack<Real>& ratio) { return ratio; });
    else if (fuzzifier_ == Real(1.8))
      loop([](const Pack<Real>& ratio) { return ratio * fourth_root<Real>(ratio); });
    else
      loop(*this);
  }

  /// total^-m.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Pack<Real> normalizer(const Pack<Real>& total) const {
    return exp2_pack<Real>(Pack<Real>(-fuzzifier_) * log2_pack<Real>(total));
  }

 private:
  Real fuzzifier_;
  Real exponent_;
};

}  // namespace miniclust
