#include "core/sparse_grid/grid.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

/// How many subspaces have depths that sum to `bits`.
double subspaces_with(int dimensions, int bits) {
  double count = 1;
  for (int i = 1; i <= bits; ++i) count = count * (dimensions - 1 + i) / i;
  return count;
}

/// A point's subspace and cell.
std::pair<Depths, std::int64_t> locate(const GridPoint& point) {
  Depths depths(point.level.size(), 0);
  std::int64_t cell = 0;
  for (std::size_t j = depths.size(); j-- > 0;) {
    const int depth = point.level[j] - 1;
    if (depth < 0 || depth > 29 || point.index[j] % 2 != 1 || point.index[j] > 2 << depth)
      throw InputError(
          concat("level ", point.level[j], " with index ", point.index[j], " is not a grid point"));
    depths[j] = static_cast<char>(depth);
    cell = cell << depth | point.index[j] / 2;
  }
  return {depths, cell};
}

}  // namespace

Grid::Grid(int dimensions, int level) : dimensions_(dimensions) {
  const auto count = static_cast<std::size_t>(regular_grid_subspaces(dimensions, level));
  numbers_.reserve(count);
  depths_.reserve(count);
  coarser_.reserve(count * dimensions);
  finer_.reserve(count * dimensions);
  add(Depths(dimensions, 0));
  for (int subspace = 0; subspace < subspaces(); ++subspace) {
    Depths next = depths(subspace);
    if (depth_bits(next) + 1 >= level) break;
    // Deepening no dimension below the last deepened one reaches each subspace once.
    for (int j = dimensions - 1; j >= 0; --j) {
      ++next[j];
      add(next);
      if (--next[j] > 0) break;
    }
  }
}

int Grid::find(const Depths& depths) const {
  const auto found = numbers_.find(depths);
  return found == numbers_.end() ? none : found->second;
}

int Grid::add(const Depths& depths) {
  if (const int known = find(depths); known != none) return known;
  const int bits = depth_bits(depths);
  if (bits > max_subspace_bits || points() + (std::int64_t{1} << bits) > INT32_MAX)
    throw InputError(concat("the grid would pass 2^31 points, or 2^", max_subspace_bits,
                            " in one subspace; lower sparse_grid.level or sparse_grid.refine.steps"));
  std::vector<int> below(dimensions_, none);
  Depths lower = depths;
  for (int j = 0, last = none; j < dimensions_; ++j) {
    if (depths[j] == 0) continue;
    --lower[j];
    // Links from the last coarser subspace mostly lead to this one, sooner than a look-up.
    if (last != none) below[j] = finer(coarser(below[last], j), last);
    if (below[j] == none) below[j] = add(lower);
    last = j;
    max_depth_ = std::max<int>(max_depth_, ++lower[j]);
  }
  const int number = subspaces();
  numbers_.emplace(depths, number);
  depths_.push_back(depths);
  first_.push_back(points() + (std::int64_t{1} << bits));
  coarser_.insert(coarser_.end(), below.begin(), below.end());
  finer_.resize(coarser_.size(), none);
  for (int j = 0; j < dimensions_; ++j)
    if (below[j] != none) finer_[place(below[j], j)] = number;
  return number;
}

std::int64_t Grid::add(const GridPoint& point) {
  const auto [depths, cell] = locate(point);
  return first(add(depths)) + cell;
}

std::int64_t Grid::find(const GridPoint& point) const {
  const auto [depths, cell] = locate(point);
  const int subspace = find(depths);
  return subspace == none ? none : first(subspace) + cell;
}

std::int64_t Grid::largest_size() const {
  std::int64_t largest = 1;
  for (int subspace = 0; subspace < subspaces(); ++subspace) largest = std::max(largest, size(subspace));
  return largest;
}

void Grid::describe(int subspace, std::int64_t cell, std::int32_t* level, std::int32_t* index) const {
  for (const char depth : depths(subspace)) {
    *level++ = depth + 1;
    *index++ = static_cast<std::int32_t>(2 * (cell & ((1 << depth) - 1)) + 1);
    cell >>= depth;
  }
}

GridPoint Grid::point(std::int64_t number) const {
  const int subspace =
      static_cast<int>(std::upper_bound(first_.begin(), first_.end(), number) - first_.begin()) - 1;
  GridPoint result{std::vector<std::int32_t>(dimensions_), std::vector<std::int32_t>(dimensions_)};
  describe(subspace, number - first(subspace), result.level.data(), result.index.data());
  return result;
}

int depth_bits(const Depths& depths) { return std::accumulate(depths.begin(), depths.end(), 0); }

double regular_grid_points(int dimensions, int level) {
  double points = 0;
  for (int bits = 0; bits < level; ++bits) points += std::ldexp(subspaces_with(dimensions, bits), bits);
  return points;
}

double regular_grid_subspaces(int dimensions, int level) { return subspaces_with(dimensions + 1, level - 1); }

std::vector<std::int64_t> list_points(const Grid& grid, const std::vector<std::uint8_t>& active,
                                      int first_subspace, int width, HatList& hats) {
  std::vector<std::int64_t> numbers;
  hats.level = hats.index = std::vector<std::int32_t>(grid.points() * width, 1);
  for (int s = first_subspace; s < grid.subspaces(); ++s) {
    for (std::int64_t cell = 0; cell < grid.size(s); ++cell) {
      if (!active.empty() && active[grid.first(s) + cell] == 0) continue;
      grid.describe(s, cell, &hats.level[numbers.size() * width], &hats.index[numbers.size() * width]);
      numbers.push_back(grid.first(s) + cell);
    }
  }
  hats.level.resize(numbers.size() * width);
  hats.index.resize(hats.level.size());
  return numbers;
}

HatList list_hats(const SparseGridModel& model, int dimensions) {
  HatList hats;
  for (const std::int64_t p : list_points(model.grid, model.active, 0, dimensions, hats))
    hats.alpha.push_back(model.alpha[p]);
  return hats;
}

std::vector<double> locate_hats(const SparseGridModel& model, const HatList& hats, int dimensions) {
  const Axes& axes = model.axes;
  // The axes are orthogonal, so each one's part can be undone alone.
  std::vector<double> squares(axes.center.size());
  for (std::size_t i = 0; i < axes.matrix.size(); ++i)
    squares[i / dimensions] += axes.matrix[i] * axes.matrix[i];
  std::vector<double> points(hats.level.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    const std::size_t j = i % dimensions;
    const auto tip = [&](std::size_t axis) {
      return std::ldexp(hats.index[i - j + axis], -hats.level[i - j + axis]);
    };
    double u = squares.empty() ? tip(j) : 0.5;
    for (std::size_t a = 0; a < squares.size(); ++a)
      u += axes.matrix[a * dimensions + j] * (tip(a) - axes.center[a]) / squares[a];
    const double factor = model.scaling.factor[j];
    points[i] = model.scaling.origin[j] + (factor == 0 ? 0 : (u - model.scaling.shift) / factor);
    if (!model.columns.empty() && model.columns[j].tail_scale > 0)
      points[i] = model.columns[j].tail_origin + model.columns[j].tail_scale * std::sinh(points[i]);
  }
  return points;
}

void adopt_hats(SparseGridModel& model, const HatList& hats, int dimensions) {
  const int axes = model.axes.count(dimensions);
  if (hats.level.size() != hats.alpha.size() * dimensions || hats.index.size() != hats.level.size() ||
      axes > dimensions)
    throw InputError("the model's levels, indices and surpluses differ in size");
  model.grid = Grid(axes, 1);
  model.alpha.assign(1, 0.0);
  model.active.assign(1, 0);
  GridPoint point;
  for (std::size_t h = 0; h < hats.alpha.size(); ++h) {
    point.level.assign(&hats.level[h * dimensions], &hats.level[h * dimensions] + axes);
    point.index.assign(&hats.index[h * dimensions], &hats.index[h * dimensions] + axes);
    const std::int64_t number = model.grid.add(point);
    model.alpha.resize(model.grid.points(), 0.0);
    model.active.resize(model.grid.points(), 0);
    model.alpha[number] = hats.alpha[h];
    model.active[number] = 1;
  }
}

}  // namespace miniclust
