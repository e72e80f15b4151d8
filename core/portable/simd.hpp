#pragma once

// A Pack is what one thread computes on at a time: a Kokkos SIMD vector on a CPU and a plain number
// on a GPU. Arithmetic, comparisons and Kokkos::fma, abs, min, max and sqrt work on both, and this
// file adds the rest, so that one kernel is vectorised on a CPU and lane-parallel on a GPU.

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <type_traits>

#include "core/portable/views.hpp"

#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
#define MINICLUST_UNROLL _Pragma("unroll")
#define MINICLUST_UNROLL_LONG _Pragma("unroll")
#define MINICLUST_UNROLL_SHORT _Pragma("unroll 4")
#define MINICLUST_NO_UNROLL _Pragma("unroll 1")
#else
#define MINICLUST_UNROLL _Pragma("GCC unroll 16")
#define MINICLUST_UNROLL_LONG _Pragma("GCC unroll 32")
#define MINICLUST_UNROLL_SHORT
#define MINICLUST_NO_UNROLL
#if defined(KOKKOS_ARCH_AVX512XEON) || defined(KOKKOS_ARCH_AVX2) || defined(KOKKOS_ARCH_ARM_NEON)
#define MINICLUST_HAS_SIMD
#include <Kokkos_SIMD.hpp>
#endif
#endif

#ifdef _OPENMP
#define MINICLUST_VECTORIZE _Pragma("omp simd")
#else
#define MINICLUST_VECTORIZE
#endif

namespace miniclust {

#ifdef MINICLUST_HAS_SIMD

#if KOKKOS_VERSION >= 50000
template <class Real>
using Pack = Kokkos::Experimental::simd<Real>;
#else
// By default, Kokkos 4 gives float only as many lanes as double.
template <class Real>
using Pack = Kokkos::Experimental::simd<Real, Kokkos::Experimental::simd<double>::size() * sizeof(double) /
                                                  sizeof(Real)>;
#endif
template <class Real>
inline constexpr int pack_width = static_cast<int>(Pack<Real>::size());

/// Loads pack_width values, which need no alignment.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Pack<Real> load_pack(const Real* from) {
#if KOKKOS_VERSION >= 50000
  return Pack<Real>(from, Kokkos::Experimental::simd_flag_default);
#else
  Pack<Real> pack;
  pack.copy_from(from, Kokkos::Experimental::simd_flag_default);
  return pack;
#endif
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION void store_pack(const Pack<Real>& pack, Real* to) {
#if KOKKOS_VERSION >= 50000
  Kokkos::Experimental::simd_unchecked_store(pack, to, Kokkos::Experimental::simd_flag_default);
#else
  pack.copy_to(to, Kokkos::Experimental::simd_flag_default);
#endif
}

template <class Mask, class Values>
KOKKOS_FORCEINLINE_FUNCTION Values choose(const Mask& mask, const Values& yes, const Values& no) {
  return Kokkos::Experimental::condition(mask, yes, no);
}

/// Bit i is set if lane i of `mask` is.
template <class Mask>
KOKKOS_FORCEINLINE_FUNCTION std::uint32_t lane_bits(const Mask& mask) {
#if defined(KOKKOS_ARCH_AVX512XEON)
  return static_cast<std::conditional_t<Mask::size() == 16, __mmask16, __mmask8>>(mask);
#else
  std::uint32_t bits = 0;
  for (std::size_t lane = 0; lane < Mask::size(); ++lane) bits |= (mask[lane] ? 1U : 0U) << lane;
  return bits;
#endif
}

#else

template <class Real>
using Pack = Real;
template <class Real>
inline constexpr int pack_width = 1;

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real load_pack(const Real* from) {
  return *from;
}
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION void store_pack(const std::type_identity_t<Real>& pack, Real* to) {
  *to = pack;
}
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real choose(bool mask, Real yes, Real no) {
  return mask ? yes : no;
}
KOKKOS_FORCEINLINE_FUNCTION std::uint32_t lane_bits(bool mask) { return mask ? 1U : 0U; }

#endif

/// The lesser and the greater, lane by lane, each in one instruction. Neither argument may be NaN.
template <class Values>
KOKKOS_FORCEINLINE_FUNCTION Values lesser(const Values& a, const Values& b) {
  if constexpr (on_gpu)
    return Kokkos::fmin(a, b);
  else
    return Kokkos::min(a, b);
}
template <class Values>
KOKKOS_FORCEINLINE_FUNCTION Values greater(const Values& a, const Values& b) {
  if constexpr (on_gpu)
    return Kokkos::fmax(a, b);
  else
    return Kokkos::max(a, b);
}

/// The sum of the lanes, added in pairs.
template <class Real, int Width = pack_width<Real>, class Values>
KOKKOS_FORCEINLINE_FUNCTION Real sum_lanes(const Values& values) {
#ifdef MINICLUST_HAS_SIMD
  if constexpr (Width > 1) {
    using Half [[gnu::vector_size(sizeof(Real) * Width / 2)]] = Real;
    struct Halves {
      Half low, high;
    };
    const auto halves = Kokkos::bit_cast<Halves>(values);
    return sum_lanes<Real, Width / 2>(halves.low + halves.high);
  }
#endif
  if constexpr (Width == 1) return Kokkos::bit_cast<Real>(values);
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

/// A hint to a CPU that `count` values will be read, which may lie past the end of the data. `locality` is as
/// for __builtin_prefetch.
template <int count, int locality = 3, class Real>
KOKKOS_FORCEINLINE_FUNCTION void prefetch([[maybe_unused]] const Real* values) {
#ifdef MINICLUST_HAS_SIMD
  for (std::size_t at = 0; at < count; at += 64 / sizeof(Real)) __builtin_prefetch(values + at, 0, locality);
#endif
}

/// `sum` plus the squared distance from `a` to `b`, whose coordinates lie the given strides apart. With a
/// Pack as `sum`, each lane takes the next point from `a` on. Only `fused` promises one rounding on every
/// back end, but in the host code of a GPU build it costs a library call for each coordinate.
template <bool fused = false, class Values, class Real, class Other>
KOKKOS_FORCEINLINE_FUNCTION Values add_squared_distance(Values sum, int dimensions, const Real* a,
                                                        int a_stride, const Other* b, int b_stride) {
  for (int j = 0; j < dimensions; ++j) {
    Values gap(Real{b[j * b_stride]});
    if constexpr (std::is_same_v<Values, Real>)
      gap = a[j * a_stride] - gap;
    else
      gap = load_pack(a + j * a_stride) - gap;
    sum = fused ? Kokkos::fma(gap, gap, sum) : sum + gap * gap;
  }
  return sum;
}

/// Of two points whose coordinates are contiguous.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real squared_distance(int dimensions, const Real* a, const Real* b) {
  return add_squared_distance(Real{0}, dimensions, a, 1, b, 1);
}

}  // namespace miniclust
