#pragma once

// Keeps the input's detail when its values are rounded. The choices go by rows at fixed places, so neither
// the rank count nor a few stray rows change them. Needs no Kokkos.

#include <string>
#include <vector>

#include "core/parallel/communicator.hpp"

namespace miniclust {

class RoundingSample {
 public:
  /// The rows to sample, of so many: a few runs spread over them.
  static std::vector<RowRange> runs_of(GlobalId rows);

  /// `values` are those rows, row-major, of a table that stores `stored_digits` bits. A column that is not
  /// `free` has to keep its origin.
  RoundingSample(std::vector<double> values, GlobalId rows, int stored_digits, std::vector<bool> free);

  /// What to subtract from each column before it is rounded to `digits` bits: the median of a column that
  /// sits far from zero, and 0 for the others.
  [[nodiscard]] std::vector<double> offsets(int digits) const;
  /// What single precision would lose, as in "has only values up to 1e-40, too small...", or nothing.
  [[nodiscard]] std::string single_precision_loss() const;

 private:
  [[nodiscard]] double largest(std::size_t column) const;
  [[nodiscard]] double merged_share() const;

  std::vector<double> values_;
  GlobalId rows_;
  int stored_digits_;
  std::vector<bool> free_;
  std::vector<std::vector<double>> sorted_columns_;  ///< The finite values.
};

}  // namespace miniclust
