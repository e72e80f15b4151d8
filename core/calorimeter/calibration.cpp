#include "core/calorimeter/hits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/calorimeter/shower_profile.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/power.hpp"

namespace miniclust {
namespace {

/// One layer's hits, relative to their showers' axes.
struct LayerSample {
  std::vector<float> dx;
  std::vector<float> dy;
  std::vector<float> energy;
};

/// The energy-weighted log-likelihood. The sample's length is a multiple of the pack width.
double likelihood(const LayerSample& sample, const LateralShape& shape, double pad) {
  const ShowerProfile<float> profile(shape, pad);
  double sum = 0;
  for (std::size_t i = 0; i < sample.dx.size(); i += pack_width<float>)
    sum += sum_lanes<float>(load_pack(&sample.energy[i]) *
                            log2_pack<float>(profile(load_pack(&sample.dx[i]), load_pack(&sample.dy[i]))));
  return sum;
}

/// A pattern search from `shape`. The tail is kept over a third of a pad, below which it is not normalised.
LateralShape fit_shape(LayerSample sample, LateralShape shape, double pad) {
  constexpr std::size_t least_hits = 100;
  if (sample.dx.size() < least_hits) return shape;
  for (auto* values : {&sample.dx, &sample.dy, &sample.energy})
    values->resize(ceil_div(values->size(), pack_width<float>) * pack_width<float>);
  double best = likelihood(sample, shape, pad);
  for (const double step : {1.4, 1.4, 1.2, 1.2, 1.1, 1.1, 1.05, 1.05}) {
    for (const auto field :
         {&LateralShape::core_radius, &LateralShape::tail_radius, &LateralShape::core_share}) {
      for (const double factor : {step, 1 / step}) {
        LateralShape trial = shape;
        trial.*field *= factor;
        if (trial.core_share > 0.9 || trial.tail_radius < std::min(shape.tail_radius, pad / 3)) continue;
        const double value = likelihood(sample, trial, pad);
        if (value <= best) continue;
        best = value;
        shape = trial;
        break;
      }
    }
  }
  return shape;
}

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

}  // namespace

std::vector<LateralShape> default_shapes(int layers) {
  std::vector<LateralShape> shapes;
  for (int layer = 1; layer <= layers; ++layer) {
    const double depth = 1.0 * layer / layers;
    shapes.push_back({0.02 + 0.16 * depth, 0.25 + 0.3 * depth, 0.55});
  }
  return shapes;
}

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

Calibration calibrate(Hits hits, const Truth& truth, const Geometry& geometry) {
  validate(geometry);
  check_hits(hits, geometry);
  check_truth(truth, hits.events());
  order_hits(hits);
  // The shapes are fitted to evenly spaced events of about this many hits in all.
  constexpr std::int64_t sampled_hits = 200'000;
  const std::int64_t every = std::ssize(hits.x) / sampled_hits + 1;
  std::vector<LayerSample> samples(geometry.layers());
  Responses photons;
  for (std::int64_t event = 0; event < hits.events(); ++event) {
    if (const std::int64_t count = truth.offsets[event + 1] - truth.offsets[event]; count != 1)
      throw InputError(
          concat("event ", event, " has ", count, " true photons, but calibration needs one in each"));
    const std::int64_t end = hits.offsets[event + 1];
    const double deposit =
        std::accumulate(hits.energy.begin() + hits.offsets[event], hits.energy.begin() + end, 0.0);
    if (deposit <= 0) continue;
    photons.log_energy.push_back(std::log(truth.energy[event]));
    photons.weight.push_back(std::sqrt(truth.energy[event]));
    photons.deposit.push_back(deposit);
    double& back = photons.back_deposit.emplace_back(0);
    for (std::int64_t i = hits.offsets[event]; i < end; ++i)
      if (hits.layer[i] > front_layers(geometry.layers())) back += hits.energy[i];
    for (std::int64_t i = hits.offsets[event]; i < end && event % every == 0; ++i) {
      const double scale = geometry.layer_z[hits.layer[i] - 1] / geometry.front_face_z;
      LayerSample& sample = samples[hits.layer[i] - 1];
      sample.dx.push_back(static_cast<float>(hits.x[i] - scale * truth.x[event]));
      sample.dy.push_back(static_cast<float>(hits.y[i] - scale * truth.y[event]));
      sample.energy.push_back(hits.energy[i]);
    }
  }
  if (photons.deposit.empty()) throw InputError("no calibration event has any deposit");
  Calibration calibration{default_shapes(geometry.layers()), fit_scale(photons)};
  for (int layer = 0; layer < geometry.layers(); ++layer)
    calibration.shapes[layer] =
        fit_shape(samples[layer], calibration.shapes[layer], geometry.pad_size[layer]);
  return calibration;
}

}  // namespace miniclust
