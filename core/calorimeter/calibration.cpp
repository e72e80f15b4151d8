#include "core/calorimeter/hits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/calorimeter/photons.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

/// Coefficients from the constant term.
using Quadratic = std::array<double, 3>;

double evaluate(const Quadratic& p, double x) { return p[0] + x * (p[1] + x * p[2]); }

/// Weighted least squares, by orthogonal polynomials, for the first `terms` coefficients of y - x.
Quadratic fit_quadratic(const std::vector<double>& x, const std::vector<double>& y,
                        const std::vector<double>& weights, int terms) {
  // Adds to `to` the multiple of `basis` that best fits `residual`.
  const auto project = [&](Quadratic& to, const Quadratic& basis, const auto& residual) {
    double overlap = 0;
    double norm = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      overlap += weights[i] * evaluate(basis, x[i]) * residual(i);
      norm += weights[i] * std::pow(evaluate(basis, x[i]), 2);
    }
    for (int power = 0; power < 3 && norm > 1e-12; ++power) to[power] += overlap / norm * basis[power];
  };
  Quadratic fit{0, 1, 0};
  std::vector<Quadratic> bases;
  for (int term = 0; term < terms; ++term) {
    Quadratic basis{};
    basis[term] = 1;
    for (const Quadratic& earlier : bases)
      project(basis, earlier, [&](std::size_t i) { return -evaluate(basis, x[i]); });
    project(fit, basis, [&](std::size_t i) { return y[i] - evaluate(fit, x[i]); });
    bases.push_back(basis);
  }
  return fit;
}

/// One value for each calibration photon.
struct Responses {
  std::vector<double> log_energy;
  std::vector<double> weight;  ///< Soft photons fluctuate more, so they count for less.
  std::vector<double> deposit;
  std::vector<double> back_deposit;
};

/// The slope is fitted only if the energies span a factor of 2, and the curvature if they span 10 and some
/// lie in between.
int supported_terms(const std::vector<double>& log_energy) {
  const double low = std::ranges::min(log_energy);
  const double high = std::ranges::max(log_energy);
  const bool filled =
      std::ranges::any_of(log_energy, [&](double value) { return value > low + 0.4 && value < high - 0.4; });
  return high - low < std::log(2) ? 1 : high - low < std::log(10) || !filled ? 2 : 3;
}

/// The signal is fitted to the energy, which is exact, and the curve is then inverted: the direct fit would
/// be flattened by the signal's noise. Returns the scale and the weighted squared error.
std::pair<EnergyScale, double> fit_scale(const Responses& photons, double leakage) {
  const int terms = supported_terms(photons.log_energy);
  const std::size_t count = photons.deposit.size();
  std::vector<double> observed(count);
  for (std::size_t i = 0; i < count; ++i)
    observed[i] = std::log(photons.deposit[i] + leakage * photons.back_deposit[i]);
  std::vector<double> target = observed;
  std::vector<double> expected(count);
  double error = 0;
  // The second round moves the curve from the mean of the logarithm to the logarithm of the mean.
  for (int round = 0; round < 2; ++round) {
    const Quadratic curve = fit_quadratic(photons.log_energy, target, photons.weight, terms);
    error = 0;
    for (std::size_t i = 0; i < count; ++i) {
      expected[i] = evaluate(curve, photons.log_energy[i]);
      target[i] = expected[i] + std::expm1(observed[i] - expected[i]);
      error += photons.weight[i] * std::pow(target[i] - expected[i], 2);
    }
  }
  return {{fit_quadratic(expected, photons.log_energy, photons.weight, terms), leakage,
           std::exp(std::ranges::min(expected)), std::exp(std::ranges::max(expected))},
          error};
}

EnergyScale fit_scale(const Responses& photons) {
  auto best = fit_scale(photons, 0);
  for (int tenths = 1; tenths <= 30; ++tenths) {
    const auto trial = fit_scale(photons, tenths / 10.0);
    if (trial.second >= best.second) break;
    best = trial;
  }
  return best.first;
}

/// Throws InputError unless each event has one true photon, and most have their highest hit near it.
void check_single_photons(const Hits& hits, const Truth& truth, const Geometry& geometry, double reach) {
  std::int64_t balance = 0;
  for (std::int64_t event = 0; event < hits.events(); ++event) {
    if (const std::int64_t count = truth.offsets[event + 1] - truth.offsets[event]; count != 1)
      throw InputError(
          concat("event ", event, " has ", count, " true photons, but calibration needs one in each"));
    if (hits.offsets[event] == hits.offsets[event + 1]) continue;
    const auto first = hits.energy.begin();
    const auto top = std::max_element(first + hits.offsets[event], first + hits.offsets[event + 1]) - first;
    const auto [dx, dy] = offset_from_axis(geometry, hits, top, truth.x[event], truth.y[event]);
    balance += std::hypot(dx, dy) <= reach ? 1 : -1;
  }
  if (balance < 0)
    throw InputError(concat("most showers are over ", reach,
                            " cm from their true photons; /truth/x and /truth/y ",
                            "are on the front face, and in cm unless they have the attribute units"));
}

/// The deposits are those that the energy sharing gives, so that what it misses or gains is calibrated too.
Responses measure_responses(Hits hits, const Truth& truth, const Geometry& geometry,
                            const std::vector<LateralShape>& shapes, const CalorimeterParams& params) {
  const ExecSpace exec;
  const Batch<float> batch =
      make_batch(exec, upload_events<float>(exec, std::move(hits), geometry), geometry, shapes);
  const char* label = "miniclust::calorimeter::true_photons";
  const FacePoints<float> seeds{to_device(exec, label, truth.offsets),
                                to_device(exec, label, std::vector<float>(truth.x.begin(), truth.x.end())),
                                to_device(exec, label, std::vector<float>(truth.y.begin(), truth.y.end()))};
  double flops = 0;
  const std::vector<float> deposits =
      to_host(exec, share_energy(exec, batch, seeds, geometry, params, true, flops).layer_deposits);
  Responses photons;
  for (std::int64_t event = 0; event < batch.events.count; ++event) {
    const float* layers = &deposits[event * geometry.layers()];
    const double deposit = std::accumulate(layers, layers + geometry.layers(), 0.0);
    if (deposit < geometry.mip) continue;
    photons.log_energy.push_back(std::log(truth.energy[event]));
    photons.weight.push_back(std::sqrt(truth.energy[event]));
    photons.deposit.push_back(deposit);
    photons.back_deposit.push_back(
        std::accumulate(layers + front_layers(geometry.layers()), layers + geometry.layers(), 0.0));
  }
  if (photons.deposit.empty()) throw InputError("no calibration event has any deposit");
  return photons;
}

}  // namespace

void check_truth(const Truth& truth, std::int64_t events) {
  const std::size_t photons = truth.energy.size();
  if (truth.x.size() != photons || truth.y.size() != photons ||
      (!truth.parent_energy.empty() && truth.parent_energy.size() != photons))
    throw InputError("the truth's x, y, energy and parent_energy differ in length");
  check_offsets(truth.offsets, static_cast<std::int64_t>(photons), "/truth/offsets");
  if (std::ssize(truth.offsets) != events + 1)
    throw InputError(
        concat("/truth/offsets has ", truth.offsets.size() - 1, " events, but the hits have ", events));
  for (std::int64_t event = 0; event < events; ++event)
    for (std::int64_t i = truth.offsets[event]; i < truth.offsets[event + 1]; ++i)
      if (!(truth.energy[i] > 0) ||
          !std::isfinite(truth.energy[i] + truth.x[i] + truth.y[i] +
                         (truth.parent_energy.empty() ? 0 : truth.parent_energy[i])))
        throw InputError(
            concat("event ", event, " has a true photon without a finite position and an energy above 0"));
}

Calibration calibrate(Hits hits, const Truth& truth, const Geometry& geometry,
                      const CalorimeterParams& params) {
  validate(geometry);
  validate(params);
  check_hits(hits, geometry);
  check_truth(truth, hits.events());
  order_hits(hits, geometry);
  const double reach = sharing_reach(params, geometry);
  check_single_photons(hits, truth, geometry, reach);
  const std::vector<LateralShape> shapes = fit_shapes(hits, truth, geometry, reach);
  return {shapes, fit_scale(measure_responses(std::move(hits), truth, geometry, shapes, params))};
}

}  // namespace miniclust
