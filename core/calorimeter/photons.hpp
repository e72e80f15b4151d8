#pragma once

#include "core/portable/views.hpp"

namespace miniclust {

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

/// Room for all but the offsets and the energies.
template <class Real>
Photons<Real> make_photons(const ExecSpace& exec, std::size_t count, std::size_t layers,
                           std::size_t fine_layers) {
  const auto vector = [&] { return make_vector<Real>(exec, "miniclust::calorimeter::photons", count); };
  const auto matrix = [&](std::size_t columns) {
    return make_matrix<Real>(exec, "miniclust::calorimeter::photons", count, columns);
  };
  return {{}, vector(), vector(), vector(), matrix(layers), matrix(fine_layers), matrix(fine_layers), {}};
}

/// Disjoint pairs of photons: half of an event's photons, rounded down.
template <class Real>
struct PhotonPairs {
  Vector<std::int64_t> offsets;  ///< (events + 1) From 0 on each rank.
  Vector<std::int32_t> first;    ///< A photon's place within its event.
  Vector<std::int32_t> second;   ///< Above `first`.
  Vector<Real> mass;             ///< MeV
};

}  // namespace miniclust
