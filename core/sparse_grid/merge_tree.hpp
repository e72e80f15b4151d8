#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/portable/ids.hpp"

namespace miniclust {

/// An edge of the heaviest spanning forest over the leaves.
struct Saddle {
  double height;
  std::int64_t key;  ///< Breaks ties.
  double spacing;    ///< The mean of its ends' spacings.
  Label a;
  Label b;
};

/// How the components above a height merge as it falls: the paper's clustering for every threshold
/// at once. Nodes are the leaves and then one for each saddle, highest first. A leaf is a peak with
/// its slopes; peaks under the least cluster size have been absorbed. The same on every rank.
struct MergeTree {
  MergeTree() = default;
  MergeTree(Label leaf_count, std::vector<Saddle> forest);

  [[nodiscard]] int nodes() const { return static_cast<int>(parent.size()); }

  Label leaves = 0;
  std::vector<Saddle> saddles;
  std::vector<std::int32_t> parent;  ///< -1 at a root.
  std::vector<double> height;        ///< At which the node merges into its parent; 0 at a root or below 0.
  std::vector<double> mass;          ///< Of its vertices above that height, in points.
  /// The part of that mass that stands above the height: the sum of 1 - height / the vertex's height.
  std::vector<double> excess;
  /// How far the spacing at the node's saddle exceeds the mean over that mass, as a natural logarithm.
  std::vector<double> thinning;
  std::vector<double> leaf_mass;  ///< (leaves) Of all a leaf's vertices.
};

/// For each of `count` labels, the least one that the `pairs` connect it to.
std::vector<Label> join_pairs(Label count, const std::vector<std::pair<Label, Label>>& pairs);

/// The cluster of each leaf, or `noise_label`; clusters are numbered below `leaves`. A saddle
/// separates clusters if both of its sides stand out; otherwise it joins the leaves that it connects.
/// If the points fill `dimensions` dimensions, a shallow valley counts only where their spacing confirms it.
std::vector<Label> select_prominent(const MergeTree& tree, std::optional<int> dimensions);

/// The same for the `clusters - 1` best separations. Fewer clusters come back if the tree has fewer leaves.
std::vector<Label> select_count(const MergeTree& tree, int clusters);

}  // namespace miniclust
