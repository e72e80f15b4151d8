#include "core/sparse_grid/refine.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace miniclust {
namespace {

/// The energy of the mixed differences between siblings, over what sampling noise alone would give.
double detail(const Depths& depths, const double* means, std::int64_t points) {
  unsigned siblings = 0;  // The cell bits that tell siblings apart.
  int bits = 0;
  for (const char depth : depths) {
    if (depth > 0) siblings |= 1U << bits;
    bits += depth;
  }
  const unsigned cells = 1U << bits;
  double energy = 0;
  for (unsigned family = 0; family < cells; family = ((family | siblings) + 1) & ~siblings) {
    double difference = 0;
    unsigned member = 0;
    do {
      difference += std::popcount(member) % 2 == 0 ? means[family | member] : -means[family | member];
      member = (member - siblings) & siblings;
    } while (member != 0);
    energy += difference * difference;
  }
  // A hat's mean square is 4/3 of its squared mean, in each dimension that the points spread over.
  const double total = std::accumulate(means, means + cells, 0.0);
  const double noise =
      std::pow(4.0 / 3, std::popcount(siblings)) * total * total / static_cast<double>(points);
  return noise > 0 ? energy / noise : 0;
}

struct Detailed {
  double strength;
  int subspace;
};

/// Adds the subspaces just finer than `detailed` ones, strongest first, while they fit the budget.
void add_candidates(Grid& grid, std::vector<Detailed> detailed, const GridBudget& budget) {
  std::stable_sort(detailed.begin(), detailed.end(),
                   [](const Detailed& a, const Detailed& b) { return a.strength > b.strength; });
  for (const Detailed& parent : detailed) {
    for (int j = 0; j < grid.dimensions(); ++j) {
      if (grid.finer(parent.subspace, j) != Grid::none) continue;
      if (static_cast<double>(grid.points() + 2 * grid.size(parent.subspace)) > budget.points ||
          grid.subspaces() >= budget.subspaces)
        return;
      Depths depths = grid.depths(parent.subspace);
      if (depth_bits(depths) == max_subspace_bits) break;
      ++depths[j];
      grid.add(depths);
    }
  }
}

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

std::vector<double> refine_by_data(Grid& grid, const MeansOfHats& means_of, std::int64_t points,
                                   const GridBudget& budget, int max_steps) {
  // Detail counts once it is twice the noise, that is, three times with the noise itself.
  constexpr double least_detail = 3;
  Grid tried = grid;
  std::vector<double> means;
  for (int step = 0, first = 0; first < tried.subspaces(); ++step) {
    const std::vector<double> added = means_of(tried, first);
    means.insert(means.end(), added.begin() + tried.first(first), added.end());
    std::vector<Detailed> detailed;
    for (int s = first; s < tried.subspaces(); ++s) {
      const double strength = detail(tried.depths(s), &means[tried.first(s)], points);
      if (strength <= least_detail) continue;
      detailed.push_back({strength, s});
      grid.add(tried.depths(s));
    }
    first = tried.subspaces();
    if (step < max_steps) add_candidates(tried, std::move(detailed), budget);
  }
  std::vector<double> kept;
  for (int s = 0; s < grid.subspaces(); ++s) {
    const auto from = means.begin() + tried.first(tried.find(grid.depths(s)));
    kept.insert(kept.end(), from, from + grid.size(s));
  }
  return kept;
}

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
