#include <gmock/gmock.h>

#include <cmath>
#include <numbers>
#include <set>

#include "core/portable/errors.hpp"
#include "tests/core/pic/runs.hpp"
#include "tests/support/reference_data.hpp"

namespace miniclust::test {
namespace {

using testing::HasSubstr;

struct Data {
  std::vector<float> points;
  std::vector<Label> labels;
  std::size_t width = 2;

  [[nodiscard]] Matrix<const float> block() const { return my_block(Context(), points, width); }
  void add(double x, double y, Label label) {
    points.insert(points.end(), {static_cast<float>(x), static_cast<float>(y)});
    labels.push_back(label);
  }
  void add_ring(double x, double y, int count, Label label) {
    for (int i = 0; i < count; ++i)
      add(x + std::cos(2 * std::numbers::pi * i / count), y + std::sin(2 * std::numbers::pi * i / count),
          label);
  }
};

Data draw(Shape shape, GlobalId points, std::uint64_t seed = 1, double noise = 0) {
  GenerateParams params;
  params.shape = shape;
  params.points = points;
  params.seed = seed;
  params.noise = noise;
  const Context context;
  const auto data = generate<float>(context, params);
  return {all_blocks(context, data.points), all_blocks(context, data.labels)};
}

int count_classes(const std::vector<Label>& labels) { return *std::ranges::max_element(labels) + 1; }

TEST(Pic, FindsTheSixShapesGivenOnlyTheirCount) {
  for (const Shape shape :
       {Shape::gaussians, Shape::moons, Shape::circles, Shape::cassini, Shape::shapes, Shape::smiley}) {
    for (const int points : {1000, 20000}) {
      const Data data = draw(shape, points, points);
      const Outcome outcome = run_pic<float>(data.block(), with_clusters(count_classes(data.labels)));
      EXPECT_GE(ari(outcome.labels, data.labels), 0.99) << static_cast<int>(shape) << " at " << points;
      EXPECT_EQ(outcome.warnings, "");
    }
  }
}

TEST(Pic, TellsTwoEqualRingsApartWithEveryAffinity) {
  Data data;
  data.add_ring(-3, 2, 200, 0);
  data.add_ring(3, 2, 200, 1);
  PicParams params = with_clusters(2);
  for (const PicAffinity affinity : {PicAffinity::knn, PicAffinity::rbf, PicAffinity::cosine}) {
    params.affinity = affinity;
    const Outcome outcome = run_pic<float>(data.block(), params);
    EXPECT_EQ(outcome.labels, data.labels);
    EXPECT_EQ(outcome.warnings, "");
  }
}

template <class Real>
void expect_bits_of_one_rank(const Data& data, const PicParams& params) {
  const std::vector<Real> points(data.points.begin(), data.points.end());
  const Context alone{Communicator(MPI_COMM_SELF)};
  const auto serial = cluster_pic<Real>(alone, my_block(alone, points, 2), params);
  const Outcome outcome = run_pic<Real>(my_block(Context(), points, 2), params);
  EXPECT_GT(outcome.products, 0);
  EXPECT_EQ(outcome.labels, to_host(alone.exec, serial.labels));
  EXPECT_EQ(outcome.eigenvalues, serial.eigenvalues);
  EXPECT_TRUE(std::ranges::equal(outcome.embedding, to_host(alone.exec, serial.embedding)));
}

TEST(Pic, GivesTheBitsOfOneRankWithEveryAffinityAndIteration) {
  for (const PicAffinity affinity : {PicAffinity::knn, PicAffinity::rbf, PicAffinity::cosine}) {
    Data data = draw(Shape::smiley, affinity == PicAffinity::rbf ? 600 : 6000, 1, 0.1);
    for (std::size_t i = 0; i < 20; ++i) data.add(data.points[2 * i], data.points[2 * i + 1], 0);
    for (const PicIteration iteration : {PicIteration::block, PicIteration::classic}) {
      SCOPED_TRACE(concat(static_cast<int>(affinity), " ", static_cast<int>(iteration)));
      PicParams params = with_clusters(4);
      params.affinity = affinity;
      params.iteration = iteration;
      params.max_iterations = 30;
      expect_bits_of_one_rank<float>(data, params);
      expect_bits_of_one_rank<double>(data, params);
    }
  }
}

TEST(Pic, ResumesToTheResultOfAnUnbrokenRun) {
  const Data data = draw(Shape::smiley, 1000, 1, 0.1);
  PicParams params = with_clusters(4);
  for (const PicIteration iteration : {PicIteration::block, PicIteration::classic}) {
    params.iteration = iteration;
    params.max_iterations = iteration == PicIteration::block ? 1000 : 20;
    params.tolerance =
        iteration == PicIteration::block ? std::optional(0.005) : std::nullopt;  // Several rounds.
    const auto counter = std::make_shared<Listener>();
    const Outcome unbroken = run_pic<float>(data.block(), params, counter);
    ASSERT_GT(counter->chances, 4);
    for (const int stop_at : {counter->chances - 1, counter->chances}) {
      const auto listener = std::make_shared<Listener>();
      listener->stop_at = stop_at;
      EXPECT_THROW(run_pic<float>(data.block(), params, listener), Listener::Stopped);
      const Outcome resumed = run_pic<float>(data.block(), params, listener);
      EXPECT_LE(listener->chances, counter->chances + 1) << "it started again";
      EXPECT_EQ(resumed.products, unbroken.products);
      EXPECT_EQ(resumed.labels, unbroken.labels);
      EXPECT_EQ(resumed.embedding, unbroken.embedding);
    }
  }
}

TEST(Pic, ExtendsTheLabelsOfASample) {
  const Data data = draw(Shape::cassini, 20000);
  PicParams params = with_clusters(3);
  params.subsample = 0.02;
  const Outcome outcome = run_pic<float>(data.block(), params);
  EXPECT_GE(ari(outcome.labels, data.labels), 0.99);
  EXPECT_EQ(outcome.embedding.size(), 3 * data.labels.size());
}

TEST(Pic, GivesEqualPointsEqualLabels) {
  Data data;
  for (int i = 0; i < 300; ++i) data.add(i % 3, i % 3 == 2 ? 2 : 0, i % 3);
  for (const PicAffinity affinity : {PicAffinity::knn, PicAffinity::rbf}) {
    PicParams params = with_clusters(3);
    params.affinity = affinity;
    EXPECT_EQ(run_pic<float>(data.block(), params).labels, data.labels);
    params.clusters = 5;
    const Outcome outcome = run_pic<float>(data.block(), params);
    EXPECT_EQ(outcome.labels, data.labels);
    EXPECT_THAT(outcome.warnings, HasSubstr("only 3 groups"));
  }
  data.points.assign(data.points.size(), 1);
  const Outcome outcome = run_pic<float>(data.block(), with_clusters(2));
  EXPECT_THAT(outcome.labels, testing::Each(0));
  EXPECT_FALSE(outcome.separated);
}

TEST(Pic, JoinsSurplusComponentsWholeToTheNearestCluster) {
  Data data;
  data.add_ring(0, 0, 200, 0);
  data.add_ring(9.8, 0, 100, 0);  // Its far side is nearer to the other cluster.
  data.add_ring(20, 0, 200, 1);
  PicParams params = with_clusters(2);
  params.scaling = ScalingMode::none;
  const Outcome outcome = run_pic<float>(data.block(), params);
  EXPECT_EQ(outcome.labels, data.labels);
  EXPECT_FALSE(outcome.separated);
  EXPECT_THAT(outcome.warnings, HasSubstr("3 large components"));
}

TEST(Pic, LabelsAPointBeyondTheReachOfRbfByItsNearest) {
  Data data;
  data.add_ring(0, 0, 50, 0);
  data.add_ring(4, 0, 50, 1);
  data.add(100, 0, 1);
  PicParams params = with_clusters(2);
  params.affinity = PicAffinity::rbf;
  params.width = 0.5;
  const Outcome outcome = run_pic<float>(data.block(), params);
  EXPECT_EQ(outcome.labels, data.labels);
  EXPECT_THAT(outcome.warnings, HasSubstr("1 rows have no affinity"));
}

TEST(Pic, SaysWhenItDidNotConvergeOrSeparate) {
  Data square;
  for (int i = 0; i < 900; ++i) square.add(i % 45, std::floor(i / 45.0) + 0.01 * std::sin(i), 0);
  PicParams params = with_clusters(2);
  const Outcome uniform = run_pic<float>(square.block(), params);
  EXPECT_TRUE(uniform.converged);
  EXPECT_FALSE(uniform.separated);
  params.max_iterations = 2;
  const Outcome stopped = run_pic<float>(square.block(), params);
  EXPECT_FALSE(stopped.converged);
  EXPECT_THAT(stopped.warnings, HasSubstr("did not converge in 2 products"));
}

TEST(Pic, ScoresWellOnThePublicBenchmarks) {
  REQUIRE_REFERENCE_DATA();
  if (Communicator().size() > 1) GTEST_SKIP() << "other tests show that the ranks do not matter";
  double sum = 0;
  for (const std::string name :
       {"chainlink", "spiral", "complex9", "chameleon_t7_10k", "hdbscan_demo", "elki_gaussian_10d",
        "unbalance", "compound", "a3", "g2mg_8_30", "sdss", "pendigits", "wine", "penguins"}) {
    const Table points = read_reference("benchmarks/" + name + ".h5", "/points");
    const Data data{points.as<float>(), read_reference("benchmarks/" + name + ".h5", "/labels").as<Label>(),
                    points.columns};
    const Outcome outcome = run_pic<float>(data.block(), with_clusters(count_classes(data.labels)));
    EXPECT_TRUE(outcome.converged) << name;
    sum += ari(outcome.labels, data.labels);
  }
  EXPECT_GE(sum / 14, 0.68);
}

}  // namespace
}  // namespace miniclust::test
