#include <gmock/gmock.h>

#include <random>

#include "core/sparse_grid/landscape.hpp"
#include "tests/support/partitions.hpp"
#include "tests/support/ranks.hpp"

namespace miniclust::test {
namespace {

/// A graph that every rank knows whole. The middle of an edge has the height of a hash of its ends.
struct WholeGraph {
  int k;
  std::vector<GlobalId> neighbors;
  std::vector<float> heights;
  int levels;  ///< Middles are whole numbers below this, or, with 0, never lower than the ends.

  [[nodiscard]] float middle(GlobalId a, GlobalId b) const {
    return levels == 0 ? INFINITY : static_cast<float>((a * b + a + b) % levels);
  }
};

struct DealtGraph {
  DealtGraph(const Context& context, const WholeGraph& whole) {
    const ExecSpace& exec = context.exec;
    const auto wanted = my_block(context, whole.neighbors, whole.k);
    const auto slots = make_matrix<LocalId>(exec, "slots", wanted.extent(0), whole.k);
    graph.halo = Halo(context, wanted.extent(0), flat(wanted), flat(slots));
    graph.neighbors = slots;
    graph.rows = make_sequence(exec, "rows", wanted.extent(0), graph.halo.first());
    graph.heights = graph.halo.with_ghosts(context, my_block(context, whole.heights));
    graph.middle_heights = [exec, &whole, rows = to_host(exec, graph.halo.with_ghosts(context, graph.rows))](
                               const Matrix<const LocalId>& pairs) {
      const auto ends = to_host(exec, pairs);
      std::vector<float> middles;
      for (std::size_t i = 0; i < ends.size(); i += 2)
        middles.push_back(whole.middle(rows[ends[i]], rows[ends[i + 1]]));
      return to_device(exec, "middles", middles);
    };
    bound_weights(exec, graph);
    basins = find_trees(context, climb(exec, graph));
    ones = make_filled<GlobalId>(exec, "ones", wanted.extent(0), 1);
  }

  LazyGraph<float> graph;
  Groups basins;
  Vector<GlobalId> ones;
};

std::vector<int> plain_components(const WholeGraph& whole, float threshold) {
  PlainUnionFind sets(whole.heights.size());
  for (std::size_t edge = 0; edge < whole.neighbors.size(); ++edge) {
    const auto a = static_cast<GlobalId>(edge / whole.k);
    const GlobalId b = whole.neighbors[edge];
    if (std::min({whole.heights[a], whole.heights[b], whole.middle(a, b)}) >= threshold) sets.join(a, b);
  }
  const std::vector<long> roots = sets.roots();
  std::vector<long> labels = roots;
  for (long& label : labels)
    if (std::count(roots.begin(), roots.end(), label) == 1) label = -1;
  return canonical(labels);
}

TEST(Landscape, ComponentsMatchPruningEveryEdge) {
  const Context context;
  std::mt19937 random(10);
  constexpr int vertices = 600;
  WholeGraph whole{3, {}, {}, 23};
  for (int v = 0; v < vertices; ++v) {
    whole.heights.push_back(static_cast<float>(random() % 20) - 2);
    for (int j = 0; j < whole.k; ++j)
      whole.neighbors.push_back(static_cast<GlobalId>((v + 1 + random() % 12) % vertices));
  }
  const DealtGraph dealt(context, whole);
  for (const float threshold : {9.0F, -5.0F, 3.5F, 14.0F, 50.0F}) {
    const Components found = components_above(context, dealt.graph, dealt.basins, threshold, dealt.ones, 2);
    EXPECT_EQ(canonical(all_blocks(context, found.labels)), plain_components(whole, threshold)) << threshold;
  }
}

TEST(Landscape, MergesThePeaksOfAProfileAtItsValleys) {
  const Context context;
  // Peaks of 8, 10 and 9. The bump of 3 has one point, too few for a leaf.
  WholeGraph path{2, {}, {2, 8, 6, 4, 7, 10, 5, 1, 3, 2, 6, 9, 6}, 0};
  const auto last = std::ssize(path.heights) - 1;
  for (GlobalId v = 0; v <= last; ++v)
    path.neighbors.insert(path.neighbors.end(), {v == 0 ? -1 : v - 1, v == last ? -1 : v + 1});
  const DealtGraph dealt(context, path);
  const Landscape landscape = build_merge_tree<float>(context, dealt.graph, dealt.basins, {dealt.ones, 1, 3});
  const MergeTree& tree = landscape.tree;
  EXPECT_THAT(all_blocks(context, landscape.leaf),
              testing::ElementsAre(0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 2));
  EXPECT_THAT(tree.parent, testing::ElementsAre(3, 3, 4, 4, -1));
  EXPECT_THAT(tree.height, testing::ElementsAre(4, 4, 1, 1, 0));
  EXPECT_THAT(tree.mass, testing::ElementsAre(2, 3, 5, 7, 13));
  EXPECT_NEAR(tree.excess[0], (1 - 4.0 / 8) + (1 - 4.0 / 6), 1e-3);
  EXPECT_NEAR(tree.excess[3], 7 - (1 / 2.0 + 1 / 8.0 + 1 / 6.0 + 1 / 4.0 + 1 / 7.0 + 1 / 10.0 + 1 / 5.0),
              1e-3);
}

}  // namespace
}  // namespace miniclust::test
