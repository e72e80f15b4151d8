#include <gtest/gtest.h>

#include <numeric>

#include "core/sparse_grid/operators.hpp"
#include "core/sparse_grid/solve.hpp"
#include "tests/core/sparse_grid/plain_grid.hpp"
#include "tests/support/random_points.hpp"
#include "tests/support/ranks.hpp"

namespace miniclust::test {
namespace {

/// A regular grid with a few deeper subspaces added at random.
Grid random_grid(std::mt19937& random, int dimensions) {
  int level = 1;
  while (regular_grid_points(dimensions, level + 1) < 700 && random() % 8 != 0) ++level;
  Grid grid(dimensions, level);
  for (int added = static_cast<int>(random() % 12); added > 0 && grid.points() < 900; --added) {
    Depths depths =
        grid.depths(grid.subspaces() - 1 - static_cast<int>(random() % std::min(3, grid.subspaces())));
    ++depths[random() % dimensions];
    grid.add(depths);
  }
  return grid;
}

std::vector<double> random_vector(std::mt19937& random, std::size_t size) {
  std::vector<double> values(size);
  for (double& value : values) value = std::normal_distribution<double>()(random);
  return values;
}

const int tested_dimensions[] = {1, 2, 2, 3, 4, 5, 7, 10, 13, 20, 32};

template <class Real>
class Hats : public testing::Test {};
using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(Hats, Precisions);

TYPED_TEST(Hats, MeansAndSumsMatchThePlainFormulas) {
  const Context context;
  const ExecSpace& exec = context.exec;
  const double bound = sizeof(TypeParam) == 4 ? 1e-4 : 1e-11;
  std::mt19937 random(7);
  StageRecord work;
  for (const int d : tested_dimensions) {
    const Grid grid = random_grid(random, d);
    const std::size_t count = 50 + random() % 300;
    auto points = random_points<TypeParam>(random, count, d, random() % 2 == 0 ? 15 : 0);
    points[0] = 0;
    points[d] = 1;
    points[2 * d] = -3;
    const auto alpha = random_vector(random, grid.points());
    const auto hats = all_points(grid);
    std::vector<double> means(hats.size(), 0.0);
    std::vector<double> sums(count, 0.0);
    for (std::size_t h = 0; h < hats.size(); ++h) {
      for (std::size_t i = 0; i < count; ++i) {
        const double value = plain_basis(hats[h], &points[i * d]);
        means[h] += value / static_cast<double>(count);
        sums[i] += value * alpha[h];
      }
    }
    const auto mine = my_block(context, points, d);
    EXPECT_LT(relative_error(to_host(exec, mean_of_hats<TypeParam>(context, grid, mine, work)), means), bound)
        << "d = " << d;
    const auto density = make_subspace_density<TypeParam>(exec, grid, to_device(exec, "alpha", alpha));
    EXPECT_LT(relative_error(all_blocks(context, density->evaluate(exec, {mine, {}}, work)), sums), bound)
        << "d = " << d;
  }
}

TYPED_TEST(Hats, MeansDoNotDependOnOrderOrRanks) {
  const Context context;
  const Context alone{Communicator(MPI_COMM_SELF)};
  std::mt19937 random(8);
  StageRecord work;
  // Level 18 in 1-D has subspaces too large for scratch memory.
  for (const Grid& grid : {Grid(1, 18), Grid(3, 6)}) {
    const int d = grid.dimensions();
    const auto points = random_points<TypeParam>(random, 40'000, d);
    std::vector<TypeParam> rotated = points;
    std::rotate(rotated.begin(), rotated.begin() + 777 * d, rotated.end());
    const auto means =
        to_host(context.exec, mean_of_hats<TypeParam>(context, grid, my_block(context, points, d), work));
    EXPECT_EQ(means,
              to_host(context.exec, mean_of_hats<TypeParam>(alone, grid, my_block(alone, rotated, d), work)));
    // The hats of one subspace average 1/2 in each dimension under uniform points.
    EXPECT_NEAR(std::accumulate(means.begin() + grid.first(grid.subspaces() - 1), means.end(), 0.0),
                std::pow(0.52, d), 0.03);
  }
}

TEST(MassMatrix, BothSweepSchemesMatchTheIntegrals) {
  const Context context;
  const ExecSpace& exec = context.exec;
  std::mt19937 random(9);
  StageRecord work;
  for (const int d : tested_dimensions) {
    const Grid grid = random_grid(random, d);
    const auto x = random_vector(random, grid.points());
    const auto hats = all_points(grid);
    std::vector<double> expected(x.size(), 0.0);
    for (std::size_t a = 0; a < x.size(); ++a)
      for (std::size_t b = 0; b < x.size(); ++b) expected[a] += plain_inner_product(hats[a], hats[b]) * x[b];
    for (const SweepScheme scheme :
         {SweepScheme::factored, d <= 7 ? SweepScheme::up_down : SweepScheme::cheaper}) {
      const auto product = make_filled<double>(exec, "product", x.size(), NAN);
      make_swept_mass_matrix(exec, grid, scheme)->apply(context, to_device(exec, "x", x), product, work);
      EXPECT_LT(relative_error(to_host(exec, product), expected), 1e-12) << "d = " << d;
    }
  }
}

TEST(MassMatrix, TeamsSumLongLinesAsSingleThreadsDo) {
  const Context context;
  const ExecSpace& exec = context.exec;
  std::mt19937 random(10);
  StageRecord work;
  const Grid grid(3, 9);
  const auto x = to_device(exec, "x", random_vector(random, grid.points()));
  for (const SweepScheme scheme : {SweepScheme::factored, SweepScheme::up_down}) {
    const auto multiply = [&](bool by_teams) {
      const auto product = make_filled<double>(exec, "product", x.size(), NAN);
      make_swept_mass_matrix(exec, grid, scheme, by_teams)->apply(context, x, product, work);
      return to_host(exec, product);
    };
    EXPECT_LT(relative_error(multiply(true), multiply(false)), 1e-12);
  }
}

class Sgpp : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(RegularGrids, Sgpp,
                         testing::Values("sgpp_2d_level11", "sgpp_3d_level5", "sgpp_5d_level4",
                                         "sgpp_10d_level4"));

TEST_P(Sgpp, MatchesInDoublePrecision) {
  REQUIRE_REFERENCE_DATA();
  const Context context;
  const ExecSpace& exec = context.exec;
  const SgppGrid reference(GetParam());
  const Grid& grid = reference.grid;
  const int d = grid.dimensions();
  ASSERT_EQ(Grid(d, grid.max_depth() + 1).points(), reference.numbers.size());
  const double lambda = read_reference_attribute(reference.file, "lambda");
  StageRecord work;

  const auto rhs = mean_of_hats<double>(
      context, grid, my_block(context, read_reference(reference.file, "/points").values, d), work);
  EXPECT_LT(relative_error(to_host(exec, rhs), reference.read("/rhs")), 1e-12);

  const auto mass = make_swept_mass_matrix(exec, grid);
  const auto v = reference.read("/v");
  const auto product = make_vector<double>(exec, "product", v.size());
  mass->apply(context, to_device(exec, "v", v), product, work);
  auto shifted = to_host(exec, product);
  for (std::size_t i = 0; i < v.size(); ++i) shifted[i] += lambda * v[i];
  EXPECT_LT(relative_error(shifted, reference.read("/matvec")), 1e-12);

  const auto alpha = make_filled(exec, "alpha", v.size(), 0.0);
  EXPECT_TRUE(solve_for_surpluses(context, *mass, {}, rhs, alpha, {lambda, 1e-13, 5000}, work));
  EXPECT_LT(relative_error(to_host(exec, alpha), reference.read(d == 2 ? "/alpha_converged" : "/alpha")),
            1e-9);

  if (d == 2) return;
  const auto density =
      make_subspace_density<double>(exec, grid, to_device(exec, "alpha", reference.read("/alpha")));
  const auto queries = to_device(exec, "queries", read_reference(reference.file, "/query/points").values, d);
  EXPECT_LT(relative_error(to_host(exec, density->evaluate(exec, {queries, {}}, work)),
                           read_reference(reference.file, "/query/density").values),
            1e-12);
}

}  // namespace
}  // namespace miniclust::test
