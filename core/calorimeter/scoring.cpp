#include "core/calorimeter/scoring.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <span>

namespace miniclust {
namespace {

constexpr std::size_t most_energies = 32;

/// The places in a row of sums. The profile follows them.
enum Field : std::uint8_t {
  events,
  exact,
  within_one,
  pairs,
  mass,
  mass_squared,
  photons,
  matched,
  distance,
  fields
};

/// 0 if the event has neither a pi0 nor just one photon.
double nominal_energy(const Truth& truth, std::int64_t event) {
  const std::int64_t first = truth.offsets[event];
  const std::int64_t count = truth.offsets[event + 1] - first;
  if (count == 1) return truth.energy[first];
  return count > 0 && !truth.parent_energy.empty() ? truth.parent_energy[first] : 0;
}

EventScores from_sums(std::span<const double> sums, double energy) {
  const double mean = sums[mass] / sums[pairs];
  EventScores scores{energy,
                     static_cast<std::int64_t>(sums[events]),
                     sums[exact] / sums[events],
                     sums[within_one] / sums[events],
                     mean,
                     std::sqrt(std::abs(sums[mass_squared] / sums[pairs] - mean * mean)),
                     sums[distance] / sums[matched],
                     {}};
  for (const double deposit : sums.subspan(fields)) scores.profile.push_back(deposit / sums[photons]);
  return scores;
}

}  // namespace

template <class Real>
CalorimeterScores score_events(const Context& context, const Reconstruction<Real>& result,
                               const Truth& truth) {
  const std::vector<GlobalId> starts = context.comm.offsets(result.photons.offsets.extent_int(0) - 1);
  check_truth(truth, starts.back());

  std::set<double> distinct;
  for (std::int64_t event = 0; event < starts.back() && distinct.size() <= most_energies + 1; ++event)
    distinct.insert(nominal_energy(truth, event));
  distinct.erase(0);
  if (distinct.size() > most_energies) distinct.clear();
  return score_own_events(context, result, truth, starts[context.comm.rank()],
                          {distinct.begin(), distinct.end()});
}

template <class Real>
CalorimeterScores score_own_events(const Context& context, const Reconstruction<Real>& result,
                                   const Truth& truth, GlobalId first, const std::vector<double>& energies) {
  const ExecSpace& exec = context.exec;
  const auto offsets = to_host(exec, result.photons.offsets);
  const auto x = to_host(exec, result.photons.x);
  const auto y = to_host(exec, result.photons.y);
  const auto deposits = to_host(exec, result.photons.layer_deposits);
  const auto pair_offsets = to_host(exec, result.pairs.offsets);
  const auto masses = to_host(exec, result.pairs.mass);

  // A row of sums for each energy, and a last one for the other events.
  const std::size_t layers = result.photons.layer_deposits.extent(1);
  const std::size_t width = fields + layers;
  std::vector<double> table((energies.size() + 1) * width);
  for (std::int64_t local = 0; local + 1 < std::ssize(offsets); ++local) {
    const std::int64_t event = first + local;
    double* sums =
        &table[(std::ranges::find(energies, nominal_energy(truth, event)) - energies.begin()) * width];
    const std::int64_t surplus =
        offsets[local + 1] - offsets[local] - (truth.offsets[event + 1] - truth.offsets[event]);
    sums[events] += 1;
    sums[exact] += surplus == 0 ? 1 : 0;
    sums[within_one] += std::abs(surplus) <= 1 ? 1 : 0;
    for (std::int64_t k = offsets[local]; k < offsets[local + 1]; ++k) {
      sums[photons] += 1;
      for (std::size_t layer = 0; layer < layers; ++layer)
        sums[fields + layer] += deposits[k * layers + layer];
      double nearest = std::numeric_limits<double>::infinity();
      for (std::int64_t t = truth.offsets[event]; t < truth.offsets[event + 1]; ++t)
        nearest = std::min(nearest, std::hypot(x[k] - truth.x[t], y[k] - truth.y[t]));
      if (std::isinf(nearest)) continue;
      sums[matched] += 1;
      sums[distance] += nearest;
    }
    if (pair_offsets.empty()) continue;
    for (std::int64_t pair = pair_offsets[local]; pair < pair_offsets[local + 1]; ++pair) {
      sums[pairs] += 1;
      sums[mass] += masses[pair];
      sums[mass_squared] += std::pow(masses[pair], 2);
    }
  }
  context.comm.all_reduce(std::span(table), Combine::sum);

  CalorimeterScores scores;
  std::vector<double> all(width);
  for (std::size_t i = 0; i < table.size(); ++i) all[i % width] += table[i];
  scores.all = from_sums(all, 0);
  for (std::size_t row = 0; row < energies.size(); ++row)
    scores.by_energy.push_back(from_sums(std::span(table).subspan(row * width, width), energies[row]));
  return scores;
}

MINICLUST_INSTANTIATE(score_events);
MINICLUST_INSTANTIATE(score_own_events);

}  // namespace miniclust
