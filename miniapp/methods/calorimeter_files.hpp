#pragma once

// Reads the calorimeter's file format. Every function is collective.

#include "core/calorimeter/hits.hpp"
#include "miniapp/deck/deck.hpp"
#include "miniapp/files/input_file.hpp"

namespace miniclust::app {

/// From the deck's calorimeter.geometry, and for what that leaves out, the file's root attributes.
Geometry read_geometry(const Deck& deck, const InputFile& file);

/// The checked /events/offsets.
std::vector<std::int64_t> read_event_offsets(const InputFile& file);

/// The units of a file's hits, in cm and MeV.
struct HitUnits {
  double x = 1;
  double y = 1;
  double energy = 1;
};

/// From the deck's `section`, and for what that leaves out, the datasets' attributes. Refuses units in which
/// the first events plainly do not fit the geometry.
HitUnits read_hit_units(const Deck& deck, const std::string& section, InputFile file,
                        const Geometry& geometry);

/// Attributes are not in a file's fingerprint, but a checkpoint depends on these.
std::uint64_t fingerprint_of(const Geometry& geometry, const HitUnits& units);

/// This rank's `events`, of those that `offsets` lists, in cm and MeV.
Hits read_hits(const InputFile& file, const std::vector<std::int64_t>& offsets, RowRange events,
               const HitUnits& units);

/// Of all events.
Truth read_true_photons(const InputFile& file);

struct CalibrationEvents {
  Hits hits;
  Truth truth;
  Geometry geometry;
};

/// The file of calorimeter.calibration, which must be of the same detector.
CalibrationEvents read_calibration(const Deck& deck, const InputFile& file, const Geometry& geometry);

/// Puts the file's name before the message of any InputError of `work`.
template <class Work>
auto with_file_in_errors(const InputFile& file, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(file.path() + ": " + error.what());
  }
}

}  // namespace miniclust::app
