#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/calorimeter/params.hpp"

namespace miniclust {

struct Unit {
  std::string_view name;
  double size;  ///< In cm, or in MeV.
};

inline constexpr std::array<Unit, 4> length_units{{{"um", 1e-4}, {"mm", 0.1}, {"cm", 1}, {"m", 100}}};
inline constexpr std::array<Unit, 4> energy_units{{{"eV", 1e-6}, {"keV", 1e-3}, {"MeV", 1}, {"GeV", 1e3}}};

/// Values that plainly are not in the unit in which they were read.
struct UnitMisfit {
  std::string evidence;
  double factor;  ///< About what they must be multiplied by.
};

/// Around the core of a shower, neighbouring pads fire. So the hits' spacing there must be the pad size.
std::optional<UnitMisfit> length_misfit(const Hits& hits, const Geometry& geometry);

/// A usual hit has a few MIPs, whatever the energy of its shower.
std::optional<UnitMisfit> energy_misfit(const Hits& hits, const Geometry& geometry);

/// The one of `units` that is nearest to `size`, by their ratio.
Unit nearest_unit(std::span<const Unit> units, double size);

}  // namespace miniclust
