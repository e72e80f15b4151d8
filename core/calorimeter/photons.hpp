#pragma once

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

}  // namespace miniclust
