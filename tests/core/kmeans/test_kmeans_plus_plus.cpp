#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "core/kmeans/kmeans.hpp"
#include "tests/support/ranks.hpp"

namespace miniclust::test {
namespace {

/// Row i lies near the point whose coordinates are the base-3 digits of i % blobs.
std::vector<float> lattice_blobs(int rows, int dimensions, int blobs) {
  std::mt19937 random(1);
  std::normal_distribution<float> noise(0, 0.05F);
  std::vector<float> points;
  for (int i = 0; i < rows; ++i)
    for (int j = 0, digits = i % blobs; j < dimensions; ++j, digits /= 3)
      points.push_back(static_cast<float>(digits % 3) + noise(random));
  return points;
}

TEST(KMeansPlusPlus, PutsOneCenterInEachBlob) {
  const Context context;
  const auto points = my_block(context, lattice_blobs(20'000, 8, 25), 8);
  for (const auto& centers : kmeans_plus_plus_restarts<float>(context, points, {}, 25, 1, 20)) {
    std::set<std::vector<long>> blobs;
    for (std::size_t k = 0; k < centers.size(); k += 8)
      blobs.insert({std::lround(centers[k]), std::lround(centers[k + 1]), std::lround(centers[k + 2])});
    EXPECT_EQ(blobs.size(), 25);
  }
}

TEST(KMeansPlusPlus, SeedsAPoolLargeEnoughForTheDevice) {
  const Context together;
  const Context alone{Communicator(MPI_COMM_SELF)};
  constexpr int blobs = 243;
  std::vector<float> points = lattice_blobs(15'000, 8, blobs);
  points[0] = 1e9;  // Its cost must not drown the other centres' losses.
  const auto centers = kmeans_plus_plus<float>(together, my_block(together, points, 8), {}, blobs + 1, 1);
  std::set<std::vector<long>> found;
  for (auto center = centers.begin(); center != centers.end(); center += 8) {
    std::vector<long> digits(8);
    std::transform(center, center + 8, digits.begin(), [](double value) { return std::lround(value); });
    found.insert(digits);
  }
  EXPECT_EQ(found.size(), blobs + 1);
  EXPECT_EQ(centers, kmeans_plus_plus<float>(alone, my_block(alone, points, 8), {}, blobs + 1, 1));
}

TEST(KMeansPlusPlus, DoesNotDependOnTheRankCount) {
  const Context together;
  const Context alone{Communicator(MPI_COMM_SELF)};
  const auto points = lattice_blobs(10'000, 3, 5);
  EXPECT_EQ(kmeans_plus_plus<float>(together, my_block(together, points, 3), {}, 7, 3),
            kmeans_plus_plus<float>(alone, my_block(alone, points, 3), {}, 7, 3));
}

TEST(KMeansPlusPlus, FindsEveryDistinctRowOfPositiveWeight) {
  const Context context;
  std::vector<double> points(50'000, 1.0);
  std::vector<double> weights(points.size(), 2.0);
  points[7] = 1e6;
  points[30'000] = 1.0001;
  points[40'000] = -5;
  weights[40'000] = 0;
  EXPECT_THAT(
      kmeans_plus_plus<double>(context, my_block(context, points, 1), my_block(context, weights), 5, 1),
      testing::UnorderedElementsAre(1.0, 1e6, 1.0001));
}

}  // namespace
}  // namespace miniclust::test
