#pragma once

#include "core/portable/power.hpp"

namespace miniclust {

/// The sum of the lanes as a tree, which takes a quarter of the time of sum_lanes.
template <class Real, int Width = pack_width<Real>, class Values>
KOKKOS_FORCEINLINE_FUNCTION Real fold_lanes(const Values& values) {
#ifdef MINICLUST_HAS_SIMD
  if constexpr (Width > 1) {
    using Half [[gnu::vector_size(sizeof(Real) * Width / 2)]] = Real;
    struct Halves {
      Half low, high;
    };
    const auto halves = Kokkos::bit_cast<Halves>(values);
    return fold_lanes<Real, Width / 2>(halves.low + halves.high);
  }
#endif
  if constexpr (Width == 1) return Kokkos::bit_cast<Real>(values);
}

/// 1 / sqrt(x) for positive, normal x, to a few units in the last place.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Pack<Real> reciprocal_root(const Pack<Real>& x) {
#if defined(MINICLUST_HAS_SIMD) && defined(KOKKOS_ARCH_AVX512XEON)
  // Kokkos does not offer the estimate, which with one Newton step is thrice as fast as the divider.
  if constexpr (sizeof(Real) == 4) {
    const Pack<Real> guess(_mm512_rsqrt14_ps(static_cast<__m512>(x)));
    return guess * Kokkos::fma(x * guess, guess * Pack<Real>(-0.5F), Pack<Real>(1.5F));
  }
#endif
  if constexpr (on_gpu)
    return Kokkos::rsqrt(x);
  else
    return Pack<Real>(Real{1}) / Kokkos::sqrt(x);
}

/// x^(1/4), from a `guess` at x^(-1/4) that is good to 13 bits. With e = 1 - x guess^4, it is x guess^3 times
/// the series of (1 - e)^(-3/4).
KOKKOS_FORCEINLINE_FUNCTION Pack<double> refine_fourth_root(const Pack<double>& x,
                                                            const Pack<double>& guess) {
  const Pack<double> root = x * guess * (guess * guess);
  const Pack<double> e = Pack<double>(1.0) - root * guess;
  return Kokkos::fma(root * e, detail::polynomial<double>(e, 1155.0 / 2048, 77.0 / 128, 21.0 / 32, 0.75),
                     root);
}

/// For x from 0 to 1. Below 1e-37 the result may be too large, though under 1e-9.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Pack<Real> fourth_root(const Pack<Real>& x) {
  if constexpr (on_gpu && sizeof(Real) == 4) {
    return reciprocal_root<Real>(reciprocal_root<Real>(x));
  } else if constexpr (on_gpu) {
    KOKKOS_IF_ON_HOST((return Kokkos::sqrt(Kokkos::sqrt(x));))
    const Real normal = x + 1e-37;
    const float root = Kokkos::rsqrt(static_cast<float>(normal));
    return refine_fourth_root(normal, root * Kokkos::rsqrt(root));
  } else {
#if defined(MINICLUST_HAS_SIMD) && defined(KOKKOS_ARCH_AVX512XEON)
    const Pack<Real> normal = x + Pack<Real>(Real(sizeof(Real) == 4 ? 1e-37 : 1e-300));
    if constexpr (sizeof(Real) == 4) {
      return reciprocal_root<Real>(reciprocal_root<Real>(normal));
    } else {
      const __m512d root = _mm512_rsqrt14_pd(static_cast<__m512d>(normal));
      return refine_fourth_root(normal, Pack<Real>(root * _mm512_rsqrt14_pd(root)));
    }
#else
    return Kokkos::sqrt(Kokkos::sqrt(x));
#endif
  }
}

/// `values`, with 0 in the lanes from `count` on. `count` is at least 1.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Pack<Real> first_lanes(const Pack<Real>& values, [[maybe_unused]] int count) {
#ifdef MINICLUST_HAS_SIMD
  const Pack<Real> lane([](auto index) { return static_cast<Real>(index); });
  return choose(lane < Pack<Real>(static_cast<Real>(count)), values, Pack<Real>(Real{0}));
#else
  return values;
#endif
}

}  // namespace miniclust
