// The lateral shapes of showers: their defaults, and their fit to single photons.

#include <algorithm>
#include <cmath>

#include "core/calorimeter/hits.hpp"
#include "core/calorimeter/shower_profile.hpp"
#include "core/portable/power.hpp"

namespace miniclust {
namespace {

/// One layer's hits within the reach, relative to their showers' axes.
struct LayerSample {
  std::vector<float> dx;
  std::vector<float> dy;
  std::vector<float> energy;
  double total = 0;
  double background = 0;  ///< The part of `total` that is spread evenly.
};

/// The energy-weighted log-likelihood of a shower on a flat background. The sample's length is a multiple of
/// the pack width.
double likelihood(const LayerSample& sample, const LateralShape& shape, double pad, double reach) {
  const ShowerProfile<float> profile(shape, pad);
  const auto within_reach = [&](double radius) { return reach * reach / (reach * reach + radius * radius); };
  const double contained = shape.core_share * within_reach(shape.core_radius) +
                           (1 - shape.core_share) * within_reach(shape.tail_radius);
  const double flat_share = std::clamp(sample.background / sample.total, 0.0, 0.9);
  const Pack<float> shower(static_cast<float>((1 - flat_share) / contained));
  const Pack<float> flat(static_cast<float>(flat_share * pad * pad / (Kokkos::numbers::pi * reach * reach)));
  double sum = 0;
  for (std::size_t i = 0; i < sample.dx.size(); i += pack_width<float>)
    sum += sum_lanes<float>(load_pack(&sample.energy[i]) *
                            log2_pack<float>(Kokkos::fma(
                                shower, profile(load_pack(&sample.dx[i]), load_pack(&sample.dy[i])), flat)));
  return sum;
}

/// A pattern search from `shape`. The tail is kept over a third of a pad, below which it is not normalised.
LateralShape fit_shape(LayerSample sample, LateralShape shape, double pad, double reach) {
  constexpr std::size_t least_hits = 100;
  if (sample.dx.size() < least_hits || sample.total <= 0) return shape;
  for (auto* values : {&sample.dx, &sample.dy, &sample.energy})
    values->resize(ceil_div(values->size(), pack_width<float>) * pack_width<float>);
  double best = likelihood(sample, shape, pad, reach);
  for (const double step : {1.4, 1.4, 1.2, 1.2, 1.1, 1.1, 1.05, 1.05}) {
    for (const auto field :
         {&LateralShape::core_radius, &LateralShape::tail_radius, &LateralShape::core_share}) {
      for (const double factor : {step, 1 / step}) {
        LateralShape trial = shape;
        trial.*field *= factor;
        if (trial.core_share > 0.9 || trial.tail_radius < std::min(shape.tail_radius, pad / 3)) continue;
        const double value = likelihood(sample, trial, pad, reach);
        if (value <= best) continue;
        best = value;
        shape = trial;
        break;
      }
    }
  }
  return shape;
}

/// Calls `visit(hit, dx, dy)` for the hits of every `step`-th event, with their offsets from its photon's
/// axis.
template <class Visit>
void for_each_offset(const Hits& hits, const Truth& truth, const Geometry& geometry, std::int64_t step,
                     const Visit& visit) {
  for (std::int64_t event = 0; event < hits.events(); event += step)
    for (std::int64_t i = hits.offsets[event]; i < hits.offsets[event + 1]; ++i) {
      const auto [x, y] = offset_from_axis(geometry, hits, i, truth.x[event], truth.y[event]);
      visit(i, x, y);
    }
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

std::vector<LateralShape> fit_shapes(const Hits& hits, const Truth& truth, const Geometry& geometry,
                                     double reach) {
  // Evenly spaced events are used, which have about this many hits within the reach.
  constexpr std::int64_t sampled_hits = 200'000;
  std::int64_t reached = 0;
  for_each_offset(hits, truth, geometry, 1, [&](std::int64_t /*hit*/, double dx, double dy) {
    reached += dx * dx + dy * dy <= reach * reach ? 1 : 0;
  });
  std::vector<LayerSample> samples(geometry.layers());
  for_each_offset(hits, truth, geometry, reached / sampled_hits + 1,
                  [&](std::int64_t i, double dx, double dy) {
                    LayerSample& sample = samples[hits.layer[i] - 1];
                    if (const double area = (dx * dx + dy * dy) / (reach * reach); area > 1) {
                      // The ring out to twice the reach has three times the area of the disc inside it.
                      sample.background += area <= 4 ? hits.energy[i] / 3 : 0;
                      return;
                    }
                    sample.dx.push_back(static_cast<float>(dx));
                    sample.dy.push_back(static_cast<float>(dy));
                    sample.energy.push_back(hits.energy[i]);
                    sample.total += hits.energy[i];
                  });
  std::vector<LateralShape> shapes = default_shapes(geometry.layers());
  for (int layer = 0; layer < geometry.layers(); ++layer)
    shapes[layer] = fit_shape(std::move(samples[layer]), shapes[layer], geometry.pad_size[layer], reach);
  return shapes;
}

}  // namespace miniclust
