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
/// that is not finite.
void check_hits(const Hits& hits, const Geometry& geometry, GlobalId first_event = 0);

/// Puts each event's hits in readout order, by layer, y and x, adds up those of one pad, and drops the pads
/// below their layer's threshold. Returns the new place of each hit, or -1.
std::vector<std::int64_t> order_hits(Hits& hits, const Geometry& geometry);

/// Subtracts each layer's Geometry::projected_origin, so that a line from the vertex is a mere magnification.
void center_on_vertex(Hits& hits, const Geometry& geometry);

/// The events that fall to `rank` when all are dealt out in order, with about equal numbers of hits.
RowRange share_of_events(const std::vector<std::int64_t>& offsets, int rank, int ranks);

/// The shapes of a tungsten calorimeter some 17 radiation lengths deep, for runs without a calibration.
std::vector<LateralShape> default_shapes(int layers);

/// Fits each layer's shape to ordered events of one photon each, by maximum likelihood within `reach`.
std::vector<LateralShape> fit_shapes(const Hits& hits, const Truth& truth, const Geometry& geometry,
                                     double reach);

/// From the line between the vertex and (x, y) on the front face to a hit, in the hit's layer.
inline std::array<double, 2> offset_from_axis(const Geometry& geometry, const Hits& hits, std::int64_t hit,
                                              double x, double y) {
  const int layer = hits.layer[hit] - 1;
  const auto [origin_x, origin_y] = geometry.projected_origin(layer);
  return {hits.x[hit] - origin_x - geometry.magnification(layer) * x,
          hits.y[hit] - origin_y - geometry.magnification(layer) * y};
}

/// The layers before the last fifth, whose deposit foretells what leaks out of the back.
constexpr int front_layers(int layers) { return layers - (layers + 4) / 5; }

/// Throws InputError unless `truth` is whole, finite and for as many events.
void check_truth(const Truth& truth, std::int64_t events);

}  // namespace miniclust
