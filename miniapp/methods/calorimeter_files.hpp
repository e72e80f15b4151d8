#pragma once

// Reads the calorimeter's file format. Every function is collective.

#include "core/calorimeter/hits.hpp"
#include "miniapp/deck/deck.hpp"
#include "miniapp/files/input_file.hpp"

namespace miniclust::app {

/// From the deck's calorimeter.geometry, and for what that leaves out, the file's root attributes.
Geometry read_geometry(const Deck& deck, const InputFile& file);

/// Attributes are not in a file's fingerprint, but a checkpoint depends on these.
std::uint64_t fingerprint_of(const Geometry& geometry);

/// The checked /events/offsets.
std::vector<std::int64_t> read_event_offsets(const InputFile& file);

/// This rank's `events`, of those that `offsets` lists.
Hits read_hits(const InputFile& file, const std::vector<std::int64_t>& offsets, RowRange events);

/// Of all events.
Truth read_true_photons(const InputFile& file);

/// Fits the file of calorimeter.calibration, which must be of the same detector.
Calibration read_calibration(const Deck& deck, const InputFile& file, const Geometry& geometry);

}  // namespace miniclust::app
