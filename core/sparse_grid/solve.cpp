#include "core/sparse_grid/solve.hpp"

#include <KokkosBlas1_axpby.hpp>
#include <algorithm>
#include <numeric>

#include "core/numerics/partial_sums.hpp"

namespace miniclust {
namespace {

/// y = y_factor y + x_factor x on the active points, and 0 on the others.
void combine_active(const ExecSpace& exec, const Vector<const std::uint8_t>& active, double x_factor,
                    const Vector<const double>& x, double y_factor, const Vector<double>& y) {
  Kokkos::parallel_for(
      "miniclust::solve::combine", range(exec, y.size()), KOKKOS_LAMBDA(std::int64_t i) {
        y(i) = active.size() == 0 || active(i) != 0 ? Kokkos::fma(x_factor, x(i), y_factor * y(i)) : 0.0;
      });
}

}  // namespace

RepeatableDot::RepeatableDot(const ExecSpace& exec, std::size_t size)
    : parts_(make_vector<double>(exec, "miniclust::solve::parts",
                                 std::min<std::size_t>(4096, ceil_div(size, on_gpu ? 16 : 4096)))) {}

double RepeatableDot::operator()(const ExecSpace& exec, const Vector<const double>& x,
                                 const Vector<const double>& y) const {
  const Runs runs{static_cast<std::int64_t>(x.size()), static_cast<std::int64_t>(parts_.size()),
                  parts_.data()};
  Kokkos::parallel_for(
      "miniclust::solve::dot", range(exec, runs.count), KOKKOS_LAMBDA(std::int64_t run) {
        double sum = 0;
        for (std::int64_t i = runs.begin(run), end = runs.end(run); i < end; i += runs.step())
          sum += x(i) * y(i);
        runs.totals[run] = sum;
      });
  const std::vector<double> sums = to_host(exec, parts_);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

bool solve_for_surpluses(const Context& context, const MassMatrix& mass,
                         const Vector<const std::uint8_t>& active, const Vector<const double>& rhs,
                         const Vector<double>& alpha, const SolveParams& params, StageRecord& work,
                         SolveState state, const std::function<void(const SolveState&)>& pause) {
  const ExecSpace& exec = context.exec;
  const RepeatableDot dot(exec, rhs.size());
  const auto product = make_vector<double>(exec, "miniclust::solve::product", rhs.size());
  const auto multiply = [&](const Vector<const double>& x) {
    mass.apply(context, x, product, work);
    combine_active(exec, active, params.lambda, x, 1, product);
  };

  Vector<double> residual = make_filled(exec, "miniclust::solve::residual", rhs.size(), 0.0);
  combine_active(exec, active, 1, rhs, 0, residual);
  const double goal = dot(exec, residual, residual) * params.cg_tolerance * params.cg_tolerance;
  if (state.residual.size() == 0) {
    state = {0, 1, residual, make_filled(exec, "miniclust::solve::direction", rhs.size(), 0.0)};
    if (dot(exec, alpha, alpha) > 0) {
      multiply(alpha);
      KokkosBlas::axpby(exec, -1.0, product, 1.0, residual);
    }
  }
  residual = state.residual;
  const Vector<double> direction = state.direction;
  for (double norm = dot(exec, residual, residual); norm > goal; ++state.iteration) {
    if (state.iteration == params.cg_max_iterations) return false;
    if (pause) pause(state);
    KokkosBlas::axpby(exec, 1.0, residual, norm / state.previous_norm, direction);
    multiply(direction);
    const double step = norm / dot(exec, direction, product);
    KokkosBlas::axpby(exec, step, direction, 1.0, alpha);
    KokkosBlas::axpby(exec, -step, product, 1.0, residual);
    state.previous_norm = std::exchange(norm, dot(exec, residual, residual));
    ++work.iterations;
    work.flops += 12.0 * static_cast<double>(rhs.size());
    work.bytes += 15.0 * sizeof(double) * static_cast<double>(rhs.size());
  }
  return true;
}

}  // namespace miniclust
