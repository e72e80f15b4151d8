#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "core/portable/distinct.hpp"
#include "core/portable/select.hpp"
#include "core/portable/sort.hpp"

namespace miniclust::test {
namespace {

TEST(Sort, OrdersKeysAndCarriesValuesWithEitherSorter) {
  const ExecSpace exec;
  std::mt19937_64 random(1);
  std::vector<std::uint64_t> keys(10'000);
  for (auto& key : keys) key = random() >> (random() % 64);
  std::vector<std::uint64_t> expected = keys;
  std::ranges::sort(expected);
  for (const Sorter sorter : {Sorter::kokkos, default_sorter}) {
    const auto sorted = to_device(exec, "keys", keys);
    const auto order = make_sequence<LocalId>(exec, "order", keys.size());
    sort_by_key(exec, sorted, order, sorter);
    std::vector<std::uint64_t> followed;
    for (const LocalId i : to_host(exec, order)) followed.push_back(keys[i]);
    EXPECT_EQ(to_host(exec, sorted), expected);
    EXPECT_EQ(followed, expected);

    const auto alone = to_device(exec, "keys", keys);
    sort_by_key(exec, alone, {}, sorter);
    EXPECT_EQ(to_host(exec, alone), expected);
  }
}

TEST(Sort, MovesTheLesserHalfOfEachBlockToItsFront) {
  const ExecSpace exec;
  std::mt19937 random(2);
  for (const int block : {128, 4096}) {
    std::vector<std::uint32_t> keys(2 * block + 3 * block / 4);
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = i / block * 1000 + random() % 1000;
    std::vector<std::uint32_t> expected = keys;
    std::ranges::sort(expected);
    for (const auto& [sorter, threads] :
         {std::pair(Sorter::kokkos, 1), {default_sorter, 1}, {default_sorter, 64}}) {
      const auto halved = to_device(exec, "keys", keys);
      const auto order = make_sequence<LocalId>(exec, "order", keys.size());
      halve_blocks(exec, halved, order, block, threads, sorter);
      std::vector<std::uint32_t> found;
      for (const LocalId i : to_host(exec, order)) found.push_back(keys[i]);
      EXPECT_EQ(found, to_host(exec, halved));
      for (std::size_t half = 0; half < found.size(); half += block / 2)
        std::sort(found.begin() + half, found.begin() + std::min(found.size(), half + block / 2));
      EXPECT_EQ(found, expected) << block;
    }
  }
}

TEST(Distinct, GroupsEqualRowsByFirstAppearance) {
  const ExecSpace exec;
  const std::vector<float> rows{1, 2, 0.0F, 3, 1, 2, -0.0F, 3, 2, 1};
  const DistinctRows distinct = find_distinct_rows<float>(exec, to_device(exec, "rows", rows, 2));
  EXPECT_THAT(to_host(exec, distinct.first), testing::ElementsAre(0, 1, 4));
  EXPECT_THAT(to_host(exec, distinct.group), testing::ElementsAre(0, 1, 0, 1, 2));
}

}  // namespace
}  // namespace miniclust::test
