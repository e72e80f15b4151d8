#pragma once

#include <cstdint>
#include <vector>

#include "core/numerics/scaling_mode.hpp"
#include "core/sparse_grid/grid.hpp"

namespace miniclust {

/// The map u -> matrix (u - 1/2) + center from the scaled columns to the grid's coordinates.
/// If it is empty, they are the same.
struct Axes {
  std::vector<double> matrix;  ///< (axes, columns)
  std::vector<double> center;  ///< (axes)
  bool lossy = false;          ///< Whether axes of some variance were left out.

  [[nodiscard]] int count(int columns) const {
    return center.empty() ? columns : static_cast<int>(center.size());
  }
};

/// The density estimate, the same on every rank.
struct SparseGridModel {
  Scaling scaling;  ///< From the input's units to the unit cube.
  Axes axes;
  Grid grid{1, 1};
  std::vector<std::uint8_t> active;  ///< (grid points) Empty if all are.
  std::vector<double> alpha;         ///< (grid points) The surpluses; 0 where not active.
};

/// The model's N active points as the paper writes them: products of hats max(0, 1 - |2^l x - i|).
/// Dimensions past the grid's have level and index 1.
struct HatList {
  std::vector<std::int32_t> level;  ///< (N, dimensions)
  std::vector<std::int32_t> index;
  std::vector<double> alpha;
};
HatList list_hats(const SparseGridModel& model, int dimensions);

/// Sets the model's grid and surpluses from such a list. Its axes must be set.
void adopt_hats(SparseGridModel& model, const HatList& hats, int dimensions);

}  // namespace miniclust
