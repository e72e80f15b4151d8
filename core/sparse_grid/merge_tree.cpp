#include <algorithm>
#include <tuple>
#include <utility>

#include "core/sparse_grid/model.hpp"

namespace miniclust {
namespace {

/// The last node on the way up from `node`, where `up` is -1 at the top. Shortens the way.
int top_of(std::vector<int>& up, int node) {
  int top = node;
  while (up[top] >= 0) top = up[top];
  while (node != top) node = std::exchange(up[node], top);
  return top;
}

}  // namespace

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

}  // namespace miniclust
