#include <algorithm>
#include <numeric>

#include "core/fuzzy/assign.hpp"
#include "core/fuzzy/center_update.hpp"
#include "core/fuzzy/fcm.hpp"
#include "tests/core/fuzzy/support.hpp"
#include "tests/support/reference_data.hpp"

namespace miniclust::test {
namespace {

FcmParams with_clusters(int least, int most = 0) {
  FcmParams params;
  params.min_clusters = least;
  params.max_clusters = std::max(least, most);
  return params;
}

template <class Real = double>
FuzzyClustering<Real> run(const std::vector<double>& points, std::size_t dimensions, const FcmParams& params,
                          const std::vector<Real>& weights = {}) {
  const Context context;
  return cluster_fcm<Real>(context,
                           my_block(context, std::vector<Real>(points.begin(), points.end()), dimensions),
                           my_block(context, weights), params);
}

std::vector<double> sorted_rows(const std::vector<double>& values, std::size_t width) {
  std::vector<std::vector<double>> rows;
  for (auto row = values.begin(); row != values.end(); row += width) rows.emplace_back(row, row + width);
  std::ranges::sort(rows);
  std::vector<double> sorted;
  for (const auto& row : rows) sorted.insert(sorted.end(), row.begin(), row.end());
  return sorted;
}

void expect_scikit_fuzzy(const std::string& file) {
  SCOPED_TRACE(file);
  const Table points = read_reference(file, "points");
  const Table start = read_reference(file, "initial_centres");
  FcmParams params = with_clusters(static_cast<int>(start.rows));
  params.initial_centers = start.values;
  params.fuzzifier = read_reference_attribute(file, "m");
  params.tolerance = 1e-11;
  FuzzyClustering<double> result;
  for (const auto& [iterations, name] :
       {std::pair{1, "centres_after_1"}, {5, "centres_after_5"}, {1000, "centres"}}) {
    params.max_iterations = iterations;
    result = run(points.values, points.columns, params);
    EXPECT_THAT(sorted_rows(result.model.centers, points.columns),
                near(sorted_rows(read_reference(file, name).values, points.columns), 1e-6));
    EXPECT_EQ(result.scores.converged, iterations == 1000);
  }
  EXPECT_NEAR(result.scores.objective / read_reference(file, "objective").values[0], 1, 1e-9);
  EXPECT_NEAR(result.scores.partition_coefficient, read_reference(file, "partition_coefficient").values[0],
              1e-6);

  const Context context;
  const auto labels = all_blocks(context, result.labels);
  const auto memberships = all_blocks(context, result.memberships);
  const auto their_labels = read_reference(file, "labels").as<std::size_t>();
  const auto their_memberships = read_reference(file, "memberships").values;
  std::vector<std::size_t> theirs;  // Their clusters, in the order of their first rows.
  for (const std::size_t label : their_labels)
    if (std::ranges::count(theirs, label) == 0) theirs.push_back(label);
  for (std::size_t i = 0; i < points.rows; ++i) {
    ASSERT_EQ(theirs[labels[i]], their_labels[i]);
    for (std::size_t k = 0; k < start.rows; ++k)
      ASSERT_NEAR(memberships[i * start.rows + k], their_memberships[i * start.rows + theirs[k]], 1e-6);
  }
}

TEST(Fcm, MatchesScikitFuzzy) {
  REQUIRE_REFERENCE_DATA();
  for (const char* data : {"iris", "wine", "overlap3d"})
    for (const char* fuzzifier : {"1.8", "2.0"})
      expect_scikit_fuzzy(concat("fcm/", data, "_m", fuzzifier, ".h5"));
}

template <class Real>
void expect_plain_step(int rows, int dimensions, int clusters, double fuzzifier, double tolerance) {
  SCOPED_TRACE(concat(rows, " x ", dimensions, ", ", clusters, " clusters, m = ", fuzzifier));
  const Context context;
  std::vector<double> points = normal_values(std::size_t{1} * (rows + clusters) * dimensions);
  const std::vector<double> start(points.begin() + std::ptrdiff_t{rows} * dimensions, points.end());
  points.resize(points.size() - start.size());
  const Scaling same{std::vector(dimensions, 0.0), std::vector(dimensions, 1.0)};
  const auto blocks = make_point_blocks<Real>(
      context, my_block(context, std::vector<Real>(points.begin(), points.end()), dimensions), {}, same);
  const auto expected = plain_step(points, start, dimensions, fuzzifier);
  std::vector<double> spreads;
  for (const auto& [chunk, sliced] :
       {std::pair(CenterUpdate<Real>::default_chunk, on_gpu), {10, on_gpu}, {5, !on_gpu}}) {
    const CenterUpdate<Real> update(context.exec, blocks, clusters, chunk, sliced);
    for (int repeat = 0; repeat < 2; ++repeat) {
      std::vector<double> centers = start;
      spreads.push_back(update(context, centers, fuzzifier));
      EXPECT_THAT(centers, near(expected, tolerance));
    }
  }
  EXPECT_THAT(spreads, testing::Each(testing::DoubleNear(spreads[0], tolerance * spreads[0])));
}

TEST(Fcm, AStepFollowsTheEquationsAtEveryTiling) {
  for (const auto& [rows, dimensions, clusters, fuzzifier] : {std::tuple{3, 1, 2, 2.0},
                                                              {70'001, 3, 5, 1.8},
                                                              {2049, 10, 11, 1.3},
                                                              {1500, 4, 37, 3.0},
                                                              {700, 67, 50, 1.8},
                                                              {600, 210, 20, 2.0},
                                                              {300, 7, 400, 10.0},
                                                              {40, 3, 203, 1.8},
                                                              {130, 2, max_fuzzy_clusters, 1.8}}) {
    expect_plain_step<float>(rows, dimensions, clusters, fuzzifier, 3e-5);
    expect_plain_step<double>(rows, dimensions, clusters, fuzzifier, 1e-12);
  }
}

TEST(Fcm, SeparationsAreExactWithinTheirReach) {
  const auto centers = normal_values(600);
  for (const double reach : {0.05, std::numeric_limits<double>::infinity()}) {
    const auto found = measure_separations(centers, 3, reach);
    for (std::size_t a = 0; a < found.size(); ++a) {
      std::vector<double> distances(found.size());
      for (std::size_t i = 0; i < centers.size(); ++i)
        distances[i / 3] += std::pow(centers[i] - centers[3 * a + i % 3], 2);
      distances[a] = std::numeric_limits<double>::infinity();
      const auto nearest = std::ranges::min_element(distances);
      EXPECT_EQ(found[a].distance <= reach, *nearest <= reach);
      if (*nearest > reach) continue;
      EXPECT_EQ(found[a].other, nearest - distances.begin());
      EXPECT_NEAR(found[a].distance, *nearest, 1e-14);
    }
  }
}

TEST(Fcm, ScoresFollowTheirDefinitions) {
  const auto points = normal_values(600);
  const auto result = run(points, 2, with_clusters(4));
  const auto& centers = result.model.centers;
  const auto squared = [](const double* a, const double* b) {
    return std::pow(a[0] - b[0], 2) + std::pow(a[1] - b[1], 2);
  };
  double compactness = 0;
  double sharpness = 0;
  for (std::size_t row = 0; row < points.size(); row += 2) {
    const auto u = plain_memberships(&points[row], centers, 2, 1.8);
    for (std::size_t k = 0; k < 4; ++k) {
      sharpness += u[k] * u[k] / 300;
      compactness += u[k] * u[k] * squared(&points[row], &centers[2 * k]) / 300;
    }
  }
  double separation = 1e9;
  for (std::size_t a = 0; a < 8; a += 2)
    for (std::size_t b = 0; b < a; b += 2)
      separation = std::min(separation, squared(&centers[a], &centers[b]));
  EXPECT_NEAR(result.scores.xie_beni, compactness / separation, 1e-12);
  EXPECT_NEAR(result.scores.xie_beni_unsquared, compactness / std::sqrt(separation), 1e-12);
  EXPECT_NEAR(result.scores.modified_partition_coefficient, 1 - 4.0 / 3 * (1 - sharpness), 1e-12);
}

TEST(Fcm, FindsTwentyFiveBlobsInEightDimensions) {
  const Context context;
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const auto data = blobs(context, 5000, 8, 25, seed);
    const auto result = cluster_fcm<float>(context, data.points, {}, with_clusters(25));
    EXPECT_GT(measure_agreement(context, result.labels, data.labels).ari, 0.99);
  }
}

TEST(Fcm, EveryIndexChoosesTheCountOfSeparatedBlobs) {
  const Context context;
  const auto data = blobs(context, 1000, 5, 4);
  FcmParams params = with_clusters(2, 7);
  params.memberships = false;
  for (const Validity validity :
       {Validity::xie_beni, Validity::xie_beni_unsquared, Validity::partition_coefficient,
        Validity::modified_partition_coefficient}) {
    params.validity = validity;
    const auto result = cluster_fcm<float>(context, data.points, {}, params);
    EXPECT_EQ(result.model.clusters(), 4);
    EXPECT_EQ(result.candidates.size(), 6);
    EXPECT_EQ(result.memberships.size(), 0);
  }
}

TEST(Fcm, AWeightCountsAsRepeatedRows) {
  const auto points = normal_values(400);
  std::vector<double> weights;
  std::vector<double> repeated;
  for (std::size_t row = 0; row < 200; ++row) {
    weights.push_back(static_cast<double>((row + 1) % 4));
    for (int copy = 0; copy < weights.back(); ++copy)
      repeated.insert(repeated.end(), &points[2 * row], &points[2 * row] + 2);
  }
  FcmParams params = with_clusters(3);
  params.initial_centers = {0, 1, 1, 0, -1, -1};
  const auto weighted = run(points, 2, params, weights);
  const auto plain = run(repeated, 2, params);
  EXPECT_THAT(sorted_rows(weighted.model.centers, 2), near(sorted_rows(plain.model.centers, 2), 1e-10));
  EXPECT_NEAR(weighted.scores.objective, plain.scores.objective, 1e-8);
}

TEST(Fcm, MembershipsSumToOneOnACenterAndNearTheCrispLimit) {
  const Context context;
  FcmParams params = with_clusters(3);
  for (const double fuzzifier : {1 + 1e-12, 1.0001, 1.8, 10.0}) {
    params.fuzzifier = fuzzifier;
    for (const auto& points : {std::vector{0.0, 0.0, 1.0, 5.0, 5.0}, normal_values(100)}) {
      const auto memberships = all_blocks(context, run<float>(points, 1, params).memberships);
      for (auto row = memberships.begin(); row != memberships.end(); row += 3)
        ASSERT_NEAR(std::accumulate(row, row + 3, 0.0), 1, 1e-6);
    }
  }
}

TEST(Fcm, UnitsOffsetsAndAStrayRowLeaveThePartition) {
  const Context context;
  const auto points = all_blocks(context, blobs<double>(context, 600, 3, 4).points);
  const auto expected = all_blocks(context, run<float>(points, 3, with_clusters(4)).labels);
  for (const auto& [factor, offset] : {std::pair{1e-30, 0.0}, {1e30, 0.0}, {1.0, 1e4}}) {
    auto moved = points;
    for (double& value : moved) value = value * factor + offset;
    EXPECT_EQ(all_blocks(context, run<float>(moved, 3, with_clusters(4)).labels), expected);
  }
  auto strayed = points;
  strayed.insert(strayed.end(), {1e9, 1e9, -1e9});
  FcmParams counting_strays = with_clusters(5);
  counting_strays.scaling = ScalingMode::none;
  for (const FcmParams& params : {with_clusters(4), counting_strays}) {
    auto labels = all_blocks(context, run<float>(strayed, 3, params).labels);
    labels.pop_back();
    EXPECT_EQ(labels, expected);
  }

  auto stretched = points;
  for (std::size_t i = 0; i < points.size(); i += 3) stretched[i] *= 1e4;
  FcmParams params = with_clusters(4);
  params.scaling = ScalingMode::per_axis;
  EXPECT_EQ(all_blocks(context, run<float>(stretched, 3, params).labels), expected);
}

TEST(Fcm, RefusesBadInput) {
  const std::vector points{0.0, 1.0, 1.0, 2.0};
  FcmParams params = with_clusters(2);
  EXPECT_THAT([&] { run(points, 1, with_clusters(4)); }, refuses("only 3 distinct"));
  EXPECT_THAT([&] { run<double>(points, 1, params, {1, 1, -1, 1}); }, refuses("weight of row 2"));
  EXPECT_THAT([&] { run<double>(points, 1, params, {0, 0, 0, 0}); }, refuses("every weight is 0"));
  EXPECT_THAT([&] { run({0.0, NAN}, 1, params); }, refuses("row 1"));
  EXPECT_THAT([&] { run({}, 1, params); }, refuses("no points"));
  params.initial_centers = {1, 2, 3};
  EXPECT_THAT([&] { run(points, 1, params); }, refuses("initial_centers has 3 values"));
  params.fuzzifier = 1;
  EXPECT_THAT([&] { run(points, 1, params); }, refuses("fcm.fuzzifier is 1"));
}

TEST(Fcm, NeverReturnsCentersThatFellTogether) {
  const auto points = normal_values(std::size_t{500} * 40);
  FcmParams params = with_clusters(3);
  EXPECT_LT(run(points, 40, params).model.fuzzifier, 1.2);
  params.fuzzifier = 1.8;
  for (const double tolerance : {1e-1, 1e-4}) {
    params.tolerance = tolerance;
    EXPECT_THAT([&] { run(points, 40, params); }, refuses("fall together"));
  }
  params.initial_centers = {0.5, 0.5, 9};
  EXPECT_THAT(run({0, 0.1, 4, 4.1, 9, 9.1}, 1, params).model.centers, near({0.05, 4.05, 9.05}, 1e-3));
}

TEST(Fcm, RecoversFromAVeryFarInitialCenter) {
  FcmParams params = with_clusters(2);
  params.initial_centers = {0, 1e30};
  for (const double fuzzifier : {1.8, 1.5}) {
    params.fuzzifier = fuzzifier;
    EXPECT_THAT(run<float>({0, 0.1, 9, 9.1}, 1, params).model.centers, near({0.05, 9.05}, 1e-3));
  }
}

TEST(Fcm, KeepsTwoTightClustersBesideAWideOne) {
  std::vector<double> points = normal_values(300);
  for (std::size_t i = 0; i < 200; ++i) points[i] = 1e-4 * points[i] + (i < 100 ? 1000 : 1000.01);
  FcmParams params = with_clusters(3);
  params.initial_centers = {1000, 1000.01, 0};
  params.fuzzifier = 1.2;
  EXPECT_NEAR(run(points, 1, params).model.centers[1], 1000.01, 1e-4);
}

TEST(Fcm, PredictsItsOwnLabelsAndMemberships) {
  const Context context;
  // The middle rows tie between the two centres.
  const std::vector<double> points{3, 3, 0, -3, -3, 0};
  const auto result = run(points, 1, with_clusters(2));
  const auto again = predict_fuzzy<double>(context, result.model, my_block(context, points, 1), true);
  EXPECT_EQ(all_blocks(context, again.labels), all_blocks(context, result.labels));
  EXPECT_EQ(all_blocks(context, again.memberships), all_blocks(context, result.memberships));
  const auto far =
      predict_fuzzy<float>(context, result.model, my_block<float>(context, {-2, 1e38F}, 1), true);
  EXPECT_EQ(all_blocks(context, far.labels)[0], 1);
  EXPECT_NEAR(all_blocks(context, far.memberships)[3], 0.5, 1e-3);
  EXPECT_THAT([&] { predict_fuzzy<double>(context, result.model, my_block(context, points, 2), false); },
              refuses("2 columns"));
}

template <class Real>
void expect_bits_of_one_rank(std::size_t rows, std::size_t dimensions, int clusters, bool weighted) {
  SCOPED_TRACE(concat(rows, " x ", dimensions, ", ", clusters, " clusters"));
  const std::vector<double> points = normal_values(rows * dimensions);
  std::vector<Real> weights;
  for (std::size_t i = 0; weighted && i < rows; ++i) weights.push_back(static_cast<Real>(i % 7) / 3);
  FcmParams params = with_clusters(clusters);
  params.fuzzifier = dimensions > 10 ? 1.005 : 1.8;  // So that the centres stay apart.
  params.max_iterations = 4;
  params.memberships = true;
  const Context all;
  const Context alone{Communicator(MPI_COMM_SELF)};
  const auto expected =
      cluster_fcm<Real>(alone, my_block(alone, std::vector<Real>(points.begin(), points.end()), dimensions),
                        my_block(alone, weights), params);
  const auto found = run<Real>(points, dimensions, params, weights);
  EXPECT_EQ(found.model.centers, expected.model.centers);
  EXPECT_EQ(all_blocks(all, found.labels), all_blocks(alone, expected.labels));
  EXPECT_EQ(all_blocks(all, found.memberships), all_blocks(alone, expected.memberships));
  EXPECT_NEAR(found.scores.objective / expected.scores.objective, 1, 1e-13);
}

TEST(Fcm, GivesTheBitsOfOneRank) {
  for (const auto& [rows, dimensions, clusters, weighted] : {std::tuple{30, 2, 3, true},
                                                             {5003, 3, 7, true},
                                                             {140'001, 2, 3, false},
                                                             {2500, 4, 83, false},
                                                             {1300, 210, 20, false}}) {
    expect_bits_of_one_rank<float>(rows, dimensions, clusters, weighted);
    expect_bits_of_one_rank<double>(rows, dimensions, clusters, weighted);
  }
}

TEST(Fcm, ResumesToTheResultOfAnUnbrokenRun) {
  const auto points = normal_values(1000);
  const FcmParams params = with_clusters(2, 5);
  const auto unbroken = run(points, 2, params);
  for (const int stop_at : {1, 20, 100}) {
    const Context context(Communicator(), ExecSpace(), std::make_shared<Interrupter>(stop_at));
    const auto block = my_block(context, points, 2);
    EXPECT_THROW(cluster_fcm<double>(context, block, {}, params), Interrupter::Stopped);
    const auto resumed = cluster_fcm<double>(context, block, {}, params);
    EXPECT_EQ(resumed.model.centers, unbroken.model.centers);
    EXPECT_EQ(resumed.candidates.front().iterations, unbroken.candidates.front().iterations);
  }
}

}  // namespace
}  // namespace miniclust::test
