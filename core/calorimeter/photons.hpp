#pragma once

// The stages that find photons, share the hits among them and pair them.

#include "core/calorimeter/batch.hpp"

namespace miniclust {

/// Photons that share the arrays of `places`, with room for all else but the energies.
template <class Real>
Photons<Real> make_photons(const ExecSpace& exec, const FacePoints<Real>& places, std::size_t layers,
                           std::size_t fine_layers) {
  const char* label = "miniclust::calorimeter::photons";
  const auto matrix = [&](std::size_t columns) {
    return make_matrix<Real>(exec, label, places.x.size(), columns);
  };
  return {.offsets = places.offsets,
          .x = places.x,
          .y = places.y,
          .deposit = make_vector<Real>(exec, label, places.x.size()),
          .layer_deposits = matrix(layers),
          .track_x = matrix(fine_layers),
          .track_y = matrix(fine_layers),
          .energy = {},
          .layer_backgrounds = matrix(layers)};
}

/// Where a finder has seen photons, the strongest of each event first.
template <class Real>
struct Seeds {
  FacePoints<Real> points;
  double flops = 0;
  std::int64_t saturated_events = 0;  ///< A layer ended with as many clusters as were allowed.
};

/// Finds the peaks of the smoothed energy in the fine layers, and keeps those that stand out.
template <class Real>
Seeds<Real> find_peaks(const ExecSpace& exec, const Batch<Real>& batch, const Geometry& geometry,
                       const CalorimeterParams& params);

/// Clusters each fine layer by fcm or dfcm, and joins the clusters into tracks from the vertex.
template <class Real>
Seeds<Real> find_tracks(const ExecSpace& exec, const Batch<Real>& batch, const Geometry& geometry,
                        const CalorimeterParams& params);

/// Fits each photon's deposit and background in each layer, by expectation maximisation. With `center`, the
/// photons move from their `seeds` to their showers' centres meanwhile. Sets all but the energies, and adds
/// its work to `flops`.
template <class Real>
Photons<Real> share_energy(const ExecSpace& exec, const Batch<Real>& batch, const FacePoints<Real>& seeds,
                           const Geometry& geometry, const CalorimeterParams& params, bool center,
                           double& flops);

/// Finds each input hit's main photon under the fitted model. `batch` has all of the rank's events.
template <class Real>
HitShares<Real> assign_hits(const ExecSpace& exec, const Batch<Real>& batch, const Photons<Real>& photons,
                            double reach);

/// In GeV.
template <class Real>
Vector<Real> calibrated_energies(const ExecSpace& exec, const Photons<Real>& photons,
                                 const EnergyScale& scale);

/// Every pair of an event's photons whose mass is at most `max_mass`, in MeV. A photon looks only as far as
/// that mass allows, so the time follows the number of pairs.
template <class Real>
PhotonPairs<Real> list_all_pairs(const ExecSpace& exec, const Photons<Real>& photons,
                                 const Geometry& geometry, double max_mass);

/// Disjoint pairs of each event's photons, whose masses are near the pi0's. The sum of ln^2(mass / pi0_mass)
/// is the least possible for up to four photons, and beyond that no exchange of two photons lowers it.
template <class Real>
PhotonPairs<Real> pair_by_mass(const ExecSpace& exec, const Photons<Real>& photons, const Geometry& geometry);

}  // namespace miniclust
