#include "core/numerics/partial_sums.hpp"

#include <algorithm>

namespace miniclust {

Runs PartialSums::reserve(const ExecSpace& exec, std::int64_t rows, std::int64_t outputs) {
  constexpr std::int64_t most_totals = 1 << 20;
  const std::int64_t most_runs = std::min<std::int64_t>(exec.concurrency(), most_totals / outputs);
  runs_ = std::max<std::int64_t>(1, std::min(on_gpu ? most_runs : exec.concurrency(), rows / 16));
  outputs_ = outputs;
  const auto needed = static_cast<std::size_t>((runs_ + 2) * outputs);
  if (space_.size() < needed) space_ = make_vector<double>(exec, "miniclust::partial_sums::totals", needed);
  return {rows, runs_, space_.data() + 2 * outputs};
}

Runs PartialSums::begin(const ExecSpace& exec, std::int64_t rows, std::int64_t outputs) {
  const Runs runs = reserve(exec, rows, outputs);
  fill(exec, head(space_, (runs_ + 2) * outputs), 0.0);
  return runs;
}

Runs PartialSums::begin(const ExecSpace& exec, std::int64_t rows, const std::vector<double>& offsets) {
  const std::int64_t outputs = std::ssize(offsets);
  const Runs runs = reserve(exec, rows, outputs);
  const auto starts = head(space_, outputs);
  copy_to_device(exec, offsets.data(), starts);
  Kokkos::parallel_for(
      "miniclust::partial_sums::start_runs", range(exec, runs.count * outputs),
      KOKKOS_LAMBDA(std::int64_t i) { runs.totals[i] = starts(i % outputs); });
  return runs;
}

std::vector<double> PartialSums::finish(const Context& context) {
  const std::int64_t runs = runs_;
  const std::int64_t outputs = outputs_;
  const double* offsets = space_.data();
  const double* totals = offsets + 2 * outputs;
  const Vector<double> sums(space_.data() + outputs, outputs);
  Kokkos::parallel_for(
      "miniclust::partial_sums::add_runs", Teams(context.exec, static_cast<int>(outputs), on_gpu ? 256 : 1),
      KOKKOS_LAMBDA(const Team& team) {
        const int output = team.league_rank();
        double sum = 0;
        Kokkos::parallel_reduce(
            Kokkos::TeamThreadRange(team, runs),
            [&](std::int64_t run, double& part) { part += totals[run * outputs + output] - offsets[output]; },
            sum);
        if (team.team_rank() == 0) sums(output) = sum;
      });
  return all_reduce_to_host(context, sums, Combine::sum);
}

}  // namespace miniclust
