#include <gmock/gmock.h>

#include <numbers>

#include "core/portable/errors.hpp"
#include "core/sparse_grid/predict.hpp"
#include "core/sparse_grid/tune.hpp"
#include "tests/core/sparse_grid/blobs.hpp"
#include "tests/support/partitions.hpp"
#include "tests/support/random_points.hpp"

namespace miniclust::test {
namespace {

SparseGridParams fixed_params() {
  SparseGridParams params;
  params.level = 5;
  params.lambda = 1e-4;
  params.neighbors = 5;
  params.threshold = {Threshold::Kind::max_surplus_fraction, 0.05};
  return params;
}

TEST(Clustering, FindsBlobsWithNoParameters) {
  for (const int d : {1, 2, 3, 6, 20, 64}) {
    const Blobs blobs = make_blobs(1200, d, d == 1 ? 2 : 4);
    const auto labels = d % 2 == 0 ? cluster<float>(blobs) : cluster<double>(blobs);
    EXPECT_EQ(cluster_count(labels), cluster_count(blobs.labels)) << "d = " << d;
    EXPECT_GT(ari(labels, blobs.labels), d == 1 ? 0.8 : 0.93) << "d = " << d;
    EXPECT_EQ(labels, canonical(labels));
  }
}

TEST(Clustering, DoesNotDependOnTheRanks) {
  const Context context;
  const Context alone{Communicator(MPI_COMM_SELF)};
  Blobs blobs = make_blobs(3000, 4, 6, 1.0);
  for (const bool shuffled : {false, true}) {
    std::mt19937 random(12);
    for (std::size_t row = 1; shuffled && row < blobs.labels.size(); ++row)
      std::swap_ranges(&blobs.points[4 * row], &blobs.points[4 * row] + 4,
                       &blobs.points[4 * (random() % row)]);
    for (const SparseGridParams& params : {SparseGridParams(), fixed_params()}) {
      const auto together = cluster_sparse_grid(context, my_points(context, blobs), params);
      const auto expected = cluster_sparse_grid(alone, my_points(alone, blobs), params);
      EXPECT_GE(together.clusters, 6);
      EXPECT_EQ(all_blocks(context, together.labels), all_blocks(alone, expected.labels));
      EXPECT_EQ(all_blocks(context, together.density), all_blocks(alone, expected.density));
      EXPECT_EQ(together.tree.excess, expected.tree.excess);
    }
  }
}

TEST(Clustering, KeepsThinRingsWholeOnAnyRanks) {
  std::mt19937 random(16);
  std::normal_distribution<double> blur(0, 0.05);
  std::uniform_real_distribution<double> turn(0, 2 * std::numbers::pi);
  Blobs rings{2, {}, {}};
  for (int i = 0; i < 6000; ++i) {
    const double angle = turn(random);
    rings.labels.push_back(i % 3);
    for (const double x : {std::cos(angle), std::sin(angle)})
      rings.points.push_back((1 + i % 3) * x + blur(random));
  }
  const auto labels = cluster(rings);
  EXPECT_EQ(cluster_count(labels), 3);
  EXPECT_GT(ari(labels, rings.labels), 0.97);
  EXPECT_EQ(labels, cluster(rings, {}, Context(Communicator(MPI_COMM_SELF))));
}

TEST(Clustering, KeepsTailsThatAreDenserThanTheBackground) {
  Blobs blobs = make_blobs(20'000, 2, 2);
  const auto alone = cluster(blobs);
  EXPECT_LT(std::count(alone.begin(), alone.end(), noise_label), 300);
  std::mt19937 random(17);
  std::uniform_real_distribution<double> anywhere(-20, 30);
  for (int i = 0; i < 1000; ++i) {
    blobs.points.insert(blobs.points.end(), {anywhere(random), anywhere(random)});
    blobs.labels.push_back(noise_label);
  }
  const auto labels = cluster(blobs);
  EXPECT_LT(std::count(labels.begin(), labels.begin() + 20'000, noise_label), 100);
  EXPECT_GT(std::count(labels.begin() + 20'000, labels.end(), noise_label), 850);
}

TEST(Clustering, FindsManySmallClustersThatNoEdgeJoins) {
  std::mt19937 random(18);
  const auto centers = random_points<double>(random, 500, 4);
  Blobs blobs{4, random_points<double>(random, 10'000, 4), {}};
  for (std::size_t i = 0; i < blobs.points.size(); ++i) {
    blobs.points[i] += 200 * centers[i % centers.size()];
    if (i % 4 == 0) blobs.labels.push_back(static_cast<Label>(i / 4 % 500));
  }
  const auto labels = cluster(blobs);
  EXPECT_EQ(cluster_count(labels), 500);
  EXPECT_GT(ari(labels, blobs.labels), 0.99);
}

TEST(Clustering, SeesOneClusterWhereThereIsNoStructure) {
  std::mt19937 random(13);
  for (const int d : {2, 5}) {
    EXPECT_EQ(cluster_count(cluster(make_blobs(2000, d, 1))), 1);
    EXPECT_EQ(cluster_count(cluster({d, random_points<double>(random, 2000, d), {}})), 1);
  }
  EXPECT_THAT(cluster({2, std::vector(2000, 7.0), {}}), testing::Each(0));
  EXPECT_THAT(cluster({2, {1, 2}, {}}), testing::ElementsAre(0));
}

TEST(Clustering, IgnoresRepeatsConstantColumnsUnitsAndStrays) {
  for (const int d : {2, 5}) {
    const Blobs blobs = make_blobs(900, d, 3);
    const std::vector<Label> labels = cluster(blobs);
    const auto expect_same = [&](const Blobs& changed, const char* change) {
      std::vector<Label> found = cluster(changed);
      found.resize(labels.size());
      EXPECT_EQ(found, labels) << change << ", d = " << d;
    };
    Blobs repeated = blobs;
    for (int copy = 1; copy < 20; ++copy)
      repeated.points.insert(repeated.points.end(), blobs.points.begin(), blobs.points.end());
    expect_same(repeated, "repeats");
    const std::vector<Label> all = cluster(repeated);
    EXPECT_TRUE(std::equal(labels.begin(), labels.end(), all.end() - std::ssize(labels)));

    Blobs widened{d + 1, {}, {}};
    for (std::size_t i = 0; i < blobs.points.size(); ++i) {
      if (i % d == 0) widened.points.push_back(5);
      widened.points.push_back(blobs.points[i]);
    }
    expect_same(widened, "a constant column");

    for (const double unit : {1e-20, 1e12}) {
      Blobs converted = blobs;
      for (double& x : converted.points) x *= unit;
      expect_same(converted, "units");
    }
    Blobs strayed = blobs;
    strayed.points.insert(strayed.points.end(), d, 1e9);
    expect_same(strayed, "a stray");
    EXPECT_EQ(cluster(strayed).back(), noise_label);
  }
}

TEST(Clustering, RepeatsItselfWithTheParametersThatItChose) {
  const Context context;
  const Blobs blobs = make_blobs(1500, 6, 5);
  const auto first = cluster_sparse_grid(context, my_points(context, blobs), {});
  const auto second = cluster_sparse_grid(context, my_points(context, blobs), first.used);
  EXPECT_EQ(first.model.alpha, second.model.alpha);
  EXPECT_EQ(all_blocks(context, first.labels), all_blocks(context, second.labels));
}

TEST(Clustering, TakesAWantedCountAndALeastSize) {
  const Blobs blobs = make_blobs(1200, 2, 4);
  SparseGridParams params;
  params.clusters = 3;
  EXPECT_EQ(cluster_count(cluster(blobs, params)), 3);
  params = {};
  params.min_cluster_size = 1201;
  EXPECT_THAT(cluster(blobs, params), testing::Each(noise_label));
}

TEST(Clustering, RefusesWhatItCannotDo) {
  const auto refusal = [](const char* text) {
    return testing::ThrowsMessage<InputError>(testing::HasSubstr(text));
  };
  EXPECT_THAT([] { cluster(make_blobs(10, 65, 1)); }, refusal("1 to 64 dimensions"));
  EXPECT_THAT([] { cluster({1, {0, 1, NAN, 2}, {}}); }, refusal("row 2"));
  SparseGridParams params;
  params.scaling = ScalingMode::none;
  EXPECT_THAT([&] { cluster(make_blobs(50, 2, 2), params); }, refusal("input.scaling"));
}

TEST(Prediction, KeepsKnownLabelsAndMakesFarPointsNoise) {
  const Context context;
  const Blobs blobs = make_blobs(1000, 5, 2);
  SparseGridParams params;
  params.keep_reach = true;
  const auto points = my_points(context, blobs);
  const auto result = cluster_sparse_grid(context, points, params);
  SparseGridPredictor<float> known{result.model, {}, points, result.labels, result.reach};
  adopt_hats(known.model, list_hats(result.model, 5), 5);

  const auto again = predict_sparse_grid(context, known, points);
  EXPECT_EQ(all_blocks(context, again.labels), all_blocks(context, result.labels));
  EXPECT_THAT(all_blocks(context, again.density),
              testing::Pointwise(testing::FloatNear(1e-3), all_blocks(context, result.density)));
  const Blobs fresh{5, {10, 0, 0, 10, 0, 0, 0, 0, 0, 0, 5, 40, 0, 5, 0, 1e30, 0, 0, 0, 0}, {}};
  EXPECT_THAT(all_blocks(context, predict_sparse_grid(context, known, my_points(context, fresh)).labels),
              testing::ElementsAre(1, 0, -1, -1));
}

TEST(Tuning, FindsAThresholdThatARunReproduces) {
  const Context context;
  const Blobs blobs = make_blobs(1200, 3, 5);
  const auto points = my_points(context, blobs);
  const std::optional<Vector<const Label>> truth = my_block(context, blobs.labels);
  for (const bool supervised : {true, false}) {
    const auto tuning = tune_sparse_grid(context, points, supervised ? truth : std::nullopt, {}, {{}, 3, 7});
    const auto labels = all_blocks(context, tuning.result.labels);
    EXPECT_EQ(tuning.trials.size(), 21);
    EXPECT_GT(ari(labels, blobs.labels), 0.95);
    EXPECT_EQ(cluster(blobs, tuning.result.used), labels);
  }
}

}  // namespace
}  // namespace miniclust::test
