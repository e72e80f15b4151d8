#include <algorithm>
#include <numeric>

#include "core/fuzzy/dfcm.hpp"
#include "core/fuzzy/dfcm_batches.hpp"
#include "core/fuzzy/summaries.hpp"
#include "tests/core/fuzzy/support.hpp"

namespace miniclust::test {
namespace {

/// Every rank gets all rows, cluster after cluster if `sorted`.
std::pair<std::vector<double>, std::vector<Label>> whole_blobs(int points, int dimensions, int clusters,
                                                               bool sorted) {
  const Context alone{Communicator(MPI_COMM_SELF)};
  const auto data = blobs<double>(alone, points, dimensions, clusters);
  const auto values = to_host(alone.exec, data.points);
  const auto labels = to_host(alone.exec, data.labels);
  std::vector<std::size_t> order(points);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(1));
  if (sorted) std::ranges::stable_sort(order, {}, [&](std::size_t row) { return labels[row]; });
  std::pair<std::vector<double>, std::vector<Label>> result;
  for (const std::size_t row : order) {
    std::copy_n(&values[row * dimensions], dimensions, std::back_inserter(result.first));
    result.second.push_back(labels[row]);
  }
  return result;
}

TEST(Summaries, StayBoundedAndKeepTheMoments) {
  const auto points = normal_values(5000);
  Summaries summaries(1, 64);
  std::vector<double> expected(3);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const auto weight = static_cast<double>(1 + i % 3);
    summaries.add({&points[i], 1}, weight);
    for (int power = 0; power < 3; ++power) expected[power] += weight * std::pow(points[i], power);
    ASSERT_LE(summaries.count(), 64);
  }
  std::vector<double> moments(3);
  for (int i = 0; i < summaries.count(); ++i) {
    for (int power = 0; power < 3; ++power)
      moments[power] += summaries.weights()[i] * std::pow(summaries.column(0)[i], power);
    moments[2] += summaries.weights()[i] * summaries.spreads()[i];
  }
  EXPECT_THAT(moments, near(expected, 1e-7));
}

TEST(Dfcm, FindsSeparatedBlobsInAnyOrder) {
  const Context context;
  for (const auto& [points, dimensions, clusters] : {std::tuple{300, 2, 3}, {20'000, 2, 5}, {5000, 8, 25}}) {
    for (const bool sorted : {false, true}) {
      SCOPED_TRACE(concat(points, " x ", dimensions, sorted ? ", sorted" : ""));
      const auto [values, truth] = whole_blobs(points, dimensions, clusters, sorted);
      const auto result = cluster_dfcm<double>(context, my_block(context, values, dimensions), {}, {});
      EXPECT_EQ(result.model.clusters(), clusters);
      EXPECT_GT(measure_agreement(context, result.labels, my_block(context, truth)).ari, 0.99);
    }
  }
}

TEST(Dfcm, BatchesGiveARareGroupItsOwnSummaries) {
  const Context context;
  constexpr GlobalId rows = 100'000;
  auto values = normal_values(rows);
  for (std::size_t i = 70'000; i < 70'005; ++i) values[i] += 100;
  const StreamInput<double> input{my_block(context, values, 1), {}, {{0}, {1}}};
  DfcmStream stream({}, 1);
  StageRecord work;
  for (int batch = 0; batch < count_batches(rows); ++batch)
    push_batch(context, input, 0, batch, stream, work);
  const std::vector<double> means = stream.summary_means();
  EXPECT_GT(std::ranges::max(means), 95);
  EXPECT_EQ(std::ranges::count_if(means, [](double mean) { return mean > 6 && mean < 95; }), 0);
}

TEST(Dfcm, BatchesEndNearTheFixedPointOfAllRows) {
  const Context context;
  const auto block = my_block(context, whole_blobs(100'000, 2, 4, true).first, 2);
  const auto result = cluster_dfcm<double>(context, block, {}, {});
  FcmParams whole;
  whole.min_clusters = whole.max_clusters = 4;
  whole.initial_centers = result.model.centers;
  EXPECT_NEAR(result.scores.objective / cluster_fcm<double>(context, block, {}, whole).scores.objective, 1,
              1e-3);
}

TEST(Dfcm, EndsOnAFixedPointOfTheEquationsInEitherVariant) {
  const auto points = whole_blobs(200, 2, 3, true).first;
  for (const DfcmVariant variant : {DfcmVariant::regrow, DfcmVariant::paper}) {
    DfcmParams params;
    params.variant = variant;
    params.max_clusters = 6;
    params.tolerance = 1e-9;
    params.max_iterations = 5000;
    DfcmStream stream(params, 2);
    stream.push(points);
    const auto centers = stream.centers().values;
    EXPECT_EQ(centers.size(), 3 * 2);
    EXPECT_THAT(plain_step(points, centers, 2, 1.8), near(centers, 1e-9));
  }
}

TEST(Dfcm, PiecesAndQuestionsChangeNothing) {
  const auto points = whole_blobs(3000, 3, 4, true).first;
  DfcmParams params;
  params.summaries = 128;
  DfcmStream whole(params, 3);
  whole.push(points);
  DfcmStream pieces(params, 3);
  EXPECT_THAT(pieces.centers().values, testing::IsEmpty());
  std::vector<std::size_t> counts;
  for (std::size_t first = 0; first < points.size(); first += 2250) {
    pieces.push(std::span(points).subspan(first, 2250));
    counts.push_back(pieces.centers().values.size() / 3);
  }
  EXPECT_THAT(counts, testing::ElementsAre(testing::_, 2, 3, 4));
  EXPECT_EQ(pieces.centers().values, whole.centers().values);
}

TEST(Dfcm, ThresholdsDecideWhenValidityIsChecked) {
  const auto points = whole_blobs(100, 2, 3, false).first;
  const auto checks = [&](DfcmTrigger trigger, double threshold) {
    DfcmParams params;
    params.variant = DfcmVariant::paper;
    params.max_clusters = 5;
    params.trigger = trigger;
    params.membership_threshold = params.movement_threshold = threshold;
    DfcmStream stream(params, 2);
    stream.push(points);
    return stream.checks();
  };
  EXPECT_EQ(checks(DfcmTrigger::membership, 0), 0);
  EXPECT_EQ(checks(DfcmTrigger::membership, 1), 90);
  EXPECT_EQ(checks(DfcmTrigger::movement, 0), 90);
  EXPECT_EQ(checks(DfcmTrigger::movement, 1), 0);
}

TEST(Dfcm, TheCountMovesWithinTheWindowAndTheBounds) {
  const auto points = whole_blobs(240, 4, 8, true).first;
  DfcmParams params;
  params.variant = DfcmVariant::paper;
  params.window = 1;
  params.min_clusters = 3;
  params.max_clusters = 6;
  DfcmStream stream(params, 4);
  int before = 3;
  for (std::size_t first = 0; first < points.size(); first += 4) {
    stream.push(std::span(points).subspan(first, 4));
    if (stream.running_clusters() == 0) continue;
    ASSERT_LE(std::abs(stream.running_clusters() - before), 1);
    before = stream.running_clusters();
    ASSERT_TRUE(before >= 3 && before <= 6);
  }
}

TEST(Dfcm, WorkGrowsNoFasterThanTheStream) {
  const auto points = whole_blobs(100'000, 2, 4, false).first;
  DfcmParams params;
  params.summaries = 128;
  DfcmStream stream(params, 2);
  stream.push(std::span(points).first(20'000));
  const double early = stream.flops();
  stream.push(std::span(points).subspan(20'000));
  EXPECT_LT(stream.flops(), 10 * early);
}

TEST(Dfcm, HandlesRepeatsAndWeightsAndRefusesBadInput) {
  const Context context;
  const auto run = [&](const std::vector<double>& points, std::size_t dimensions, const DfcmParams& params,
                       const std::vector<double>& weights = {}) {
    return cluster_dfcm<double>(context, my_block(context, points, dimensions), my_block(context, weights),
                                params);
  };
  std::vector<double> repeats(3000, 1.0);
  EXPECT_THAT([&] { run(repeats, 1, {}); }, refuses("only 1 distinct"));
  repeats.insert(repeats.end(), {2, 7, 7, 2});
  EXPECT_THAT(run(repeats, 1, {}).model.centers, near({1, 2, 7}, 1e-6));
  EXPECT_THAT(run({0, 1, 100, 50}, 1, {}, {1, 3, 1, 0}).model.centers, near({0.75, 100}, 1e-3));
  EXPECT_THAT([&] { run({0, 1}, 1, {}, {1, -1}); }, refuses("weight of row 1"));
  DfcmParams params;
  params.fuzzifier = 1.8;
  EXPECT_THAT([&] { run(normal_values(std::size_t{300} * 40), 40, params); }, refuses("fall together"));
  params.variant = DfcmVariant::paper;
  EXPECT_THAT([&] { run(normal_values(max_literal_stream + 1), 1, params); }, refuses("quadratic"));
}

TEST(Dfcm, ResumesToTheResultOfAnUnbrokenRun) {
  const auto points = whole_blobs(40'000, 2, 4, true).first;
  DfcmParams params;
  params.summaries = 128;
  const Context alone{Communicator(MPI_COMM_SELF)};
  const auto unbroken = cluster_dfcm<double>(alone, my_block(alone, points, 2), {}, params);
  const Context context(Communicator(), ExecSpace(), std::make_shared<Interrupter>(2));
  const auto block = my_block(context, points, 2);
  EXPECT_THROW(cluster_dfcm<double>(context, block, {}, params), Interrupter::Stopped);
  EXPECT_EQ(cluster_dfcm<double>(context, block, {}, params).model.centers, unbroken.model.centers);
}

}  // namespace
}  // namespace miniclust::test
