#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <span>

#include "core/graph/labels.hpp"
#include "core/sparse_grid/landscape.hpp"
#include "core/sparse_grid/problem.hpp"
#include "core/sparse_grid/refine.hpp"
#include "tests/core/sparse_grid/blobs.hpp"
#include "tests/core/sparse_grid/plain_grid.hpp"
#include "tests/support/partitions.hpp"

namespace miniclust::test {
namespace {

TEST(PlainClustering, SolvesThePapersSystemAndPrunesItsGraph) {
  const Context context;
  constexpr std::size_t count = 300;
  constexpr int k = 5;
  std::mt19937 random(3);
  std::vector<double> points(2 * count);
  for (std::size_t i = 0; i < points.size(); ++i)
    points[i] = std::normal_distribution(i / 2 % 2 == 0 ? 0.35 : 0.65, 0.07)(random);
  SparseGridParams params;
  params.scaling = ScalingMode::none;
  params.level = 5;
  params.lambda = 1e-4;
  params.neighbors = k;
  params.cg_tolerance = 1e-12;
  params.threshold = {Threshold::Kind::density, 4};
  const auto result = cluster_sparse_grid<double>(context, my_block(context, points, 2), params);

  const std::vector<GridPoint> hats = all_points(result.model.grid);
  const std::vector<double>& alpha = result.model.alpha;
  for (std::size_t a = 0; a < hats.size(); ++a) {
    double residual = 1e-4 * alpha[a];
    for (std::size_t b = 0; b < hats.size(); ++b)
      residual += plain_inner_product(hats[a], hats[b]) * alpha[b];
    for (std::size_t i = 0; i < count; ++i) residual -= plain_basis(hats[a], &points[2 * i]) / count;
    EXPECT_NEAR(residual, 0, 1e-11);
  }

  const auto dense_between = [&](std::size_t i, std::size_t j) {
    const double middle[] = {(points[2 * i] + points[2 * j]) / 2,
                             (points[2 * i + 1] + points[2 * j + 1]) / 2};
    double density = 0;
    for (std::size_t a = 0; a < hats.size(); ++a) density += alpha[a] * plain_basis(hats[a], middle);
    return density >= params.threshold.value;
  };
  PlainUnionFind sets(count);
  for (std::size_t i = 0; i < count; ++i) {
    std::vector<std::size_t> nearest(count);
    std::iota(nearest.begin(), nearest.end(), 0);
    std::ranges::sort(nearest, {}, [&](std::size_t j) {
      return std::hypot(points[2 * i] - points[2 * j], points[2 * i + 1] - points[2 * j + 1]);
    });
    for (const std::size_t j : std::span(nearest).subspan(1, k))
      if (dense_between(i, i) && dense_between(i, j) && dense_between(j, j)) sets.join(i, j);
  }
  const std::vector<long> roots = sets.roots();
  std::vector<long> expected = roots;
  for (long& label : expected)
    if (std::ranges::count(roots, label) == 1) label = -1;
  EXPECT_GE(result.clusters, 2);
  EXPECT_EQ(canonical(all_blocks(context, result.labels)), canonical(expected));
}

TEST(SgppClustering, PrunesAndLabelsAlike) {
  REQUIRE_REFERENCE_DATA();
  const Context context;
  const ExecSpace& exec = context.exec;
  const SgppGrid reference("sgpp_2d_level11");
  constexpr double threshold = 0.2;
  constexpr int k = 8;
  SparseGridParams params;
  params.scaling = ScalingMode::none;
  params.level = 1;
  params.neighbors = k;
  params.threshold = {Threshold::Kind::density, threshold};
  auto problem = prepare_problem<double>(
      context, my_block(context, read_reference(reference.file, "/points").values, 2), params);
  problem.estimate.model.grid = reference.grid;
  problem.estimate.model.alpha = reference.read("/alpha");
  const DensityGraph<double> weighted(context, problem);
  const Components found =
      components_above(context, weighted.graph, weighted.basins, threshold, problem.set.multiplicity, 2);
  number_by_first_row(context, found.labels, found.count, problem.set.rows);
  EXPECT_EQ(all_blocks(context, problem.set.to_rows(context, found.labels)),
            read_reference(reference.file, "/labels").as<Label>());

  // The paper's text also drops the edges that point at a pruned point, which the file still lists.
  settle_edges<double>(exec, weighted.graph,
                       make_sequence<EdgeId>(exec, "edges", weighted.graph.weights.size()));
  const auto weights = all_blocks(context, problem.set.to_rows(context, weighted.graph.weights));
  const auto pruned = read_reference(reference.file, "/knn_pruned").as<GlobalId>();
  ASSERT_EQ(weights.size(), pruned.size());
  for (std::size_t edge = 0; edge < pruned.size(); ++edge)
    ASSERT_EQ(weights[edge] >= threshold, pruned[edge] >= 0 && pruned[pruned[edge] * k] != -1) << edge;
}

TEST(SgppRefinement, GivesTheSameGridsAndSurpluses) {
  REQUIRE_REFERENCE_DATA();
  const Context context;
  const SgppGrid reference("sgpp_4d_adaptive");
  const auto added = read_reference(reference.file, "/grid/added_in_step").values;
  const auto points = my_block(context, read_reference(reference.file, "/points").values, 4);
  for (int steps = 1; steps <= 4; ++steps) {
    SparseGridParams params;
    params.level = 3;
    params.lambda = 1e-5;
    params.cg_tolerance = 1e-13;
    params.cg_max_iterations = 5000;
    params.refine.steps = steps;
    DensityEstimate estimate;
    estimate_density<double>(context, points, 2001, params, estimate);
    const SparseGridModel& model = estimate.model;
    std::vector<double> alpha;
    for (std::size_t i = 0; i < added.size(); ++i) {
      const std::int64_t number = model.grid.find(reference.grid.point(reference.numbers[i]));
      ASSERT_EQ(number != Grid::none && model.active[number] != 0, added[i] <= steps);
      if (added[i] <= steps) alpha.push_back(model.alpha[number]);
    }
    EXPECT_EQ(list_hats(model, 4).alpha.size(), alpha.size());
    if (steps < 4) continue;
    EXPECT_LT(relative_error(alpha, read_reference(reference.file, "/alpha").values), 1e-9);
  }
}

TEST(Coarsening, RemovesTheSmallestLeavesOnly) {
  SparseGridModel model;
  model.grid = Grid(1, 3);
  model.alpha = {9, 0.1, 0.2, 5, -1, 2, -7};
  coarsen_by_surplus(model, 2);
  EXPECT_THAT(list_hats(model, 1).alpha, testing::ElementsAre(9, 0.1, 0.2, 5, -7));
}

TEST(PublicSets, ScoreAboveTunedHdbscanWithNoParameters) {
  REQUIRE_REFERENCE_DATA();
  if (Communicator().size() > 1) GTEST_SKIP() << "labels do not depend on the ranks";
  std::vector<double> scores;
  for (const std::string name : {"a3", "chainlink", "chameleon_t7_10k", "complex9", "compound",
                                 "cytometry_stanford", "elki_gaussian_10d", "g2mg_8_30", "hdbscan_demo",
                                 "pendigits", "penguins", "sdss", "spiral", "unbalance", "wine", "worms_2"}) {
    const Table points = read_reference("benchmarks/" + name + ".h5", "/points");
    scores.push_back(ari(cluster({static_cast<int>(points.columns), points.values, {}}),
                         read_reference("benchmarks/" + name + ".h5", "/labels").as<Label>()));
  }
  EXPECT_GE(std::accumulate(scores.begin(), scores.end(), 0.0) / 16, 0.68) << testing::PrintToString(scores);
}

}  // namespace
}  // namespace miniclust::test
