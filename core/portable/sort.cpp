#include "core/portable/sort.hpp"

#include <Kokkos_NestedSort.hpp>
#include <Kokkos_Sort.hpp>
#include <utility>

#include "core/portable/random.hpp"
#include "core/portable/select.hpp"

namespace miniclust {
namespace {

constexpr int digit_bits = 11;
[[maybe_unused]] constexpr int digit_values = 1 << digit_bits;

/// One stable counting sort on the digit at `shift`, each thread taking one run of the keys.
template <class Key>
void sort_by_digit(const ExecSpace& exec, const Vector<Key>& keys, const Vector<LocalId>& values,
                   const Vector<Key>& sorted_keys, const Vector<LocalId>& sorted_values, int shift) {
  const std::int64_t count = keys.size();
  const std::int64_t runs = Kokkos::min<std::int64_t>(exec.concurrency(), ceil_div(count, digit_values));
  const auto starts = make_vector<LocalId>(exec, "miniclust::sort::starts", digit_values * runs);
  Kokkos::parallel_for(
      "miniclust::sort::count", range(exec, runs), KOKKOS_LAMBDA(std::int64_t run) {
        LocalId counts[digit_values] = {};
        for (std::int64_t i = count * run / runs; i < count * (run + 1) / runs; ++i)
          ++counts[(keys(i) >> shift) % digit_values];
        for (int digit = 0; digit < digit_values; ++digit) starts(digit * runs + run) = counts[digit];
      });
  exclusive_sum(exec, starts);
  Kokkos::parallel_for(
      "miniclust::sort::move", range(exec, runs), KOKKOS_LAMBDA(std::int64_t run) {
        LocalId next[digit_values];
        for (int digit = 0; digit < digit_values; ++digit) next[digit] = starts(digit * runs + run);
        for (std::int64_t i = count * run / runs; i < count * (run + 1) / runs; ++i) {
          const LocalId place = next[(keys(i) >> shift) % digit_values]++;
          sorted_keys(place) = keys(i);
          if (values.size() > 0) sorted_values(place) = values(i);
        }
      });
}

template <class Key>
void radix_sort(const ExecSpace& exec, const Vector<Key>& keys, const Vector<LocalId>& values) {
  Key varying = 0;
  Kokkos::parallel_reduce(
      "miniclust::sort::varying_bits", range(exec, keys.size()),
      KOKKOS_LAMBDA(std::int64_t i, Key& bits) { bits |= keys(i) ^ keys(0); }, Kokkos::BOr<Key>(varying));
  auto from = std::pair(keys, values);
  auto to = std::pair(make_like(exec, "miniclust::sort::keys", keys, keys.size()),
                      make_like(exec, "miniclust::sort::values", values, values.size()));
  for (int shift = 0; shift < static_cast<int>(8 * sizeof(Key)); shift += digit_bits) {
    if ((varying >> shift) % digit_values == 0) continue;
    sort_by_digit(exec, from.first, from.second, to.first, to.second, shift);
    std::swap(from, to);
  }
  copy(exec, keys, from.first);
  copy(exec, values, from.second);
}

/// Quickselect without branches on the data, which makes it several times as fast as std::nth_element.
KOKKOS_INLINE_FUNCTION void move_least_to_front(std::uint32_t* keys, LocalId* values, std::int64_t count,
                                                std::int64_t wanted) {
  const auto item = [&](std::int64_t i) { return static_cast<std::uint64_t>(keys[i]) << 32U | values[i]; };
  std::int64_t low = 0;
  std::int64_t high = count;
  for (std::uint64_t draw = count; low < wanted && wanted < high;) {
    const auto any_item = [&] { return item(low + ((mix_bits(++draw) >> 32U) * (high - low) >> 32U)); };
    const std::uint64_t a = any_item();
    const std::uint64_t b = any_item();
    const std::uint64_t pivot = Kokkos::clamp(any_item(), Kokkos::min(a, b), Kokkos::max(a, b));
    std::int64_t split = low;
    for (std::int64_t i = low; i < high; ++i) {
      const bool less = item(i) < pivot;
      Kokkos::kokkos_swap(keys[i], keys[split]);
      Kokkos::kokkos_swap(values[i], values[split]);
      split += less ? 1 : 0;
    }
    (split <= wanted ? low : high) = split;
  }
}

template <class Key>
void sort_each_block(const ExecSpace& exec, const Vector<Key>& keys, const Vector<LocalId>& values,
                     std::int64_t block) {
  const std::int64_t count = keys.size();
  const int threads = on_gpu ? static_cast<int>(std::clamp<std::int64_t>(block / 4, 32, 512)) : 1;
  Kokkos::parallel_for(
      "miniclust::sort::blocks", Teams(exec, static_cast<int>(ceil_div(count, block)), threads),
      KOKKOS_LAMBDA(const Team& team) {
        const std::int64_t first = team.league_rank() * block;
        const Kokkos::pair<std::int64_t, std::int64_t> mine(first, Kokkos::min(first + block, count));
        Kokkos::Experimental::sort_by_key_team(team, Kokkos::subview(keys, mine),
                                               Kokkos::subview(values, mine));
      });
}

}  // namespace

void halve_blocks(const ExecSpace& exec, const Vector<std::uint32_t>& keys, const Vector<LocalId>& values,
                  std::int64_t block, int threads, Sorter sorter) {
  const std::int64_t count = keys.size();
  const std::int64_t blocks = ceil_div(count, block);
  // Kokkos's sort of all keys allocates and waits, which takes longer than a team needs for a small block.
  constexpr std::int64_t largest_team_block = 2048;
  if (sorter == Sorter::kokkos && block <= largest_team_block)
    return sort_each_block(exec, keys, values, block);
  // One thread selects faster than a few can sort, but no faster than many.
  if (sorter == Sorter::kokkos || 4 * blocks < threads) return sort_by_key(exec, keys, values, sorter);
  Kokkos::parallel_for(
      "miniclust::sort::halve", range(exec, blocks), KOKKOS_LAMBDA(std::int64_t b) {
        move_least_to_front(&keys(b * block), &values(b * block), Kokkos::min(block, count - b * block),
                            block / 2);
      });
}

template <class Key>
void sort_by_key(const ExecSpace& exec, const Vector<Key>& keys, const Vector<LocalId>& values,
                 [[maybe_unused]] Sorter sorter) {
  if (keys.size() < 2) return;
  if constexpr (!on_gpu)
    if (sorter == Sorter::radix) return radix_sort(exec, keys, values);
  detail::make_room(exec, keys.size() * sizeof(Key) + values.size() * sizeof(LocalId));
  if (values.size() == 0) return Kokkos::sort(exec, keys);
  Kokkos::Experimental::sort_by_key(exec, keys, values);
}

template decltype(sort_by_key<std::uint32_t>) sort_by_key<std::uint32_t>;
template decltype(sort_by_key<std::uint64_t>) sort_by_key<std::uint64_t>;

}  // namespace miniclust
