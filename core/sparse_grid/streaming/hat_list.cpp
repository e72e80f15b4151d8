#include <vector>

#include "core/sparse_grid/streaming/streaming.hpp"

namespace miniclust {

StreamedHats list_streamed_hats(const ExecSpace& exec, const Grid& grid,
                                const std::vector<std::uint8_t>& active, int first_subspace) {
  const std::size_t width = grid.dimensions();
  std::vector<std::int32_t> level;
  std::vector<std::int32_t> index;
  std::vector<std::int64_t> place;
  for (int subspace = first_subspace; subspace < grid.subspaces(); ++subspace) {
    for (std::int64_t cell = 0; cell < grid.size(subspace); ++cell) {
      if (!active.empty() && active[grid.first(subspace) + cell] == 0) continue;
      place.push_back(grid.first(subspace) + cell);
      level.resize(place.size() * width);
      index.resize(place.size() * width);
      grid.describe(subspace, cell, &level[level.size() - width], &index[index.size() - width]);
    }
  }
  return {to_device(exec, "miniclust::streaming::level", level, width),
          to_device(exec, "miniclust::streaming::index", index, width),
          to_device(exec, "miniclust::streaming::place", place), grid.points(), grid.largest_size()};
}

}  // namespace miniclust
