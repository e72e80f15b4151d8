#pragma once

#include <cstdint>
#include <vector>

#include "core/calorimeter/params.hpp"
#include "core/parallel/communicator.hpp"

namespace miniclust {

/// Throws InputError, naming the event, unless `offsets` rises from 0 to `items`. `name` is the array's.
/// Events are counted from `first_event`.
void check_offsets(const std::vector<std::int64_t>& offsets, std::int64_t items, const char* name,
                   GlobalId first_event = 0);

/// Throws InputError, naming the event, for broken offsets, a layer that the geometry lacks, or a value
/// that is not finite or a negative energy.
void check_hits(const Hits& hits, const Geometry& geometry, GlobalId first_event = 0);

/// Puts each event's hits in readout order, by layer, y and x, and adds up those of one pad.
void order_hits(Hits& hits);

/// The events that fall to `rank` when all are dealt out in order, with about equal numbers of hits.
RowRange share_of_events(const std::vector<std::int64_t>& offsets, int rank, int ranks);

/// The shapes of a tungsten calorimeter some 17 radiation lengths deep, for runs without a calibration.
std::vector<LateralShape> default_shapes(int layers);

/// The layers before the last fifth, whose deposit foretells what leaks out of the back.
constexpr int front_layers(int layers) { return layers - (layers + 4) / 5; }

/// Throws InputError unless `truth` is whole, finite and for as many events.
void check_truth(const Truth& truth, std::int64_t events);

}  // namespace miniclust
