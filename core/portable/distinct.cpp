#include "core/portable/distinct.hpp"

#include "core/portable/select.hpp"

namespace miniclust {

template <class T>
DistinctRows find_distinct_rows(const ExecSpace& exec, const Matrix<const T>& rows) {
  const std::int64_t count = rows.extent(0);
  const int width = rows.extent_int(1);
  // An open-addressing table. A slot holds the upper half of a hash above the least row seen with it.
  // Kokkos::UnorderedMap would add 15 to 26% to the time of a CPU's neighbour search in 2-D and 3-D.
  constexpr std::uint64_t empty = ~std::uint64_t{0};
  constexpr std::uint64_t row_bits = 0xffffffffU;
  const std::uint64_t capacity = count + count / 2 + 1;
  const auto table = make_filled(exec, "miniclust::distinct::table", capacity, empty);
  const auto slots = make_vector<std::uint32_t>(exec, "miniclust::distinct::slots", count);
  Kokkos::parallel_for(
      "miniclust::distinct::insert", range(exec, count), KOKKOS_LAMBDA(std::int64_t i) {
        const std::uint64_t hash = hash_row(&rows(i, 0), width);
        const std::uint64_t mine = (hash & ~row_bits) | i;
        for (std::uint64_t slot = (hash & row_bits) * capacity >> 32U;;
             slot = slot + 1 == capacity ? 0 : slot + 1) {
          std::uint64_t held = Kokkos::atomic_load(&table(slot));
          if (held == empty) held = Kokkos::atomic_compare_exchange(&table(slot), empty, mine);
          if (held != empty) {
            bool same = (held ^ mine) <= row_bits;
            for (int j = 0; same && j < width; ++j) same = rows(held & row_bits, j) == rows(i, j);
            if (!same) continue;
            if (mine < held) Kokkos::atomic_min(&table(slot), mine);
          }
          slots(i) = static_cast<std::uint32_t>(slot);
          return;
        }
      });
  Kokkos::parallel_for(
      "miniclust::distinct::first_rows", range(exec, count),
      KOKKOS_LAMBDA(std::int64_t i) { slots(i) = static_cast<std::uint32_t>(table(slots(i)) & row_bits); });

  const auto first = select_indices(
      exec, "miniclust::distinct::first", count, KOKKOS_LAMBDA(std::int64_t i) { return slots(i) == i; });
  const auto group = make_vector<LocalId>(exec, "miniclust::distinct::group", count);
  Kokkos::parallel_for(
      "miniclust::distinct::number", range(exec, first.size()),
      KOKKOS_LAMBDA(std::int64_t g) { group(first(g)) = static_cast<LocalId>(g); });
  Kokkos::parallel_for(
      "miniclust::distinct::spread", range(exec, count), KOKKOS_LAMBDA(std::int64_t i) {
        if (slots(i) != i) group(i) = group(slots(i));
      });
  return {first, group};
}

MINICLUST_INSTANTIATE(find_distinct_rows);
template DistinctRows find_distinct_rows(const ExecSpace&, const Matrix<const GlobalId>&);

}  // namespace miniclust
