#pragma once

// Parametrised showers in the paper's detector, for benchmarks that need no file. They fluctuate less than
// simulated ones, so they say nothing about a real resolution.

#include "core/calorimeter/params.hpp"
#include "core/parallel/communicator.hpp"
#include "core/portable/views.hpp"

namespace miniclust {

/// A photon leaves its energy in this many spots, several of which may fall in one pad.
inline constexpr int toy_spots = 512;

enum class ToySource : std::uint8_t {
  photon,  ///< One of 2 to 50 GeV, to calibrate with.
  pi0,     ///< The two photons of a pi0 of 20 to 40 GeV.
};

struct ToyEvents {
  Hits hits;  ///< One for each spot.
  Truth truth;
};

/// Twenty layers, of which three have pads of 1 mm and the others of 1 cm.
Geometry paper_geometry();

/// An event depends only on the seed and its number.
ToyEvents draw_toy_events(const ExecSpace& exec, ToySource source, RowRange events, std::uint64_t seed);

}  // namespace miniclust
