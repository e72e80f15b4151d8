#pragma once

#include <cstdint>

#include "core/portable/views.hpp"

namespace miniclust {

/// Kokkos calls the vendor's radix sort on a GPU, but has only a serial comparison sort for a CPU.
enum class Sorter : std::uint8_t { kokkos, radix };
inline constexpr Sorter default_sorter = on_gpu ? Sorter::kokkos : Sorter::radix;

/// Sorts `keys`, and `values` along with them unless that is empty. Equal keys come in no promised order.
/// Key is std::uint32_t or std::uint64_t. A GPU has only Kokkos's sorter.
template <class Key>
void sort_by_key(const ExecSpace& exec, const Vector<Key>& keys, const Vector<LocalId>& values = {},
                 Sorter sorter = default_sorter);

/// Within each run of `block` items, moves the `block / 2` least keys and their values to the front.
/// Every key must be less than those of later runs. Values must differ and not be negative.
/// A CPU suits its method to so many `threads`, and the order within the halves follows that.
void halve_blocks(const ExecSpace& exec, const Vector<std::uint32_t>& keys, const Vector<LocalId>& values,
                  std::int64_t block, int threads, Sorter sorter = default_sorter);

/// An unsigned integer that orders as `value` does.
KOKKOS_INLINE_FUNCTION std::uint32_t ordered_bits(float value) {
  const auto bits = Kokkos::bit_cast<std::uint32_t>(value + 0.0F);
  return (bits >> 31U) != 0 ? ~bits : bits | 0x80000000U;
}

}  // namespace miniclust
