#include "core/calorimeter/units.hpp"

#include <algorithm>
#include <cmath>

#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

double quantile(std::vector<double>& values, double share) {
  const auto at =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

/// The distance from the highest of a layer's hits to the nearest other one, if they look like a shower.
/// Noise and the tracks of single particles have no hit that far exceeds the others.
std::optional<double> core_spacing(const Hits& hits, const std::vector<std::int64_t>& layer) {
  constexpr std::size_t least_hits = 6;
  constexpr double least_contrast = 8;
  if (layer.size() < least_hits) return {};
  std::vector<double> energies;
  for (const std::int64_t i : layer) energies.push_back(std::abs(hits.energy[i]));
  const std::int64_t top = layer[std::ranges::max_element(energies) - energies.begin()];
  if (hits.energy[top] <= least_contrast * quantile(energies, 0.5)) return {};
  std::optional<double> nearest;
  for (const std::int64_t i : layer) {
    const double distance = std::hypot(hits.x[i] - hits.x[top], hits.y[i] - hits.y[top]);
    if (distance > 0) nearest = std::min(nearest.value_or(distance), distance);
  }
  return nearest;
}

}  // namespace

std::optional<UnitMisfit> length_misfit(const Hits& hits, const Geometry& geometry) {
  std::vector<double> spacings;  // In pads.
  std::vector<std::vector<std::int64_t>> layers(geometry.layers());
  for (std::int64_t event = 0; event < hits.events(); ++event) {
    for (std::int64_t i = hits.offsets[event]; i < hits.offsets[event + 1]; ++i)
      layers[hits.layer[i] - 1].push_back(i);
    for (int layer = 0; layer < geometry.layers(); ++layer) {
      if (const auto spacing = core_spacing(hits, layers[layer]))
        spacings.push_back(*spacing / geometry.pad_size[layer]);
      layers[layer].clear();
    }
  }
  constexpr std::size_t least_showers = 3;
  if (spacings.size() < least_showers) return {};
  // Hits that are not yet added up by pad lie closer than a pad, so the lower bound leaves more room.
  if (quantile(spacings, 0.1) < 5 && quantile(spacings, 0.9) > 0.02) return {};
  const double usual = quantile(spacings, 0.5);
  return UnitMisfit{concat("neighbouring hits are ", static_cast<float>(usual), " pads apart"), 1 / usual};
}

std::optional<UnitMisfit> energy_misfit(const Hits& hits, const Geometry& geometry) {
  constexpr std::size_t least_hits = 20;
  constexpr double usual_mips = 3;
  std::vector<double> mips;
  for (const float energy : hits.energy)
    if (energy > 0) mips.push_back(energy / geometry.mip);
  if (mips.size() < least_hits) return {};
  const double median = quantile(mips, 0.5);
  // Pedestal noise can make most hits small, but then the showers' cores are still far above a MIP.
  const bool too_small = median < 0.02 && quantile(mips, 0.999) < 5;
  if (!too_small && median < 300) return {};
  return UnitMisfit{concat("the median hit has ", static_cast<float>(median), " MIPs"), usual_mips / median};
}

Unit nearest_unit(std::span<const Unit> units, double size) {
  return std::ranges::min(units, {}, [&](const Unit& unit) { return std::abs(std::log(unit.size / size)); });
}

}  // namespace miniclust
