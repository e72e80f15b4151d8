#pragma once

// Fixed runs of neighbouring values. A GPU loads 16 bytes of them at once, and a CPU computes on 32.
// They suit rows of a multiple of 8 values, for which a Pack, at up to 16, is too wide.

#include <cstdint>
#include <type_traits>

#include "core/portable/simd.hpp"

namespace miniclust {

/// The part of a row that one instruction computes on.
template <class Real, int lanes>
struct ColumnUnit {
  using Type [[gnu::vector_size(lanes * sizeof(Real)), gnu::aligned(sizeof(Real)), gnu::may_alias]] = Real;
};
template <class Real>
struct ColumnUnit<Real, 1> {
  using Type = Real;
};

/// Neighbouring columns of one row, which a thread loads, computes on and stores together.
template <class Real, int count>
struct alignas(count == 1 ? sizeof(Real) : 16) Columns {
  static constexpr int lanes = !on_gpu && count % 8 == 0 ? 32 / sizeof(Real) : 1;
  static constexpr int units = count / lanes;
  using Unit = typename ColumnUnit<Real, lanes>::Type;

  Real at[count];

  KOKKOS_FORCEINLINE_FUNCTION Unit& unit(int i) { return *reinterpret_cast<Unit*>(at + i * lanes); }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION const Unit& unit(int i) const {
    return *reinterpret_cast<const Unit*>(at + i * lanes);
  }
};

/// Columns `first` and on of a row-major array whose width, like `first`, is a multiple of `count`.
template <int count, class Real>
KOKKOS_FORCEINLINE_FUNCTION auto& columns_at(Real* array, std::int64_t first) {
  using Plain = Columns<std::remove_const_t<Real>, count>;
  return *reinterpret_cast<std::conditional_t<std::is_const_v<Real>, const Plain, Plain>*>(array + first);
}

/// The same to read. A GPU makes wide loads only of a whole copy, and a CPU is faster without one.
template <int count, class Real>
KOKKOS_FORCEINLINE_FUNCTION auto read_columns(const Real* array, std::int64_t first)
    -> std::conditional_t<on_gpu, Columns<Real, count>, const Columns<Real, count>&> {
  return columns_at<count>(array, first);
}

/// Stores `units`, likewise in the way that suits the device.
template <class Real, int count>
KOKKOS_FORCEINLINE_FUNCTION void write_columns(Columns<Real, count>& to,
                                               const typename Columns<Real, count>::Unit* units) {
  Columns<Real, count> copy;
  MINICLUST_UNROLL
  for (int u = 0; u < Columns<Real, count>::units; ++u) (on_gpu ? copy : to).unit(u) = units[u];
  if constexpr (on_gpu) to = copy;
}

/// Calls `work` with the most Columns that suit `width`, a multiple of 8, as an integral constant.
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
