#pragma once

#include <optional>

#include "core/calorimeter/params.hpp"
#include "core/parallel/context.hpp"

namespace miniclust {

/// A rank's events in device memory. A large event is cut along x into slabs of about equally many hits, and
/// a small one is a single slab. Within a slab the hits are in readout order: by layer, y and x, each pad
/// once.
template <class Real>
struct Events {
  /// The hit arrays go on, with zeros, for this many values, so that a pack can be loaded at any hit.
  static constexpr int padding = 16;

  Vector<Real> x;  ///< Less the layer's Geometry::projected_origin.
  Vector<Real> y;
  Vector<Real> energy;
  Vector<std::int16_t> hit_layers;  ///< From 1.
  Vector<int> hit_slabs;
  Vector<std::int64_t> starts;  ///< Layer l, from 0, of slab s starts at starts(s * layers + l).
  Vector<int> first_slabs;      ///< (events + 1)
  Vector<int> slab_events;
  Vector<Real> slab_edges;  ///< The least x that each slab may hold.
  /// Where each hit of the input is in these arrays, or -1 if it was dropped. Empty if none has moved.
  Vector<std::int64_t> input_places;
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
  Vector<Real> deposit;         ///< MeV, without the background.
  Matrix<Real> layer_deposits;  ///< (photons, layers)
  Matrix<Real> track_x;  ///< (photons, fine layers) The shower's centre in each, in that layer's plane.
  Matrix<Real> track_y;
  Vector<Real> energy;             ///< GeV. Empty without a calibration.
  Matrix<Real> layer_backgrounds;  ///< (photons, layers) The flat background within the reach, in MeV.
};

/// For each hit of the input, in its order.
template <class Real>
struct HitShares {
  Vector<std::int32_t> photon;  ///< The place within the event of the one with the largest share, or -1.
  Vector<Real> fraction;        ///< That share, or 0.
};

/// Pairs of an event's photons, as CalorimeterParams::pairing chooses them.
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
  HitShares<Real> hits;
};

/// Reconstructs this rank's events, each on its own. `geometry` is the one that the events and the
/// calibration were made with. With a known photon count, an event has fewer only if it has fewer peaks or
/// clusters. The stages are "find", "share", "assign" and, with a calibration, "pair". It offers a checkpoint
/// between batches of events.
template <class Real>
Reconstruction<Real> reconstruct(const Context& context, const Events<Real>& events, const Geometry& geometry,
                                 const CalorimeterParams& params,
                                 const std::optional<Calibration>& calibration);

}  // namespace miniclust
