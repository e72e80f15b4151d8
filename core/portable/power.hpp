#pragma once

// Logarithms, powers and roots on a Pack. Kokkos computes these lane by lane on a CPU, and a GPU's own
// logarithm spends most of its instructions on arguments that cannot occur here.

#include <cstdint>
#include <limits>

#include "core/portable/simd.hpp"

namespace miniclust {
namespace detail {

template <class Real>
struct Format {
  using Integer = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
#ifdef MINICLUST_HAS_SIMD
  using Bits [[gnu::vector_size(sizeof(Pack<Real>))]] = Integer;
#else
  using Bits = Integer;
#endif
  static constexpr int mantissa_bits = std::numeric_limits<Real>::digits - 1;
  /// Adding this rounds a small value to a whole number, and leaves that in the low bits.
  static constexpr Real rounder = Real{1.5} * static_cast<Real>(Integer{1} << mantissa_bits);
};

/// Horner's rule, from the highest coefficient.
template <class Real, class... Rest>
KOKKOS_FORCEINLINE_FUNCTION Pack<Real> polynomial(const Pack<Real>& x, double highest, Rest... rest) {
  Pack<Real> sum(static_cast<Real>(highest));
  ((sum = Kokkos::fma(sum, x, Pack<Real>(static_cast<Real>(rest)))), ...);
  return sum;
}

}  // namespace detail

/// For positive, normal x. Exactly 0 at 1. The polynomials here and below are Chebyshev fits.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Pack<Real> log2_pack(const Pack<Real>& x) {
  using Format = detail::Format<Real>;
  using Bits = typename Format::Bits;
  using Integer = typename Format::Integer;
  constexpr Real rounder = Format::rounder;
  const auto bits = Kokkos::bit_cast<Bits>(x);
  const Bits exponent = (bits - Kokkos::bit_cast<Integer>(Real(0.7071067811865476))) >> Format::mantissa_bits;
  const Pack<Real> whole =
      Kokkos::bit_cast<Pack<Real>>(exponent + Kokkos::bit_cast<Integer>(rounder)) - Pack<Real>(rounder);
  const Pack<Real> f =
      Kokkos::bit_cast<Pack<Real>>(bits - (exponent << Format::mantissa_bits)) - Pack<Real>(Real{1});
  if constexpr (sizeof(Real) == 4) {
    return Kokkos::fma(f,
                       detail::polynomial<Real>(f, -0.142759734, 0.232652579, -0.249271822, 0.287288882,
                                                -0.360225182, 0.480916708, -0.721352931, 1.442694995),
                       whole);
  } else {
    return Kokkos::fma(
        f,
        detail::polynomial<Real>(
            f, 0.043157810072091136, -0.09530987731862185, 0.10231610673190701, -0.09145627948836205,
            0.09339108726434998, -0.1024662905839585, 0.11119352484099647, -0.12028918018980896,
            0.1311451137670102, -0.14426596746621373, 0.16029963883768322, -0.18033698475403873,
            0.20609928993778295, -0.24044917186896417, 0.2885390081764844, -0.36067376023334324,
            0.4808983469630432, -0.7213475204444594, Kokkos::numbers::log2e),
        whole);
  }
}

/// For x whose result is a normal number. Exactly 1 at 0.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Pack<Real> exp2_pack(const Pack<Real>& x) {
  if constexpr (on_gpu && sizeof(Real) == 4) {
    return Kokkos::exp2(x);  // One special-function instruction.
  } else {
    using Format = detail::Format<Real>;
    using Bits = typename Format::Bits;
    constexpr Real rounder = Format::rounder;
    const Pack<Real> rounded = x + Pack<Real>(rounder);
    const Pack<Real> f = x - (rounded - Pack<Real>(rounder));
    Pack<Real> power;
    if constexpr (sizeof(Real) == 4) {
      power = detail::polynomial<Real>(f, 0.00133813025, 0.00966636852, 0.0555038101, 0.240223490,
                                       Kokkos::numbers::ln2, 1.0);
    } else {
      power = detail::polynomial<Real>(f, 4.4549605981865186e-10, 7.072585949269223e-09,
                                       1.0178062445845774e-07, 1.321544258792169e-06, 1.525273382983612e-05,
                                       0.0001540353044173605, 0.0013333558146416936, 0.009618129107606888,
                                       0.0555041086648216, 0.24022650695910097, Kokkos::numbers::ln2, 1.0);
    }
    return Kokkos::bit_cast<Pack<Real>>(Kokkos::bit_cast<Bits>(power) +
                                        (Kokkos::bit_cast<Bits>(rounded) << Format::mantissa_bits));
  }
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

}  // namespace miniclust
