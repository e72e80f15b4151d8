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

}  // namespace

GridWithMeans refine_by_data(Grid start, const MeansOfHats& means_of, std::int64_t points,
                             const GridBudget& budget, int max_steps) {
  // Detail counts once it is twice the noise, that is, three times with the noise itself.
  constexpr double least_detail = 3;
  Grid tried = start;
  std::vector<double> means;
  GridWithMeans result{std::move(start), {}};
  for (int step = 0, first = 0; first < tried.subspaces(); ++step) {
    const std::vector<double> added = means_of(tried, first);
    means.insert(means.end(), added.begin() + tried.first(first), added.end());
    std::vector<Detailed> detailed;
    for (int s = first; s < tried.subspaces(); ++s) {
      const double strength = detail(tried.depths(s), &means[tried.first(s)], points);
      if (strength <= least_detail) continue;
      detailed.push_back({strength, s});
      result.grid.add(tried.depths(s));
    }
    first = tried.subspaces();
    if (step < max_steps) add_candidates(tried, std::move(detailed), budget);
  }
  for (int s = 0; s < result.grid.subspaces(); ++s) {
    const auto from = means.begin() + tried.first(tried.find(result.grid.depths(s)));
    result.means.insert(result.means.end(), from, from + result.grid.size(s));
  }
  return result;
}

}  // namespace miniclust
