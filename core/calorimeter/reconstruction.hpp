#pragma once

#include <optional>

#include "core/calorimeter/params.hpp"
#include "core/parallel/context.hpp"

namespace miniclust {

/// A rank's events in device memory, in readout order.
template <class Real>
struct Events {
  /// The hit arrays go on, with zeros, for this many values, so that a pack can be loaded at any hit.
  static constexpr int padding = 16;

  Vector<Real> x;
  Vector<Real> y;
  Vector<Real> energy;
  Vector<std::int64_t> starts;  ///< Layer l, from 0, of event i starts at starts(i * layers + l).
  std::int64_t count = 0;
  std::int64_t hits = 0;
  int layers = 0;
};

/// Checks and orders this rank's `hits`, and copies them to the device. Ranks hold consecutive runs of
/// events. Throws InputError, naming the event, for broken offsets or a hit that is unfit.
template <class Real>
Events<Real> make_events(const Context& context, Hits hits, const Geometry& geometry);

/// The photons of a rank's events, the strongest peak or track of each event first.
template <class Real>
struct Photons {
  Vector<std::int64_t> offsets;  ///< (events + 1) From 0 on each rank.
  Vector<Real> x;                ///< On the front face, in cm.
  Vector<Real> y;
  Vector<Real> deposit;         ///< MeV. An event's photons share all of its hits.
  Matrix<Real> layer_deposits;  ///< (photons, layers)
  Matrix<Real> track_x;  ///< (photons, fine layers) The shower's centre in each, in that layer's plane.
  Matrix<Real> track_y;
  Vector<Real> energy;  ///< GeV. Empty without a calibration.
};

/// Disjoint pairs of photons: half of an event's photons, rounded down.
template <class Real>
struct PhotonPairs {
  Vector<std::int64_t> offsets;  ///< (events + 1) From 0 on each rank.
  Vector<std::int32_t> first;    ///< A photon's place within its event.
  Vector<std::int32_t> second;   ///< Above `first`.
  Vector<Real> mass;             ///< MeV
};

template <class Real>
struct Reconstruction {
  Photons<Real> photons;
  PhotonPairs<Real> pairs;  ///< Empty without a calibration.
};

/// Reconstructs this rank's events, each on its own. `geometry` is the one that the events and the
/// calibration were made with. With a known photon count, an event has fewer only if it has fewer peaks or
/// clusters. The stages are "find", "share" and, with a calibration, "pair". It offers a checkpoint between
/// batches of events.
template <class Real>
Reconstruction<Real> reconstruct(const Context& context, const Events<Real>& events, const Geometry& geometry,
                                 const CalorimeterParams& params,
                                 const std::optional<Calibration>& calibration);

}  // namespace miniclust
