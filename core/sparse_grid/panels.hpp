#pragma once

// A point lies under one hat of each subspace. Split the dimensions in two, and that hat's value is
// a product, and its cell a pair, of two *halves* that many subspaces share: 8,008 subspaces in
// 10-D have 924 halves. A *panel* pairs a few upper halves with all their lower ones.

#include <vector>

#include "core/sparse_grid/grid.hpp"

namespace miniclust {

inline constexpr int panel_width = 16;

/// A dimension in which a half is deeper than 0.
struct alignas(8) HalfFactor {
  int dimension;
  float cells;  ///< 2^depth
};

/// The factors from `begin` to `end`, highest dimension first.
struct alignas(16) Half {
  int begin;
  int end;
  int cells;
  bool is_lower;
};

struct Panel {
  struct Row {
    int lower;                   ///< A half.
    std::vector<int> subspaces;  ///< With each upper half, up to the last that has one; else Grid::none.
  };
  std::vector<int> uppers;  ///< At most panel_width halves.
  std::vector<Row> rows;
};

/// Every subspace appears once. Its cell is `upper cell * lower.cells + lower cell`.
struct Panels {
  std::vector<HalfFactor> factors;
  std::vector<Half> halves;
  std::vector<Panel> panels;
};

/// It takes under a millisecond for those 8,008 subspaces, so each user makes its own.
Panels make_panels(const Grid& grid);

}  // namespace miniclust
