#include "core/sparse_grid/merge_tree.hpp"

#include <algorithm>
#include <cmath>

#include <numeric>
#include <tuple>

namespace miniclust {
namespace {

/// The last node on the way up from `node`, where `up` is -1 at the top. Shortens the way.
int top_of(std::vector<int>& up, int node) {
  int top = node;
  while (up[top] >= 0) top = up[top];
  while (node != top) node = std::exchange(up[node], top);
  return top;
}

/// The groups of leaves that the saddles connect, other than those marked in `separates`.
std::vector<Label> join_leaves(const MergeTree& tree, const std::vector<bool>& separates) {
  std::vector<std::pair<Label, Label>> pairs;
  for (std::size_t i = 0; i < tree.saddles.size(); ++i)
    if (!separates[i]) pairs.emplace_back(tree.saddles[i].a, tree.saddles[i].b);
  return join_pairs(tree.leaves, pairs);
}

/// Whether a branch is a peak and not a ripple. Its excess must be twice what counting noise gives
/// that many points, and a large enough share of its mass. In the plane, 25%, 30% and 45% of a
/// Gaussian's mass stand above 0.58, 0.51 and 0.33 of its peak.
bool stands_out(const MergeTree& tree, int node, std::optional<int> dimensions) {
  const double mass = tree.mass[node];
  const double excess = tree.excess[node];
  if (excess <= 2 * std::sqrt(mass)) return false;
  if (!dimensions) return excess > 0.3 * mass;
  // A sparse grid ripples along thin diagonal ridges, where the points are no sparser than elsewhere.
  const bool confirmed = *dimensions * tree.thinning[node] > std::log(1.5);
  return excess > (confirmed ? 0.25 : 0.45) * mass;
}

}  // namespace

std::vector<Label> join_pairs(Label count, const std::vector<std::pair<Label, Label>>& pairs) {
  std::vector<int> up(count, -1);
  for (const auto& [first, second] : pairs) {
    const int a = top_of(up, first);
    const int b = top_of(up, second);
    if (a != b) up[std::max(a, b)] = std::min(a, b);
  }
  std::vector<Label> least(count);
  for (Label label = 0; label < count; ++label) least[label] = top_of(up, label);
  return least;
}

MergeTree::MergeTree(Label leaf_count, std::vector<Saddle> forest)
    : leaves(leaf_count),
      saddles(std::move(forest)),
      parent(leaves + saddles.size(), -1),
      height(parent.size(), 0.0) {
  std::sort(saddles.begin(), saddles.end(), [](const Saddle& x, const Saddle& y) {
    return std::tie(y.height, x.key) < std::tie(x.height, y.key);
  });
  std::vector<int> up(parent.size(), -1);
  for (int node = leaves; const Saddle& saddle : saddles) {
    for (const Label leaf : {saddle.a, saddle.b}) {
      const int child = top_of(up, leaf);
      parent[child] = up[child] = node;
      height[child] = std::max(0.0, saddle.height);
    }
    ++node;
  }
}

std::vector<Label> select_prominent(const MergeTree& tree, std::optional<int> dimensions) {
  // A branch that already holds two clusters stands out whatever its shape.
  std::vector<int> prominent_sides(tree.nodes(), 0);
  std::vector<bool> holds_clusters(tree.nodes(), false);
  std::vector<bool> separates(tree.saddles.size(), false);
  for (int node = 0; node < tree.nodes(); ++node) {
    if (prominent_sides[node] == 2) holds_clusters[node] = separates[node - tree.leaves] = true;
    const int parent = tree.parent[node];
    if (parent < 0) continue;
    if (holds_clusters[node]) holds_clusters[parent] = true;
    if (holds_clusters[node] || stands_out(tree, node, dimensions)) ++prominent_sides[parent];
  }
  return join_leaves(tree, separates);
}

std::vector<Label> select_count(const MergeTree& tree, int clusters) {
  // A saddle is as good as the lesser excess of its two sides.
  std::vector<double> merit(tree.saddles.size(), INFINITY);
  for (int node = 0; node < tree.nodes(); ++node)
    if (const int saddle = tree.parent[node] - tree.leaves; tree.parent[node] >= 0)
      merit[saddle] = std::min(merit[saddle], tree.excess[node]);
  std::vector<int> ranking(merit.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::stable_sort(ranking.begin(), ranking.end(), [&](int x, int y) { return merit[x] > merit[y]; });

  // Parts of the graph that no edge joins compete with the saddles by their mass, and the losers are noise.
  std::vector<bool> separates(merit.size(), false);
  const std::vector<Label> part_of = join_leaves(tree, separates);
  std::vector<double> part_mass(tree.leaves, 0.0);
  std::vector<Label> parts;
  for (Label leaf = 0; leaf < tree.leaves; ++leaf) {
    part_mass[part_of[leaf]] += tree.leaf_mass[leaf];
    if (part_of[leaf] == leaf) parts.push_back(leaf);
  }
  std::stable_sort(parts.begin(), parts.end(), [&](Label x, Label y) { return part_mass[x] > part_mass[y]; });
  std::vector<bool> kept(tree.leaves, false);
  auto part = parts.begin();
  auto saddle = ranking.begin();
  for (int count = 0; count < clusters && (part != parts.end() || saddle != ranking.end()); ++count) {
    const bool split = saddle != ranking.end() && kept[part_of[tree.saddles[*saddle].a]] &&
                       (part == parts.end() || merit[*saddle] > part_mass[*part]);
    if (split)
      separates[*saddle++] = true;
    else
      kept[*part++] = true;
  }
  std::vector<Label> result = join_leaves(tree, separates);
  for (Label leaf = 0; leaf < tree.leaves; ++leaf)
    if (!kept[part_of[leaf]]) result[leaf] = noise_label;
  return result;
}

}  // namespace miniclust
