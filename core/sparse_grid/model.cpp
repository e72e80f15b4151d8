#include "core/sparse_grid/model.hpp"

#include "core/portable/errors.hpp"
#include "core/sparse_grid/grid.hpp"

namespace miniclust {

HatList list_hats(const SparseGridModel& model, int dimensions) {
  const Grid& grid = model.grid;
  const std::size_t most = grid.points() * dimensions;
  HatList hats{std::vector<std::int32_t>(most, 1), std::vector<std::int32_t>(most, 1), {}};
  for (int s = 0; s < grid.subspaces(); ++s) {
    for (std::int64_t cell = 0; cell < grid.size(s); ++cell) {
      if (!model.active.empty() && model.active[grid.first(s) + cell] == 0) continue;
      const std::size_t place = hats.alpha.size() * dimensions;
      grid.describe(s, cell, &hats.level[place], &hats.index[place]);
      hats.alpha.push_back(model.alpha[grid.first(s) + cell]);
    }
  }
  hats.level.resize(hats.alpha.size() * dimensions);
  hats.index.resize(hats.level.size());
  return hats;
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
