#pragma once

#include <type_traits>

#include "core/portable/simd.hpp"

namespace miniclust {
namespace detail {

/// A vector of fewer lanes than a Pack.
template <class Real, int lanes>
struct NarrowPack {
  using Type [[gnu::vector_size(lanes * sizeof(Real))]] = Real;
};
template <class Real>
struct NarrowPack<Real, 1> {
  using Type = Real;
};

/// A GPU loads 16 aligned bytes in one instruction.
template <class T, int count>
struct alignas(count * sizeof(T) < 16 ? sizeof(T) : 16) AlignedValues {
  T values[count];
  KOKKOS_FORCEINLINE_FUNCTION T operator[](int i) const { return values[i]; }
};

}  // namespace detail

/// The `count` values at `from`, to be indexed one by one. A GPU makes wide loads only of a whole copy, and a
/// CPU is faster without one. `from` is aligned to 16 bytes, unless the values are fewer.
template <int count, class T>
KOKKOS_FORCEINLINE_FUNCTION auto read_values(const T* from)
    -> std::conditional_t<on_gpu, detail::AlignedValues<T, count>, const T*> {
  if constexpr (on_gpu)
    return *reinterpret_cast<const detail::AlignedValues<T, count>*>(from);
  else
    return from;
}

/// Copies `count` values to a row of a matrix that has so many columns. A GPU stores four at a time where the
/// rows are aligned for that.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void copy_row(const T* from, int count, T* row) {
  using Four = detail::AlignedValues<T, 4>;
  if (on_gpu && count % 4 == 0) {
    for (int i = 0; i < count; i += 4)
      *reinterpret_cast<Four*>(row + i) = {{from[i], from[i + 1], from[i + 2], from[i + 3]}};
  } else {
    for (int i = 0; i < count; ++i) row[i] = from[i];
  }
}

/// `count` neighbouring values that a thread loads, computes on and stores together, as a few Packs. Where
/// `count` is no multiple of the pack width, the packs are narrower. Addresses are aligned as for
/// read_values.
template <class Real, int count>
struct Packs {
  static constexpr int size = count;
  static constexpr int lanes = on_gpu                                                  ? 1
                               : pack_width<Real> > 1 && count % pack_width<Real> == 0 ? pack_width<Real>
                               : count % 8 == 0                                        ? 32 / sizeof(Real)
                                                                                       : 1;
  static constexpr int packs = count / lanes;
  static constexpr bool full_width = lanes == pack_width<Real>;
  using Unit = std::conditional_t<full_width, Pack<Real>, typename detail::NarrowPack<Real, lanes>::Type>;

  Unit pack[packs];

  /// With `make(p)` as pack p.
  template <class Make>
  KOKKOS_FORCEINLINE_FUNCTION static Packs from(const Make& make) {
    Packs result;
    MINICLUST_UNROLL
    for (int p = 0; p < packs; ++p) result.pack[p] = make(p);
    return result;
  }
  KOKKOS_FORCEINLINE_FUNCTION static Packs filled(Real value) {
    return from([&](int) {
      if constexpr (full_width)
        return Unit(value);
      else
        return value - Unit{};
    });
  }
  KOKKOS_FORCEINLINE_FUNCTION static Packs load(const Real* values) {
    const auto read = read_values<count>(values);
    Packs result;
    MINICLUST_UNROLL
    for (int p = 0; p < packs; ++p) {
      if constexpr (lanes == 1)
        result.pack[p] = read[p];
      else if constexpr (full_width)
        result.pack[p] = load_pack(read + p * lanes);
      else
        __builtin_memcpy(&result.pack[p], read + p * lanes, sizeof(Unit));
    }
    return result;
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(Real* values) const {
    detail::AlignedValues<Real, count> whole;
    MINICLUST_UNROLL
    for (int p = 0; p < packs; ++p) {
      Real* to = (on_gpu ? whole.values : values) + p * lanes;
      if constexpr (full_width)
        store_pack<Real>(pack[p], to);
      else
        __builtin_memcpy(to, &pack[p], sizeof(Unit));
    }
    if constexpr (on_gpu) *reinterpret_cast<decltype(whole)*>(values) = whole;
  }
  /// The values one by one.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION detail::AlignedValues<Real, count> values() const {
    detail::AlignedValues<Real, count> result;
    store(result.values);
    return result;
  }

  KOKKOS_FORCEINLINE_FUNCTION Packs operator+(const Packs& other) const {
    return from([&](int p) { return pack[p] + other.pack[p]; });
  }
  KOKKOS_FORCEINLINE_FUNCTION Packs operator-(const Packs& other) const {
    return from([&](int p) { return pack[p] - other.pack[p]; });
  }
  KOKKOS_FORCEINLINE_FUNCTION Packs operator*(const Packs& other) const {
    return from([&](int p) { return pack[p] * other.pack[p]; });
  }
  /// These plus a b, rounded once.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Packs add_product(const Packs& a, const Packs& b) const {
    return from([&](int p) {
      if constexpr (full_width || lanes == 1)
        return Kokkos::fma(a.pack[p], b.pack[p], pack[p]);
      else {
        Unit sum = pack[p];
        for (int i = 0; i < lanes; ++i) sum[i] = Kokkos::fma(a.pack[p][i], b.pack[p][i], sum[i]);
        return sum;
      }
    });
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Packs min(const Packs& other) const {
    return from([&](int p) { return lesser(pack[p], other.pack[p]); });
  }
};

/// Calls `work` with the largest count of Packs that suits `width`, a multiple of 8, as an integral constant.
template <class Real, class Work>
void with_column_count(int width, const Work& work) {
  if constexpr (on_gpu)
    work(std::integral_constant<int, 16 / sizeof(Real)>());
  else if (width % 40 == 0)
    work(std::integral_constant<int, 40>());
  else if (width % 24 == 0)
    work(std::integral_constant<int, 24>());
  else if (width % 16 == 0)
    work(std::integral_constant<int, 16>());
  else
    work(std::integral_constant<int, 8>());
}

}  // namespace miniclust
