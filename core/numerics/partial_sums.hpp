#pragma once

#include <vector>

#include "core/parallel/context.hpp"

namespace miniclust {

/// Splits a sum over rows into *runs*, each with private totals. A CPU run is one thread's block of
/// rows. GPU runs interleave, so that neighbouring threads read neighbouring rows.
struct Runs {
  std::int64_t rows = 0;
  std::int64_t count = 1;
  double* totals = nullptr;  ///< (count, outputs)

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t begin(std::int64_t run) const {
    return on_gpu ? run : rows * run / count;
  }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t end(std::int64_t run) const {
    return on_gpu ? rows : rows * (run + 1) / count;
  }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t step() const { return on_gpu ? count : 1; }
};

/// Room for the totals of Runs, kept from one sum to the next. Sums of terms that a Quantizer has rounded do
/// not depend on the runs or the ranks.
class PartialSums {
 public:
  /// Each run's totals start from `offsets`.
  Runs begin(const ExecSpace& exec, std::int64_t rows, const std::vector<double>& offsets);
  /// Each run has `outputs` totals, which start from 0.
  Runs begin(const ExecSpace& exec, std::int64_t rows, std::int64_t outputs);
  /// Adds up what all runs and ranks have added to their totals.
  std::vector<double> finish(const Context& context);

 private:
  Runs reserve(const ExecSpace& exec, std::int64_t rows, std::int64_t outputs);

  Vector<double> space_;  ///< What the totals start from, the sums, and the runs' totals.
  std::int64_t runs_ = 0;
  std::int64_t outputs_ = 0;
};

}  // namespace miniclust
