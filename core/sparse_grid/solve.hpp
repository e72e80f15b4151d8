#pragma once

#include <cstdint>
#include <functional>

#include "core/sparse_grid/operators.hpp"

namespace miniclust {

struct SolveParams {
  double lambda = 0;
  double cg_tolerance = 1e-3;
  int cg_max_iterations = 1000;
};

/// What a solve needs besides `alpha` to go on as if it had not stopped.
struct SolveState {
  int iteration = 0;
  double previous_norm = 0;
  Vector<double> residual{};  ///< Empty for a new solve.
  Vector<double> direction{};
};

/// Solves (B + lambda I) alpha = rhs by conjugate gradients without a preconditioner, from the given
/// `alpha`, until the residual's norm is at most `cg_tolerance` times that of `rhs`. If `active` is
/// not empty, only the points that it marks take part. Returns whether the tolerance was met.
/// `pause`, if given, sees the state before each iteration.
bool solve_for_surpluses(const Context& context, const MassMatrix& mass,
                         const Vector<const std::uint8_t>& active, const Vector<const double>& rhs,
                         const Vector<double>& alpha, const SolveParams& params, StageRecord& work,
                         SolveState state = {}, const std::function<void(const SolveState&)>& pause = {});

/// A dot product of one rank's vectors whose order of summation does not depend on the thread count.
class RepeatableDot {
 public:
  RepeatableDot(const ExecSpace& exec, std::size_t size);
  double operator()(const ExecSpace& exec, const Vector<const double>& x,
                    const Vector<const double>& y) const;

 private:
  Vector<double> parts_;
};

}  // namespace miniclust
