#include "core/sparse_grid/line_matrices.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

namespace miniclust {
namespace {

int depth_of(int hat) { return static_cast<int>(std::bit_width(hat + 1U)) - 1; }
int first_hat(int depth) { return (1 << depth) - 1; }

/// Half the hat's width, and its peak.
double reach(int hat) { return 0.5 / (1 << depth_of(hat)); }
double center(int hat) { return (2 * (hat - first_hat(depth_of(hat))) + 1) * reach(hat); }

/// A coarser hat is linear under a finer one, so the integral is its value there times the finer one's area.
double inner_product(int a, int b) {
  if (a == b) return 2 * reach(a) / 3;
  const auto [coarse, fine] = std::minmax(a, b);
  return std::max(0.0, 1 - std::abs(center(fine) - center(coarse)) / reach(coarse)) * reach(fine);
}

/// `columns(hat, depth)` gives the first cell and the count of a run, and `entry(row, column)` a value.
template <class Columns, class Entry>
LineMatrix make_line_matrix(const ExecSpace& exec, int depths, const Columns& columns, const Entry& entry) {
  LineMatrix matrix;
  std::vector<LineMatrix::Run> runs;
  std::vector<double> values;
  for (int hat = 0; hat < first_hat(depths); ++hat) {
    for (int depth = 0; depth < depths; ++depth) {
      const auto [first, count] = columns(hat, depth);
      runs.push_back({first, count, static_cast<int>(values.size())});
      for (int cell = first; cell < first + count; ++cell)
        values.push_back(entry(hat, first_hat(depth) + cell));
      matrix.reads_coarser |= count > 0 && depth < depth_of(hat);
      matrix.reads_finer |= count > 0 && depth > depth_of(hat);
    }
  }
  matrix.runs = to_device(exec, "miniclust::solve::runs", runs, depths);
  matrix.values = to_device(exec, "miniclust::solve::values", values);
  return matrix;
}

/// The cells of `depth` whose hats are numbered from `begin` to `end`.
std::pair<int, int> cells_between(int depth, int begin, int end) {
  const int first = std::max(begin, first_hat(depth));
  return {first - first_hat(depth), std::max(0, std::min(end, first_hat(depth + 1)) - first)};
}

}  // namespace

LineMatrix line_mass_matrix(const ExecSpace& exec, int depths, bool with_finer, bool with_self_and_coarser) {
  const auto overlapping = [&](int hat, int depth) -> std::pair<int, int> {
    const int cell = hat - first_hat(depth_of(hat));
    const int finer_by = depth - depth_of(hat);
    if (finer_by > 0) return {cell << finer_by, with_finer ? 1 << finer_by : 0};
    return {cell >> -finer_by, with_self_and_coarser ? 1 : 0};
  };
  return make_line_matrix(exec, depths, overlapping, inner_product);
}

std::pair<LineMatrix, LineMatrix> factor_line_mass_matrix(const ExecSpace& exec, int depths) {
  const int hats = first_hat(depths);
  std::vector<std::vector<double>> lower(hats);
  for (int i = 0; i < hats; ++i) {
    for (int j = 0; j <= i; ++j) {
      const double rest =
          inner_product(i, j) - std::inner_product(lower[i].begin(), lower[i].end(), lower[j].begin(), 0.0);
      const double value = i == j ? std::sqrt(rest) : rest / lower[j][j];
      // Entries decay exponentially with distance; left alone, they would become slow subnormal numbers.
      lower[i].push_back(std::abs(value) < 1e-60 ? 0.0 : value);
    }
  }
  return {make_line_matrix(
              exec, depths, [](int hat, int depth) { return cells_between(depth, 0, hat + 1); },
              [&](int i, int j) { return lower[i][j]; }),
          make_line_matrix(
              exec, depths, [&](int hat, int depth) { return cells_between(depth, hat, hats); },
              [&](int i, int j) { return lower[j][i]; })};
}

}  // namespace miniclust
