#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/neighbors/neighbor_graph.hpp"
#include "core/parallel/router.hpp"
#include "tests/support/random_points.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/reference_data.hpp"

namespace miniclust::test {
namespace {

/// By brute force, the first rows of the k nearest distinct points to each query; -1 where they run out.
template <class Real>
std::vector<GlobalId> plain_neighbors(const std::vector<Real>& points, const std::vector<Real>& queries,
                                      int d, int k, bool skip_equal,
                                      const std::vector<double>& periods = {}) {
  std::map<std::vector<Real>, GlobalId> distinct;
  for (std::size_t i = 0; i < points.size() / d; ++i)
    distinct.emplace(std::vector<Real>(&points[i * d], &points[i * d] + d), i);
  std::vector<GlobalId> result;
  for (std::size_t q = 0; q < queries.size() / d; ++q) {
    std::vector<std::pair<Real, GlobalId>> all;
    for (const auto& [point, row] : distinct) {
      Real sum = 0;
      for (int j = 0; j < d; ++j) {
        Real gap = std::abs(queries[q * d + j] - point[j]);
        if (!periods.empty() && periods[j] > 0) gap = std::min<Real>(gap, periods[j] - gap);
        sum = std::fma(gap, gap, sum);
      }
      if (sum > 0 || !skip_equal) all.emplace_back(sum, row);
    }
    all.resize(all.size() + k, {INFINITY, -1});
    std::partial_sort(all.begin(), all.begin() + k, all.end());
    for (int slot = 0; slot < k; ++slot) result.push_back(all[slot].second);
  }
  return result;
}

template <class Real>
std::vector<GlobalId> fast_neighbors(const std::vector<Real>& points, int d, int k,
                                     const std::vector<double>& periods = {}) {
  const Context context;
  StageRecord work;
  const auto set = make_point_set<Real>(context, my_block(context, points, d), periods);
  return all_blocks(context,
                    set.to_rows(context, neighbor_rows(context, set, find_neighbors(context, set, k, work))));
}

template <class Real>
class Neighbors : public testing::Test {};
using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(Neighbors, Precisions);

TYPED_TEST(Neighbors, MatchBruteForceWithTiesAndRepeats) {
  std::mt19937 random(2);
  for (const int d : {1, 2, 3, 4, 7, 10, 13, 16, 20, 32, 41}) {
    for (const int steps : {0, d < 4 ? 15 : 2}) {
      const std::size_t count = 1 + random() % (d == 3 ? 3000 : 500);
      const int k = 1 + static_cast<int>(random() % (d == 7 ? max_neighbors : 12));
      const auto points = random_points<TypeParam>(random, count, d, steps);
      EXPECT_EQ(fast_neighbors(points, d, k), plain_neighbors(points, points, d, k, true))
          << count << " x " << d << ", k = " << k;
    }
  }
}

TYPED_TEST(Neighbors, MatchBruteForceInFewDimensionsWithEveryLengthOfList) {
  std::mt19937 random(20);
  for (const int d : {1, 2, 3}) {
    for (const int k : {10, 11, 20, 21}) {
      // A cusp, whose points a fine lattice brings to near ties. One far point leaves the curve's cells too
      // coarse.
      auto points = random_points<TypeParam>(random, 1200, d, k % 2 * 400);
      for (TypeParam& x : points) x = x * x * x * x;
      if (k == 20) points[0] = 1e9;
      EXPECT_EQ(fast_neighbors(points, d, k), plain_neighbors(points, points, d, k, true))
          << d << ", k = " << k;
    }
  }
}

TYPED_TEST(Neighbors, MatchBruteForceInAPeriodicBox) {
  std::mt19937 random(21);
  for (const int d : {1, 2, 3, 6}) {
    for (const std::size_t count : {5, 40, 700}) {
      // On this lattice the images are exact.
      const auto points = random_points<TypeParam>(random, count, d, 63);
      std::vector<double> periods(d, 1);
      if (d > 2) periods[1] = 0;
      EXPECT_EQ(fast_neighbors(points, d, 8, periods), plain_neighbors(points, points, d, 8, true, periods))
          << count << " x " << d;
    }
  }
}

TEST(TreeOrder, VisitsALatticeInSingleSteps) {
  const ExecSpace exec;
  for (const int d : {2, 3}) {
    const int side = d == 2 ? 32 : 8;
    std::vector<float> points;
    for (int i = 0; i < (d == 2 ? side * side : side * side * side); ++i)
      for (int j = 0, rest = i; j < d; ++j, rest /= side) points.push_back(static_cast<float>(rest % side));
    const auto order = make_sequence<LocalId>(exec, "order", points.size() / d);
    sort_into_tree_order<float>(exec, to_device(exec, "points", points, d), order);
    const std::vector<LocalId> visited = to_host(exec, order);
    for (std::size_t i = 1; i < visited.size(); ++i) {
      float steps = 0;
      for (int j = 0; j < d; ++j)
        steps += std::abs(points[visited[i] * d + j] - points[visited[i - 1] * d + j]);
      ASSERT_EQ(steps, 1) << d;
    }
  }
}

TYPED_TEST(Neighbors, StayExactFarFromTheOrigin) {
  // Dot products lose more digits at each step, until the search must do without them.
  std::mt19937 random(15);
  for (const TypeParam offset : {1, 3, 10, 1000}) {
    auto points = random_points<TypeParam>(random, 600, 9, 3);
    for (TypeParam& x : points) x = x * TypeParam{0.7} + offset;
    EXPECT_EQ(fast_neighbors(points, 9, 7), plain_neighbors(points, points, 9, 7, true)) << offset;
  }
}

TYPED_TEST(Neighbors, AreExactForStraysAmongTightClumps) {
  std::mt19937 random(16);
  for (const int d : {3, 10, 41}) {
    auto points = random_points<TypeParam>(random, 1500, d);
    for (std::size_t i = 0; i < points.size(); ++i)
      if (i / d % 10 != 0) points[i] = points[i] / 50 + static_cast<TypeParam>(i / d % 3) / 3;
    EXPECT_EQ(fast_neighbors(points, d, 5), plain_neighbors(points, points, d, 5, true)) << d;
  }
}

TYPED_TEST(Neighbors, AreTheSameByTheCooperativeWalk) {
  const Context context{Communicator(MPI_COMM_SELF)};
  std::mt19937 random(19);
  // Far from the origin, the walk filters by distances and not by dot products.
  for (const TypeParam offset : {0, 1000}) {
    auto points = random_points<TypeParam>(random, 2500, 7, 4);
    for (TypeParam& x : points) x += offset;
    const auto set = make_point_set<TypeParam>(context, my_block(context, points, 7));
    Search<TypeParam> search{.queries = set.points, .own_points = true, .cooperative = true};
    search.make_lists(context.exec, 6);
    StageRecord work;
    search_tree(context.exec, build_search_index<TypeParam>(context.exec, set.points, set.rows), search,
                work);
    const auto rows = neighbor_rows<TypeParam>(context, set, {search.neighbors, search.distances, {}});
    EXPECT_EQ(to_host(context.exec, set.to_rows(context, rows)), plain_neighbors(points, points, 7, 6, true));
  }
}

TYPED_TEST(Neighbors, AreExactInCellsOfWidePoints) {
  // Clusters of unequal size and spread, some far from the origin, with ties and a few points between them.
  constexpr int d = 35;
  constexpr int k = 7;
  constexpr std::ptrdiff_t checked = 150;
  const Context context;
  const std::size_t count = 4500 * static_cast<std::size_t>(std::min(context.comm.size(), 2));
  std::mt19937 random(20);
  const auto centers = random_points<TypeParam>(random, 12, d);
  auto points = random_points<TypeParam>(random, count, d, 4);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const std::size_t cluster = i / d * (i / d) % 23 % 12;
    if (i / d % 97 != 0)
      points[i] = points[i] / static_cast<TypeParam>(1 + cluster) + 20 * centers[cluster * d + i % d];
  }
  const auto found = fast_neighbors(points, d, k);
  const std::vector<TypeParam> first(points.begin(), points.begin() + checked * d);
  EXPECT_EQ(std::vector(found.begin(), found.begin() + checked * k),
            plain_neighbors(points, first, d, k, true));

  auto queries = first;
  for (std::size_t i = 0; i < queries.size(); ++i) queries[i] += static_cast<TypeParam>(i / d % 5 * (i % 3));
  StageRecord work;
  const auto set = make_point_set<TypeParam>(context, my_block(context, points, d));
  const auto graph = find_nearest<TypeParam>(context, set, my_block(context, queries, d), k, work);
  EXPECT_EQ(all_blocks(context, neighbor_rows(context, set, graph)),
            plain_neighbors(points, queries, d, k, false));

  work = {};
  find_neighbors(context, set, k, work);
  if (context.comm.size() == 1) {
    EXPECT_LT(work.counts["distances"], 0.5 * static_cast<double>(count * count));
  }
}

TYPED_TEST(Neighbors, RunOutWhenThereAreFewDistinctPoints) {
  const std::vector<TypeParam> points{1, 1, 5, 1};
  EXPECT_EQ(fast_neighbors(points, 1, 2), (std::vector<GlobalId>{2, -1, 2, -1, 0, -1, 2, -1}));
}

TYPED_TEST(Neighbors, ServeOutsideQueries) {
  const Context context;
  std::mt19937 random(3);
  const auto points = random_points<TypeParam>(random, 2500, 4, 9);
  const auto queries = random_points<TypeParam>(random, 300, 4, 19);
  StageRecord work;
  const auto set = make_point_set<TypeParam>(context, my_block(context, points, 4));
  const auto graph = find_nearest<TypeParam>(context, set, my_block(context, queries, 4), 3, work);
  EXPECT_EQ(all_blocks(context, neighbor_rows(context, set, graph)),
            plain_neighbors(points, queries, 4, 3, false));
}

TEST(NeighborGraph, IsExactInADeepTreeWithManyBatches) {
  // Nearly every query of 12-D noise reaches every other rank.
  constexpr int d = 12;
  constexpr int k = 4;
  constexpr std::size_t checked = 40;
  std::mt19937 random(4);
  const auto points = random_points<float>(random, 70'000, d);
  const auto found = fast_neighbors(points, d, k);
  const std::vector<float> last(points.end() - checked * d, points.end());
  EXPECT_EQ(std::vector(found.end() - checked * k, found.end()), plain_neighbors(points, last, d, k, true));
}

/// Checks the approximate graph's recall and work, and returns its rounds of buckets.
std::int64_t check_approximate(const std::vector<float>& points, int d, double costly, double most_work) {
  const Context context;
  constexpr int k = 5;
  const auto set = make_point_set<float>(context, my_block(context, points, d));
  StageRecord exact_work;
  StageRecord work;
  const auto exact =
      all_blocks(context, neighbor_rows(context, set, find_neighbors(context, set, k, exact_work)));
  const auto graph = find_approximate_neighbors(context, set, k, work, costly);
  const auto found = all_blocks(context, neighbor_rows(context, set, graph));
  double right = 0;
  for (std::size_t i = 0; i < found.size(); ++i)
    right += static_cast<double>(std::count(&exact[i / k * k], &exact[i / k * k] + k, found[i]));
  const double recall = right / static_cast<double>(found.size());
  EXPECT_GE(recall, 0.95);
  EXPECT_NEAR(graph.recall.value_or(0), recall, 0.02);
  EXPECT_LT(context.comm.sum(work.counts["distances"]),
            most_work * context.comm.sum(exact_work.counts["distances"]));
  return work.iterations;
}

TEST(NeighborGraph, ApproximatelyFindsMostNeighborsWithLessWork) {
  std::mt19937 random(14);
  EXPECT_EQ(check_approximate(random_points<float>(random, 20'000, 16), 16, INFINITY, 0.5), 0);
}

TEST(NeighborGraph, ApproximatelySearchesBucketsWhereTheTreeIsCostly) {
  std::mt19937 random(17);
  EXPECT_GT(check_approximate(random_points<float>(random, 50'000, 20), 20, 0, 0.7), 1);
}

TEST(NeighborGraph, ApproximatelyReturnsToTheTreeIfBucketsCostMore) {
  std::mt19937 random(18);
  EXPECT_EQ(check_approximate(random_points<float>(random, 5000, 2), 2, 0, 20), 1);
}

TEST(NeighborGraph, MatchesSgpp) {
  REQUIRE_REFERENCE_DATA();
  const std::string file = "sgpp/sgpp_2d_level11.h5";
  EXPECT_EQ(fast_neighbors(read_reference(file, "/points").values, 2, 8),
            read_reference(file, "/knn").as<GlobalId>());
}

TEST(Partition, BalancesPointsThatShareCoordinates) {
  const Context context;
  std::mt19937 random(5);
  const auto points = random_points<float>(random, 30'000, 12, 3);
  std::vector<int> counts(context.comm.size(), 0);
  for (const int owner : all_blocks(context, partition_points<float>(context, my_block(context, points, 12))))
    ++counts.at(owner);
  EXPECT_LE(*std::max_element(counts.begin(), counts.end()), 1.05 * 30'000 / context.comm.size());
}

}  // namespace
}  // namespace miniclust::test
