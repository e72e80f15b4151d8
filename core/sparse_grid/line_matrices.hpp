#pragma once

// Matrices on the hats of one dimension. Hat `cell` of `depth` has the number 2^depth - 1 + cell.

#include <utility>

#include "core/portable/views.hpp"

namespace miniclust {

/// Row by row and then depth by depth, the run of columns that are not zero.
struct LineMatrix {
  struct alignas(16) Run {
    int first_cell = 0;
    int count = 0;
    int first_value = 0;
  };
  Matrix<const Run> runs;  ///< (hats, depths)
  Vector<const double> values;
  bool reads_coarser = false;
  bool reads_finer = false;
};

/// The hats' inner products (the paper's equation 15) with finer hats, with themselves and coarser
/// ones, or with both. A row has about `depths` entries on average.
LineMatrix line_mass_matrix(const ExecSpace& exec, int depths, bool with_finer, bool with_self_and_coarser);

/// L and its transpose, where the whole mass matrix is L L^T. They are dense.
std::pair<LineMatrix, LineMatrix> factor_line_mass_matrix(const ExecSpace& exec, int depths);

}  // namespace miniclust
