#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/sparse_grid/operators.hpp"
#include "core/sparse_grid/streaming/streaming.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/reference_data.hpp"

namespace miniclust::test {
namespace {

template <class Real>
class Streaming : public testing::Test {
 protected:
  static constexpr double bound = sizeof(Real) == 4 ? 3e-6 : 1e-12;

  /// max |a - b| / max |b|.
  template <class View>
  double error(const View& found, const std::vector<double>& expected) {
    const auto values = to_host(context.exec, found);
    EXPECT_EQ(values.size(), expected.size());
    double worst = 0;
    double largest = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i])) return HUGE_VAL;
      worst = std::max(worst, std::abs(values[i] - expected[i]));
      largest = std::max(largest, std::abs(expected[i]));
    }
    return worst / largest;
  }

  /// The neighbours of every input row, as rows; -1 where there is none.
  std::vector<GlobalId> binned_rows(const std::vector<Real>& points, std::size_t width, int k, int bins) {
    const auto set = make_point_set<Real>(context, my_block(context, points, width));
    const NeighborGraph<Real> graph = find_binned_neighbors(context, set, k, bins, work);
    const std::vector<GlobalId> slot_rows = to_host(context.exec, graph.halo.with_ghosts(context, set.rows));
    std::vector<GlobalId> rows;
    for (const LocalId slot : to_host(context.exec, graph.neighbors))
      rows.push_back(slot < 0 ? -1 : slot_rows[slot]);
    return all_blocks(context,
                      set.to_rows(context, to_device(context.exec, "miniclust::test::rows", rows, k)));
  }

  Context context;
  StageRecord work;
};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(Streaming, Precisions);

TYPED_TEST(Streaming, MatchesSgppOnRegularAndAdaptiveGrids) {
  REQUIRE_REFERENCE_DATA();
  const Context& context = this->context;
  const ExecSpace& exec = context.exec;
  for (const std::string name : {"3d_level5", "5d_level4", "10d_level4", "4d_adaptive"}) {
    SCOPED_TRACE(name);
    const std::string file = "sgpp/sgpp_" + name + ".h5";
    const auto read = [&](const char* dataset) { return read_reference(file, dataset); };
    const std::size_t width = read("/points").columns;
    const std::size_t count = read("/rhs").rows;
    const StreamedHats hats{
        to_device(exec, "miniclust::test::level", read("/grid/level").template as<std::int32_t>(), width),
        to_device(exec, "miniclust::test::index", read("/grid/index").template as<std::int32_t>(), width),
        make_sequence<std::int64_t>(exec, "miniclust::test::place", count), static_cast<std::int64_t>(count)};
    const auto points = my_block(context, read("/points").template as<TypeParam>(), width);
    EXPECT_LE(
        this->error(stream_mean_of_hats<TypeParam>(context, hats, points, this->work), read("/rhs").values),
        this->bound);

    const std::vector<double> v = read("/v").values;
    std::vector<double> expected = read("/matvec").values;
    const double lambda = read_reference_attribute(file, "lambda");
    for (std::size_t i = 0; i < count; ++i) expected[i] -= lambda * v[i];
    const auto product = make_vector<double>(exec, "miniclust::test::product", count);
    make_streaming_mass_matrix<TypeParam>(context, hats)
        ->apply(context, to_device(exec, "miniclust::test::v", v), product, this->work);
    EXPECT_LE(this->error(product, expected), this->bound);

    const auto density = make_streaming_density<TypeParam>(
        exec, hats, to_device(exec, "miniclust::test::alpha", read("/alpha").values));
    const auto queries =
        to_device(exec, "miniclust::test::queries", read("/query/points").template as<TypeParam>(), width);
    EXPECT_LE(this->error(density->evaluate(exec, {queries, {}}, this->work), read("/query/density").values),
              this->bound);
  }
}

TYPED_TEST(Streaming, MatchesTheFastKernelsInOneToManyDimensions) {
  const Context& context = this->context;
  const ExecSpace& exec = context.exec;
  std::mt19937 random(5);
  std::uniform_real_distribution<float> uniform(0.3F, 0.7F);
  for (const auto& [width, level] : {std::pair(1, 10), std::pair(2, 7), std::pair(64, 2)}) {
    SCOPED_TRACE(width);
    const Grid grid(width, level);
    const StreamedHats hats = list_streamed_hats(exec, grid);
    std::vector<TypeParam> values(3001UL * width);
    for (auto& value : values) value = uniform(random);
    values[0] = 5;  // Outside the cube.
    const Matrix<const TypeParam> points = my_block(context, values, width);
    const auto rhs = mean_of_hats(context, grid, points, this->work);
    // The fast right-hand side is summed in fixed point, which is coarse beside the hats of 64 dimensions.
    const double bound = width < 64 ? 1e-5 : 1e-2;
    EXPECT_LE(this->error(stream_mean_of_hats(context, hats, points, this->work), to_host(exec, rhs)), bound);

    const auto fast = make_vector<double>(exec, "miniclust::test::fast", rhs.size());
    const auto streamed = make_vector<double>(exec, "miniclust::test::streamed", rhs.size());
    make_swept_mass_matrix(exec, grid)->apply(context, rhs, fast, this->work);
    make_streaming_mass_matrix<TypeParam>(context, hats)->apply(context, rhs, streamed, this->work);
    EXPECT_LE(this->error(streamed, to_host(exec, fast)), this->bound);

    const Places<TypeParam> midpoints{
        to_device(exec, "miniclust::test::points", values, width),
        to_device<LocalId>(exec, "miniclust::test::pairs", {0, 1, 2, 2, 7, 3000}, 2)};
    const auto expected = to_host(
        exec, make_subspace_density<TypeParam>(exec, grid, rhs)->evaluate(exec, midpoints, this->work));
    EXPECT_LE(
        this->error(make_streaming_density<TypeParam>(exec, hats, rhs)->evaluate(exec, midpoints, this->work),
                    {expected.begin(), expected.end()}),
        this->bound);
  }
}

TYPED_TEST(Streaming, GivesTheBitsOfOneRankAndKeepsTinyMeans) {
  const Context alone{Communicator(MPI_COMM_SELF)};
  std::mt19937 random(5);
  std::uniform_real_distribution<float> uniform(0.1F, 0.9F);
  for (const auto& [width, level] : {std::pair(3, 7), std::pair(64, 2)}) {
    const StreamedHats hats = list_streamed_hats(alone.exec, Grid(width, level));
    constexpr int rows = 3001;
    std::vector<TypeParam> values(std::size_t{rows} * width);
    for (auto& value : values) value = uniform(random);
    const auto mean_and_product = [&](const Context& context) {
      const auto mean =
          stream_mean_of_hats<TypeParam>(context, hats, my_block(context, values, width), this->work);
      const auto product = make_vector<double>(context.exec, "miniclust::test::product", mean.size());
      make_streaming_mass_matrix<TypeParam>(context, hats)->apply(context, mean, product, this->work);
      return std::pair(to_host(context.exec, mean), to_host(context.exec, product));
    };
    const auto found = mean_and_product(this->context);
    EXPECT_EQ(found, mean_and_product(alone));

    double first_mean = 0;  // About 1e-15 in 64 dimensions.
    for (auto row = values.begin(); row != values.end(); row += width)
      first_mean += std::accumulate(row, row + width, 1.0 / rows,
                                    [](double hat, double x) { return hat * (1 - std::abs(2 * x - 1)); });
    EXPECT_NEAR(found.first[0] / first_mean, 1, 10 * this->bound);
  }
}

TYPED_TEST(Streaming, MatchesSgppsBinnedGraphs) {
  REQUIRE_REFERENCE_DATA();
  const std::string file = "sgpp/sgpp_10d_level4.h5";
  for (const int bins : {8, 16})
    EXPECT_EQ(this->binned_rows(read_reference(file, "/points").as<TypeParam>(), 10, 6, bins),
              read_reference(file, "/knn_binned_" + std::to_string(bins)).as<GlobalId>());
}

TYPED_TEST(Streaming, BreaksTiesByRowAndLeavesEmptyBinsOut) {
  for (const int count : {3, 400}) {
    constexpr int bins = 7;
    constexpr int k = 5;
    std::vector<TypeParam> lattice;
    for (int i = 0; i < count; ++i)
      lattice.insert(lattice.end(), {TypeParam(i % 20), std::floor(TypeParam(i) / 20)});
    std::vector<GlobalId> expected;
    for (int i = 0; i < count; ++i) {
      std::vector<std::pair<double, GlobalId>> offers(bins, {HUGE_VAL, -1});
      for (int q = 0; q < count; ++q)
        offers[q % bins] =
            std::min(offers[q % bins], {std::pow(i % 20 - q % 20, 2) + std::pow(i / 20 - q / 20, 2), q});
      std::ranges::sort(offers);
      for (int n = 0; n < k; ++n) expected.push_back(offers[n].second);
    }
    this->work = {};
    EXPECT_EQ(this->binned_rows(lattice, 2, k, bins), expected);
    EXPECT_EQ(this->context.comm.sum(this->work.flops), 3.0 * count * count * 2);
  }
}

}  // namespace
}  // namespace miniclust::test
