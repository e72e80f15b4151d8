#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "core/sparse_grid/model.hpp"

namespace miniclust {

/// For each of `count` labels, the least one that the `pairs` connect it to.
std::vector<Label> join_pairs(Label count, const std::vector<std::pair<Label, Label>>& pairs);

/// The cluster of each leaf, or `noise_label`; clusters are numbered below `leaves`. A saddle
/// separates clusters if both of its sides stand out; otherwise it joins the leaves that it connects.
/// If the points fill `dimensions` dimensions, a shallow valley counts only where their spacing confirms it.
std::vector<Label> select_prominent(const MergeTree& tree, std::optional<int> dimensions);

/// The same for the `clusters - 1` best separations. Fewer clusters come back if the tree has fewer leaves.
std::vector<Label> select_count(const MergeTree& tree, int clusters);

}  // namespace miniclust
