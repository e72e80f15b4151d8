#pragma once

#include "core/calorimeter/hits.hpp"
#include "core/calorimeter/reconstruction.hpp"

namespace miniclust {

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

/// In GeV.
template <class Real>
Vector<Real> calibrated_energies(const ExecSpace& exec, const Photons<Real>& photons,
                                 const EnergyScale& scale);

/// Pairs each event's photons, which come from the vertex, so that the masses are near the pi0's. The sum
/// of ln^2(mass / pi0_mass) is the least possible for up to four photons, and beyond that no exchange of
/// two photons lowers it.
template <class Real>
PhotonPairs<Real> pair_photons(const ExecSpace& exec, const Photons<Real>& photons, double front_face_z);

}  // namespace miniclust
