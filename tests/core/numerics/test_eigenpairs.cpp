#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "core/numerics/ritz.hpp"

namespace miniclust::test {
namespace {

using Columns = std::vector<std::vector<double>>;

/// Of the second difference matrix of order n, whose eigenvectors are sines.
double eigenvalue(int j, int n) { return 2 - 2 * std::cos((j + 1) * std::numbers::pi / (n + 1)); }

/// The Ritz pairs of that matrix in the span of `block`.
RitzPairs ritz_pairs_of(const Columns& block) {
  std::vector<double> gram;
  std::vector<double> projected;
  for (const auto& a : block) {
    for (const auto& b : block) {
      gram.push_back(0);
      projected.push_back(0);
      for (std::size_t i = 0; i < a.size(); ++i) {
        gram.back() += a[i] * b[i];
        projected.back() += a[i] * (2 * b[i] - (i > 0 ? b[i - 1] : 0) - (i + 1 < b.size() ? b[i + 1] : 0));
      }
    }
  }
  return find_ritz_pairs(gram, projected, static_cast<int>(block.size()));
}

/// `block` spans all of n dimensions, so the Ritz pairs are the eigenpairs.
void expect_eigenpairs(const Columns& block, int n) {
  const RitzPairs pairs = ritz_pairs_of(block);
  ASSERT_EQ(std::ssize(pairs.values), n);
  for (int j = 0; j < n; ++j) {
    EXPECT_NEAR(pairs.values[j], eigenvalue(j, n), 1e-10);
    double cosine = 0;
    for (std::size_t column = 0; column < block.size(); ++column)
      for (int i = 0; i < n; ++i)
        cosine += pairs.rotation[column * block.size() + j] * block[column][i] * std::sqrt(2.0 / (n + 1)) *
                  std::sin((i + 1) * (j + 1) * std::numbers::pi / (n + 1));
    EXPECT_NEAR(std::abs(cosine), 1, 1e-9) << j;
  }
}

Columns skewed_basis(int n) {
  std::mt19937 random(1);
  Columns block(n, std::vector<double>(n));
  for (int j = 0; j < n; ++j)
    for (int i = 0; i < n; ++i)
      block[j][i] = (j + 1) * (std::uniform_real_distribution(-0.1, 0.1)(random) + (i == j ? 1 : 0));
  return block;
}

TEST(Eigenpairs, AreThoseOfTheSecondDifferenceMatrixInASkewedBasis) {
  for (const int n : {1, 2, 9, 40}) expect_eigenpairs(skewed_basis(n), n);
}

TEST(Eigenpairs, LeaveDependentVectorsOut) {
  Columns block = skewed_basis(6);
  block.insert(block.begin() + 3, block[1]);
  block.emplace_back(6, 0.0);
  expect_eigenpairs(block, 6);
}

TEST(Eigenpairs, ResolveValuesAsSmallAsThoseOfNearlySeparateComponents) {
  // A rotation of diag(1e-12, 1) by the angle whose cosine is 0.6.
  constexpr double tiny = 1e-12;
  const double mixed = 0.48 * (1 - tiny);
  const RitzPairs pairs =
      find_ritz_pairs({1, 0, 0, 1}, {0.64 + 0.36 * tiny, mixed, mixed, 0.36 + 0.64 * tiny}, 2);
  EXPECT_NEAR(pairs.values.at(0), tiny, 1e-15);
  EXPECT_NEAR(pairs.values.at(1), 1, 1e-15);
}

}  // namespace
}  // namespace miniclust::test
