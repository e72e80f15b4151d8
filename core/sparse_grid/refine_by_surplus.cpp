#include "core/sparse_grid/refine.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace miniclust {
namespace {

std::vector<GridPoint> children_of(const GridPoint& point) {
  std::vector<GridPoint> children;
  for (std::size_t j = 0; j < point.level.size(); ++j) {
    for (const int side : {-1, 1}) {
      GridPoint& child = children.emplace_back(point);
      ++child.level[j];
      child.index[j] = 2 * point.index[j] + side;
    }
  }
  return children;
}

bool is_active(const SparseGridModel& model, const GridPoint& point) {
  const std::int64_t number = model.grid.find(point);
  return number != Grid::none && model.active[number] != 0;
}

void activate(SparseGridModel& model, const GridPoint& point) {
  if (is_active(model, point)) return;
  const std::int64_t number = model.grid.add(point);
  model.active.resize(model.grid.points(), 0);
  model.alpha.resize(model.grid.points(), 0.0);
  model.active[number] = 1;
  for (std::size_t j = 0; j < point.level.size(); ++j) {
    if (point.level[j] == 1) continue;
    GridPoint parent = point;
    --parent.level[j];
    parent.index[j] = point.index[j] / 2 | 1;
    activate(model, parent);
  }
}

/// The first `count` active points, in the order `before` of |alpha|, whose number of children is `wanted`.
template <class Before, class Wanted>
std::vector<std::int64_t> pick_points(SparseGridModel& model, int count, const Before& before,
                                      const Wanted& wanted) {
  if (model.active.empty()) model.active.assign(model.grid.points(), 1);
  std::vector<std::int64_t> order;
  for (std::int64_t p = 0; p < model.grid.points() && count > 0; ++p)
    if (model.active[p] != 0) order.push_back(p);
  std::stable_sort(order.begin(), order.end(), [&](std::int64_t a, std::int64_t b) {
    return before(std::abs(model.alpha[a]), std::abs(model.alpha[b]));
  });
  std::vector<std::int64_t> picked;
  for (auto p = order.begin(); p != order.end() && std::ssize(picked) < count; ++p) {
    const auto children = std::ranges::count_if(
        children_of(model.grid.point(*p)), [&](const GridPoint& child) { return is_active(model, child); });
    if (wanted(*p, children)) picked.push_back(*p);
  }
  return picked;
}

}  // namespace

void refine_by_surplus(SparseGridModel& model, int count) {
  const auto lacks_a_child = [&](std::int64_t, std::int64_t children) {
    return children < std::int64_t{2} * model.grid.dimensions();
  };
  for (const std::int64_t p : pick_points(model, count, std::greater<>(), lacks_a_child))
    for (const GridPoint& child : children_of(model.grid.point(p))) activate(model, child);
}

void coarsen_by_surplus(SparseGridModel& model, int count) {
  const auto is_leaf = [](std::int64_t p, std::int64_t children) { return p > 0 && children == 0; };
  for (const std::int64_t p : pick_points(model, count, std::less<>(), is_leaf)) {
    model.active[p] = 0;
    model.alpha[p] = 0;
  }
}

}  // namespace miniclust
