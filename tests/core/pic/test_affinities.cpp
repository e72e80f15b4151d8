#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "core/pic/dense_affinity.hpp"
#include "core/pic/graphs.hpp"
#include "core/pic/nearest_rows.hpp"
#include "tests/support/ranks.hpp"

namespace miniclust::test {
namespace {

constexpr std::size_t rows = 700;
constexpr std::size_t width = 3;

template <class Real>
class Affinities : public testing::Test {
 protected:
  Affinities() : points(rows * width) {
    std::mt19937 random(3);
    std::normal_distribution<float> normal;
    for (std::size_t i = 0; i < points.size(); ++i) points[i] = normal(random) * (i % width == 0 ? 8 : 1);
  }

  [[nodiscard]] double squared_distance(std::size_t a, std::size_t b) const {
    double sum = 0;
    for (std::size_t j = 0; j < width; ++j)
      sum += std::pow(double{points[a * width + j]} - points[b * width + j], 2);
    return sum;
  }

  /// Compares one product, and one step of 8 and of 16 vectors, with the dense matrix of `entry`.
  void expect_matches(const Affinity<Real>& affinity,
                      const std::function<double(std::size_t, std::size_t)>& entry) {
    const double bound = sizeof(Real) == 4 ? 2e-5 : 1e-12;
    const auto value = [&](std::size_t row, std::size_t column) {
      return static_cast<Real>(std::sin((column + 1.0) * points[row * width + column % width]));
    };
    const std::vector<GlobalId> keys = to_host(context.exec, affinity.keys);
    for (const std::size_t vectors : {1, 8, 16}) {
      std::vector<Real> host(affinity.slots * vectors);
      for (std::size_t i = 0; i < keys.size() * vectors; ++i) host[i] = value(keys[i / vectors], i % vectors);
      const auto x = to_device(context.exec, "miniclust::test::x", host, vectors);
      const auto next = to_device(context.exec, "miniclust::test::next", host, vectors);
      const auto velocity = to_device(context.exec, "miniclust::test::velocity", host, vectors);
      if (vectors == 1)
        affinity.multiply(context, flat(x), flat(next));
      else
        affinity.advance(context, {x, velocity, next, 0.25, 2});
      const std::vector<Real> found = to_host(context.exec, next);
      double worst = 0;
      for (std::size_t v = 0; v < keys.size(); ++v) {
        double degree = 0;
        std::vector<double> sums(vectors);
        for (std::size_t other = 0; other < rows; ++other) {
          const double weight = other == static_cast<std::size_t>(keys[v]) ? 0 : entry(keys[v], other);
          degree += weight;
          for (std::size_t j = 0; j < vectors && weight > 0; ++j) sums[j] += weight * value(other, j);
        }
        for (std::size_t j = 0; j < vectors; ++j) {
          const double own = host[v * vectors + j];
          const double product = sums[j] / degree;
          const double expected = vectors == 1 ? product : 2 * own + 2 * (0.25 * own - (own - product));
          const double error = std::abs(found[v * vectors + j] - expected);
          if (!(error <= worst)) worst = std::isnan(error) ? HUGE_VAL : error;
        }
      }
      EXPECT_LE(worst, bound) << vectors << " vectors";
    }
  }

  Context context;
  std::vector<Real> points;
};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(Affinities, Precisions);

TYPED_TEST(Affinities, CosineMatchesTheDenseMatrix) {
  auto& points = this->points;
  std::fill_n(&points[5 * width], width, 0);
  const auto dot = [&](std::size_t a, std::size_t b) {
    double sum = 0;
    for (std::size_t j = 0; j < width; ++j) sum += double{points[a * width + j]} * points[b * width + j];
    return sum;
  };
  this->expect_matches(
      *make_cosine_affinity<TypeParam>(this->context, my_block(this->context, points, width)),
      [&](std::size_t a, std::size_t b) {
        return a == 5 || b == 5 ? 0.5 : (1 + dot(a, b) / std::sqrt(dot(a, a) * dot(b, b))) / 2;
      });
}

TYPED_TEST(Affinities, RbfMatchesTheDenseMatrixWithDuplicates) {
  auto& points = this->points;
  for (std::size_t row = 10; row < rows; row += 50) std::copy_n(points.begin(), width, &points[row * width]);
  const auto set = make_point_set<TypeParam>(this->context, my_block(this->context, points, width));
  for (const double sigma : {1.2, 30.0})  // The first skips tiles.
    this->expect_matches(*make_rbf_affinity(this->context, set, sigma), [&](std::size_t a, std::size_t b) {
      return std::exp(-this->squared_distance(a, b) / (2 * sigma * sigma));
    });
}

TYPED_TEST(Affinities, NeighborsMatchTheDenseMatrix) {
  std::vector<double> scale(rows);
  std::vector<double> reach(rows);
  for (std::size_t a = 0; a < rows; ++a) {
    std::vector<double> distances(rows);
    for (std::size_t b = 0; b < rows; ++b) distances[b] = this->squared_distance(a, b);
    std::partial_sort(distances.begin(), distances.begin() + 11, distances.end());
    scale[a] = std::sqrt(distances[3]);
    reach[a] = distances[10];
  }
  const auto set = make_point_set<TypeParam>(this->context, my_block(this->context, this->points, width));
  const SparseAffinity<TypeParam> affinity(
      this->context, set.rows,
      neighbor_arcs(this->context, connect_neighbors(this->context, set, PicParams())));
  this->expect_matches(affinity, [&](std::size_t a, std::size_t b) {
    const double squared = this->squared_distance(a, b);
    const double share = (squared <= reach[a] ? 0.5 : 0) + (squared <= reach[b] ? 0.5 : 0);
    return share * (1e-3 + std::exp(-squared / (scale[a] * scale[b])));
  });
}

TEST(Subsample, TakesOneRowFromEachStretch) {
  const Context context;
  const RowRange mine = my_rows(context.comm, 1000);
  std::vector<LocalId> chosen = to_host(context.exec, sample_rows(context, mine.count, 30, 1));
  for (LocalId& row : chosen) row += static_cast<LocalId>(mine.first);
  chosen = context.comm.all_gather(chosen);
  ASSERT_EQ(chosen.size(), 30U);
  for (int i = 0; i < 30; ++i) EXPECT_NEAR(chosen[i], (i + 0.5) * 1000 / 30, 18);
}

}  // namespace
}  // namespace miniclust::test
