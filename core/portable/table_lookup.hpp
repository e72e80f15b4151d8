#pragma once

#include "core/portable/simd.hpp"

namespace miniclust {

/// Whole numbers, one a lane. SIMD lanes hold them as reals, which spares conversions.
template <class Real>
using Indices = std::conditional_t<pack_width<Real> == 1, unsigned, Pack<Real>>;

/// look_up may read this many elements past a table's end.
inline constexpr int lookup_padding = 32;

#if defined(MINICLUST_HAS_SIMD) && defined(KOKKOS_ARCH_AVX512XEON)

// Kokkos SIMD has gathers but no permutes, and a small table is several times faster to permute.
namespace detail {

template <int Size>
KOKKOS_FORCEINLINE_FUNCTION __m512 permute(const float* table, __m512i index) {
  if constexpr (Size == 32) {
    return _mm512_permutex2var_ps(_mm512_loadu_ps(table), index, _mm512_loadu_ps(table + 16));
  } else {
    return _mm512_mask_blend_ps(_mm512_test_epi32_mask(index, _mm512_set1_epi32(Size / 2)),
                                permute<Size / 2>(table, index), permute<Size / 2>(table + Size / 2, index));
  }
}

template <int Size>
KOKKOS_FORCEINLINE_FUNCTION __m512d permute(const double* table, __m512i index) {
  if constexpr (Size == 16) {
    return _mm512_permutex2var_pd(_mm512_loadu_pd(table), index, _mm512_loadu_pd(table + 8));
  } else {
    return _mm512_mask_blend_pd(_mm512_test_epi64_mask(index, _mm512_set1_epi64(Size / 2)),
                                permute<Size / 2>(table, index), permute<Size / 2>(table + Size / 2, index));
  }
}

KOKKOS_FORCEINLINE_FUNCTION __m512i to_integers(const Pack<float>& x) {
  return _mm512_cvttps_epi32(static_cast<__m512>(x));
}
KOKKOS_FORCEINLINE_FUNCTION __m512i to_integers(const Pack<double>& x) {
  return _mm512_cvttpd_epi64(static_cast<__m512d>(x));
}
KOKKOS_FORCEINLINE_FUNCTION __m512 gather(const float* table, __m512i index) {
  return _mm512_i32gather_ps(index, table, 4);
}
KOKKOS_FORCEINLINE_FUNCTION __m512d gather(const double* table, __m512i index) {
  return _mm512_i64gather_pd(index, table, 8);
}

}  // namespace detail

#endif

/// `table[index]` in each lane. `size`, a power of two, exceeds every index of a SIMD pack.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Pack<Real> look_up(const Real* table, [[maybe_unused]] int size,
                                               const Indices<Real>& index) {
#if !defined(MINICLUST_HAS_SIMD)
  return table[index];
#elif defined(KOKKOS_ARCH_AVX512XEON)
  const __m512i lanes = detail::to_integers(index);
  if (size <= 32) return Pack<Real>(detail::permute<32>(table, lanes));
  if (size <= 64) return Pack<Real>(detail::permute<64>(table, lanes));
  if (size <= 128) return Pack<Real>(detail::permute<128>(table, lanes));
  return Pack<Real>(detail::gather(table, lanes));
#else
  Real lanes[pack_width<Real>];
  store_pack(index, lanes);
  for (Real& lane : lanes) lane = table[static_cast<int>(lane)];
  return load_pack(lanes);
#endif
}

}  // namespace miniclust
