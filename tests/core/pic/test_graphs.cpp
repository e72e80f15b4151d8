#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>
#include <set>

#include "core/pic/graphs.hpp"
#include "core/portable/errors.hpp"
#include "tests/core/pic/runs.hpp"
#include "tests/support/reference_data.hpp"

namespace miniclust::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

struct Graph {
  void add(GlobalId a, GlobalId b, double weight = 1) {
    edges.insert(edges.end(), {a, b});
    weights.push_back(weight);
  }
  void add_clique(GlobalId first, GlobalId count) {
    for (GlobalId a = first; a < first + count; ++a)
      for (GlobalId b = first; b < a; ++b) add(a, b);
  }
  [[nodiscard]] EdgeList list(GlobalId vertices = 0) const {
    const Context context;
    return {my_block(context, edges, 2), my_block(context, weights), vertices};
  }

  std::vector<GlobalId> edges;
  std::vector<double> weights;
};

std::vector<Label> blocks_of(const std::vector<std::pair<int, Label>>& runs) {
  std::vector<Label> labels;
  for (const auto& [count, label] : runs) labels.insert(labels.end(), count, label);
  return labels;
}

template <class Real>
void expect_sparks_result(const std::string& name, double bound) {
  const std::string file = "pic/" + name + ".h5";
  const Graph graph{read_reference(file, "/edges").as<GlobalId>(), read_reference(file, "/weights").values};
  PicParams params = with_clusters(static_cast<int>(read_reference_attribute(file, "clusters")));
  params.iteration = PicIteration::classic;
  params.max_iterations = static_cast<int>(read_reference_attribute(file, "max_iterations"));
  const Outcome outcome = run_pic<Real>(graph.list(), params);
  EXPECT_EQ(outcome.products, *params.max_iterations);
  EXPECT_THAT(outcome.embedding,
              testing::Pointwise(testing::DoubleNear(bound), read_reference(file, "/embedding").values));
  const auto spark = read_reference(file, "/spark_labels").as<Label>();
  if (name != "moons_truncated") {
    EXPECT_EQ(ari(outcome.labels, spark), 1);
    return;
  }
  std::vector<std::size_t> order(spark.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t v) { return outcome.embedding[v]; });
  int changes = 0;
  for (std::size_t i = 1; i < order.size(); ++i) changes += spark[order[i]] != spark[order[i - 1]] ? 1 : 0;
  EXPECT_EQ(changes, 1);
  EXPECT_FALSE(outcome.converged);
  // The moons are the graph's two components, which Spark's vector mixes.
  EXPECT_EQ(ari(outcome.labels, read_reference(file, "/true_labels").as<Label>()), 1);
}

TEST(PicGraph, RowsOfEveryLengthAreSortedAndTheirRepeatsMerged) {
  const Context context;
  constexpr GlobalId vertices = 700;
  std::mt19937 random(1);
  Graph graph;
  std::set<std::pair<GlobalId, GlobalId>> distinct;
  for (GlobalId a = 0; a < vertices; ++a) {
    for (GlobalId edge = 0; edge < 2000 / (a + 1); ++edge) {
      const auto b = static_cast<GlobalId>(a + 1 + random() % (vertices - 1)) % vertices;
      graph.add(a, b);
      distinct.insert(std::minmax(a, b));
    }
  }
  const RowRange mine = even_share(vertices, context.comm.rank(), context.comm.size());
  const SparseAffinity<double> affinity(context, make_sequence(context.exec, "keys", mine.count, mine.first),
                                        edge_arcs(context, graph.list(vertices), nullptr));
  EXPECT_EQ(context.comm.sum(affinity.entries), 2 * std::ssize(distinct));
}

TEST(PicGraph, ClassicReproducesSpark) {
  REQUIRE_REFERENCE_DATA();
  for (const char* name : {"circles3", "planted3", "moons_truncated"}) {
    SCOPED_TRACE(name);
    expect_sparks_result<double>(name, 1e-16);
    expect_sparks_result<float>(name, 1e-9);
  }
}

TEST(PicGraph, ClassicIsThePlainPowerIteration) {
  constexpr int vertices = 60;
  std::mt19937 random(2);
  Graph graph;
  std::vector<double> degree(vertices);
  for (int edge = 0; edge < 400; ++edge) {
    const int a = edge % vertices;
    const auto b = static_cast<int>((a + 1 + random() % 5) % vertices);
    graph.add(a, b, std::uniform_real_distribution(0.1, 1.0)(random));
    for (const int end : {a, b}) degree[end] += graph.weights.back();
  }
  PicParams params = with_clusters(2);
  params.iteration = PicIteration::classic;
  params.max_iterations = 8;
  params.tolerance = 0;
  std::vector<double> v = degree;
  for (int step = 0; step < 8; ++step) {
    std::vector<double> next(vertices);
    for (std::size_t arc = 0; arc < graph.edges.size(); ++arc)
      next[graph.edges[arc]] += graph.weights[arc / 2] / degree[graph.edges[arc]] * v[graph.edges[arc ^ 1U]];
    const double norm = std::accumulate(next.begin(), next.end(), 0.0);
    for (int i = 0; i < vertices; ++i) v[i] = next[i] / norm;
  }
  EXPECT_THAT(run_pic<double>(graph.list(), params).embedding,
              testing::Pointwise(testing::DoubleNear(1e-15), v));
}

TEST(PicGraph, ClassicStopsByThePapersRule) {
  Graph graph;
  graph.add_clique(0, 10);
  graph.add_clique(10, 20);
  graph.add(0, 10, 0.01);
  PicParams params = with_clusters(2);
  params.iteration = PicIteration::classic;
  for (const PicStart start : {PicStart::degree, PicStart::random}) {
    params.start = start;
    const Outcome outcome = run_pic<float>(graph.list(), params);
    EXPECT_TRUE(outcome.converged && outcome.separated);
    EXPECT_LT(outcome.products, 12);
    EXPECT_EQ(outcome.labels, blocks_of({{10, 0}, {20, 1}}));
    EXPECT_NEAR(std::accumulate(outcome.embedding.begin(), outcome.embedding.end(), 0.0), 1, 1e-6);
  }
}

TEST(PicGraph, FindsThePathsEigenvaluesThroughCoarseGraphs) {
  constexpr int length = 1500;
  Graph path;
  for (int v = 1; v < length; ++v) path.add(v - 1, v);
  const Outcome outcome = run_pic<float>(path.list(), with_clusters(2));
  EXPECT_TRUE(outcome.converged);
  EXPECT_NEAR((1 - outcome.eigenvalues[1]) / (1 - std::cos(std::numbers::pi / (length - 1))), 1, 0.01);
  EXPECT_GT(ari(outcome.labels, blocks_of({{length / 2, 0}, {length / 2, 1}})), 0.95);
}

TEST(PicGraph, GivesTheBitsOfOneRankWithRepeatedEdgesOfUnevenWeights) {
  constexpr GlobalId vertices = 4000;
  std::mt19937 random(11);
  Graph graph;
  for (GlobalId edge = 0; edge < 6 * vertices; ++edge)
    graph.add(edge % vertices, (edge + 1 + static_cast<GlobalId>(random() % 5)) % vertices,
              std::exp(std::uniform_real_distribution(-12.0, 0.0)(random)));
  PicParams params = with_clusters(3);
  params.max_iterations = 30;
  const Context alone{Communicator(MPI_COMM_SELF)};
  const auto serial = cluster_pic<double>(
      alone, EdgeList{my_block(alone, graph.edges, 2), my_block(alone, graph.weights), 0}, params);
  const Outcome outcome = run_pic<double>(graph.list(), params);
  EXPECT_EQ(outcome.labels, to_host(alone.exec, serial.labels));
  EXPECT_EQ(outcome.embedding, to_host(alone.exec, serial.embedding));
}

TEST(PicGraph, SplitsABipartiteGraphIntoItsCommunities) {
  std::mt19937 random(2);
  Graph graph;  // Every edge joins an even and an odd vertex.
  for (int a = 0; a < 300; a += 2)
    for (int b = 1; b < 300; b += 2)
      if (random() % 1000 < (a / 100 == b / 100 ? 300U : 5U)) graph.add(a, b);
  const Outcome outcome = run_pic<float>(graph.list(), with_clusters(3));
  EXPECT_EQ(outcome.labels, blocks_of({{100, 0}, {100, 1}, {100, 2}}));
  EXPECT_EQ(outcome.warnings, "");
}

TEST(PicGraph, AddsRepeatedEdgesAndIgnoresLoops) {
  Graph plain;
  plain.add_clique(0, 5);
  Graph untidy = plain;
  plain.add(4, 5, 3);
  untidy.add(5, 4, 1);
  untidy.add(4, 5, 2);
  untidy.add(2, 2, 9);
  untidy.add(0, 5, 0);
  PicParams params = with_clusters(2);
  params.iteration = PicIteration::classic;
  EXPECT_THAT(
      run_pic<double>(untidy.list(), params).embedding,
      testing::Pointwise(testing::DoubleNear(1e-15), run_pic<double>(plain.list(), params).embedding));
}

TEST(PicGraph, SetsIsolatedVerticesAndSpecksAside) {
  Graph graph;
  for (int v = 0; v < 600; ++v)
    for (const int step : {1, 17, 40, 111}) graph.add(v, v / 300 * 300 + (v + step) % 300);
  graph.add(0, 300);
  graph.add(601, 602);
  const Outcome outcome = run_pic<float>(graph.list(605), with_clusters(2));
  EXPECT_EQ(outcome.labels, blocks_of({{300, 0}, {300, 1}, {5, noise_label}}));
  EXPECT_THAT(outcome.warnings, HasSubstr("5 rows are isolated or in tiny components"));
}

TEST(PicGraph, KeepsTheLargestOfTooManyComponents) {
  Graph graph;
  graph.add_clique(0, 8);
  graph.add_clique(8, 6);
  graph.add_clique(14, 9);
  const Outcome outcome = run_pic<float>(graph.list(), with_clusters(2));
  EXPECT_EQ(outcome.labels, blocks_of({{8, 0}, {6, noise_label}, {9, 1}}));
  EXPECT_FALSE(outcome.separated);
  EXPECT_THAT(outcome.warnings, HasSubstr("3 large components"));
}

TEST(PicGraph, RefusesABadEdgeByName) {
  for (const double weight : {-1.0, std::nan(""), HUGE_VAL}) {
    Graph graph;
    graph.add_clique(0, 4);
    graph.add(1, 7, weight);
    EXPECT_THAT([&] { run_pic<float>(graph.list(), with_clusters(2)); },
                ThrowsMessage<InputError>(HasSubstr("edge 6 (from 1 to 7) has the weight")));
  }
  Graph graph;
  graph.add(3, 3);
  EXPECT_THAT([&] { run_pic<float>(graph.list(), with_clusters(2)); },
              ThrowsMessage<InputError>(HasSubstr("no edge")));
  graph.add(0, -1);
  EXPECT_THAT([&] { run_pic<float>(graph.list(), with_clusters(2)); },
              ThrowsMessage<InputError>(HasSubstr("edge 1 (from 0 to -1) names a vertex out of range")));
}

}  // namespace
}  // namespace miniclust::test
