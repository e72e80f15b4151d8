#pragma once

#include <functional>

#include "core/sparse_grid/defaults.hpp"
#include "core/sparse_grid/grid.hpp"

namespace miniclust {

/// Gives the mean of each hat of a grid, from a subspace on; entries before it are ignored.
using MeansOfHats = std::function<std::vector<double>(const Grid&, int first_subspace)>;

/// Grows a regular grid by whole subspaces, with no solve. Each step tries the subspaces just finer
/// than those that showed detail, and keeps the ones that show detail themselves: where sibling hats'
/// means differ by more than a sample of `points` explains. Stops after `max_steps`, when nothing
/// shows detail, or at the budget, which goes to the strongest detail first. Returns the means of its hats.
std::vector<double> refine_by_data(Grid& grid, const MeansOfHats& means_of, std::int64_t points,
                                   const GridBudget& budget, int max_steps);

/// SG++'s refinement: the `count` points of largest |alpha| among those that lack a child get both
/// children in every direction, and these their missing ancestors. New points have a surplus of 0.
void refine_by_surplus(SparseGridModel& model, int count);

/// Removes the `count` points of least |alpha| among those without children, other than the first point.
void coarsen_by_surplus(SparseGridModel& model, int count);

}  // namespace miniclust
