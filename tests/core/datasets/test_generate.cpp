#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/datasets/generate.hpp"
#include "core/portable/errors.hpp"
#include "tests/support/ranks.hpp"

namespace miniclust::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

struct Drawn {
  std::vector<double> points;
  std::vector<Label> labels;
  std::map<Label, int> sizes;
};

Drawn draw(const GenerateParams& params, const Context& context = Context()) {
  const auto data = generate<double>(context, params);
  Drawn drawn{all_blocks(context, data.points), all_blocks(context, data.labels), {}};
  for (const Label label : drawn.labels) ++drawn.sizes[label];
  return drawn;
}

GenerateParams gaussians(GlobalId points, int dimensions, int clusters, double noise = 0) {
  GenerateParams params;
  params.points = points;
  params.dimensions = dimensions;
  params.clusters = clusters;
  params.noise = noise;
  return params;
}

GenerateParams figure(Shape shape, GlobalId points) {
  GenerateParams params;
  params.shape = shape;
  params.points = points;
  return params;
}

TEST(Generate, MakesEqualShuffledClustersWithNoiseOnTop) {
  const Drawn drawn = draw(gaussians(10000, 10, 100, 0.02));
  ASSERT_EQ(drawn.labels.size(), 10200U);
  EXPECT_EQ(drawn.sizes.at(noise_label), 200);
  for (Label label = 0; label < 100; ++label) EXPECT_EQ(drawn.sizes.at(label), 100);
  EXPECT_THAT(drawn.points, testing::Each(testing::AllOf(testing::Ge(0.1), testing::Le(0.9))));
  std::map<Label, int> steps;
  for (std::size_t i = 1; i < drawn.labels.size(); ++i) ++steps[drawn.labels[i] - drawn.labels[i - 1]];
  for (const auto& [step, count] : steps) EXPECT_LT(count, 200) << "labels often step by " << step;
}

TEST(Generate, RowsDependOnlyOnSeedAndNumber) {
  for (GenerateParams params : {gaussians(1000, 5, 7, 0.3), figure(Shape::cassini, 1000)}) {
    const Drawn whole = draw(params);
    params.points = 333;
    const Drawn start = draw(params, Context(Communicator(MPI_COMM_SELF)));
    EXPECT_TRUE(std::equal(start.points.begin(), start.points.end(), whole.points.begin()));
    EXPECT_TRUE(std::equal(start.labels.begin(), start.labels.end(), whole.labels.begin()));
    const Context context;
    EXPECT_EQ(all_blocks(context, generate<float>(context, params).points),
              std::vector<float>(start.points.begin(), start.points.end()));
    params.seed = 2;
    EXPECT_NE(draw(params).points, start.points);
  }
}

TEST(Generate, CutsGaussiansAtThreeSigmaInAnyDimension) {
  for (const int d : {1, 2, 10, 64}) {
    const Drawn drawn = draw(gaussians(20000, d, 1));  // One cluster fills the box: sigma is 0.4 / 3.
    double mean = 0;
    for (std::size_t i = 0; i < drawn.labels.size(); ++i) {
      double squared = 0;
      for (int j = 0; j < d; ++j) squared += std::pow((drawn.points[i * d + j] - 0.5) * 3 / 0.4, 2);
      ASSERT_LE(squared, 9 + 1e-9);
      mean += std::sqrt(squared) / 20000;
    }
    double mass = 0;
    double moment = 0;
    for (int step = 0; step < 3000; ++step) {
      const double r = (step + 0.5) / 1000;
      mass += std::pow(r, d - 1) * std::exp(-r * r / 2);
      moment += std::pow(r, d) * std::exp(-r * r / 2);
    }
    EXPECT_NEAR(mean, moment / mass, 0.015) << "d = " << d;
  }
}

TEST(Generate, GivesEachPartOfAFigureItsShareAndPlace) {
  struct Part {
    int sixtieths;
    double x, y;  // The mean.
  };
  const double arc = 2 / std::acos(-1.0);
  const std::map<Shape, std::vector<Part>> figures{
      {Shape::moons, {{30, 0, arc}, {30, 1, 0.5 - arc}}},
      {Shape::circles, {{20, 0, 0}, {20, 0, 0}, {20, 0, 0}}},
      {Shape::gaussians, {{15, -1, -1}, {15, 1, -1}, {15, -1, 1}, {15, 1, 1}}},
      {Shape::cassini, {{24, 0, -1.37}, {24, 0, 1.37}, {12, 0, 0}}},
      {Shape::shapes, {{15, -1, 1.5}, {15, -1, -1}, {15, 1, 4.0 / 3}, {15, 1.25, -1.24}}},
      {Shape::smiley, {{10, -0.8, 1}, {10, 0.8, 1}, {15, 0, 0.375}, {25, 0, -2.0 / 3}}}};
  for (const auto& [shape, parts] : figures) {
    const Drawn drawn = draw(figure(shape, 60000));
    ASSERT_EQ(generated_clusters(figure(shape, 1)), static_cast<int>(parts.size()));
    std::vector<double> means(2 * parts.size());
    for (std::size_t i = 0; i < drawn.points.size(); ++i)
      means[2 * drawn.labels[i / 2] + i % 2] += drawn.points[i] / drawn.sizes.at(drawn.labels[i / 2]);
    for (std::size_t label = 0; label < parts.size(); ++label) {
      EXPECT_EQ(drawn.sizes.at(static_cast<Label>(label)), 1000 * parts[label].sixtieths);
      EXPECT_NEAR(means[2 * label], parts[label].x, 0.05);
      EXPECT_NEAR(means[2 * label + 1], parts[label].y, 0.05);
    }
  }
}

TEST(Generate, WorkloadsDependOnNeitherRanksNorPrecisionAndCanBeCutShort) {
  for (const Shape shape : {Shape::halos, Shape::web, Shape::towns, Shape::cells, Shape::embeddings}) {
    const GenerateParams params = figure(shape, shape == Shape::embeddings ? 500 : 20000);
    const Drawn whole = draw(params);
    ASSERT_EQ(std::ssize(whole.points), params.points * generated_dimensions(params));
    EXPECT_LT(whole.sizes.rbegin()->first, generated_clusters(params));
    const Context alone{Communicator(MPI_COMM_SELF)};
    const Drawn start = draw(first_rows_of(params, 400), alone);
    EXPECT_TRUE(std::equal(start.points.begin(), start.points.end(), whole.points.begin()));
    EXPECT_TRUE(std::equal(start.labels.begin(), start.labels.end(), whole.labels.begin()));
    EXPECT_EQ(all_blocks(alone, generate<float>(alone, first_rows_of(params, 400)).points),
              std::vector<float>(start.points.begin(), start.points.end()));
  }
}

TEST(Generate, GivesWorkloadsTheirBackgroundAndSpreadOfSizes) {
  struct Traits {
    Shape shape;
    double background;
    double first_over_fifth;  // The ratio of those clusters' sizes, by the shape's law.
  };
  for (const auto& [shape, background, ratio] : {Traits{Shape::halos, 0.3, 1.83},
                                                 {Shape::web, 0.6, 1.81},
                                                 {Shape::towns, 0.1, 2.35},
                                                 {Shape::cells, 0, 2.64},
                                                 {Shape::embeddings, 0, 1.21}}) {
    const GlobalId rows = shape == Shape::embeddings ? 20000 : 100000;
    Drawn drawn = draw(figure(shape, rows));
    EXPECT_NEAR(drawn.sizes[noise_label] / static_cast<double>(rows), background, 0.01);
    EXPECT_NEAR(1.0 * drawn.sizes.at(0) / drawn.sizes.at(4), ratio, 0.12 * ratio);
  }
}

TEST(Generate, HalosHaveTheirProfileAndWrapAroundTheBox) {
  const GenerateParams params = figure(Shape::halos, 100000);
  const Drawn drawn = draw(params);
  EXPECT_THAT(drawn.points, testing::Each(testing::AllOf(testing::Ge(0), testing::Le(1))));
  std::vector<std::array<double, 3>> members;
  for (std::size_t i = 0; i < drawn.labels.size(); ++i)
    if (drawn.labels[i] == 0)
      members.push_back({drawn.points[3 * i], drawn.points[3 * i + 1], drawn.points[3 * i + 2]});
  const auto count = static_cast<double>(members.size());
  std::array<double, 3> center = members[0];
  for (const auto& x : members)
    for (int j = 0; j < 3; ++j) center[j] += std::remainder(x[j] - members[0][j], 1) / count;
  std::vector<double> radii;
  for (const auto& x : members)
    radii.push_back(std::hypot(std::remainder(x[0] - center[0], 1), std::remainder(x[1] - center[1], 1),
                               std::remainder(x[2] - center[2], 1)));
  // The edge is at 200 times the mean density, and six scale radii.
  const double edge = std::cbrt(3 * count / (4 * std::acos(-1.0) * 200 * 100000));
  EXPECT_NEAR(std::ranges::max(radii) / edge, 1, 0.04);
  const auto mass = [](double s) { return std::log1p(s) - s / (1 + s); };
  for (const double s : {1.0, 3.0}) {
    const auto inside = std::ranges::count_if(radii, [&](double r) { return r < s * edge / 6; });
    EXPECT_NEAR(static_cast<double>(inside) / count, mass(s) / mass(6), 0.025);
  }
}

TEST(Generate, RefusesWhatItCannotMake) {
  EXPECT_THAT([] { draw(gaussians(100, 2, 100)); },
              ThrowsMessage<InputError>(HasSubstr("of 100 centres fit")));
  EXPECT_THAT([] { draw(gaussians(0, 2, 2)); }, ThrowsMessage<InputError>(HasSubstr("generate.points is 0")));
  GenerateParams moons = figure(Shape::moons, 100);
  moons.dimensions = 3;
  EXPECT_THAT([&] { draw(moons); }, ThrowsMessage<InputError>(HasSubstr("plane figure")));
  GenerateParams cells = figure(Shape::cells, 100);
  cells.noise = 0.1;
  EXPECT_THAT([&] { draw(cells); }, ThrowsMessage<InputError>(HasSubstr("its own background")));
  EXPECT_THAT([] { draw(gaussians(100, 9, 10001)); },
              ThrowsMessage<InputError>(HasSubstr("more than 10000")));
}

}  // namespace
}  // namespace miniclust::test
