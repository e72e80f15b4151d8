#pragma once

#include "core/calorimeter/batch.hpp"

namespace miniclust {

/// A place where a photon may be. Heights are of the smoothed energy, in MeV.
template <class Real>
struct Peak {
  std::int64_t hit;  ///< The one at its top.
  Real x;            ///< On the front face.
  Real y;
  Real fine_height;     ///< In the fine layers. It is above 0, and ranks the peaks.
  Real total_height;    ///< In all layers.
  Real evidence;        ///< In all layers, with each fine one weighed by how much it looks like a shower.
  Real tail_share;      ///< How much of the other photons' tails counts against that evidence.
  Real least_evidence;  ///< What an isolated peak needs.
};

/// The local maxima of the smoothed energy in the fine layers, and the strong pads of the last layer, in the
/// order of the hits. Adds its work to `flops`.
template <class Real>
Vector<Peak<Real>> list_peaks(const ExecSpace& exec, const Batch<Real>& batch, const Geometry& geometry,
                              const CalorimeterParams& params, double& flops);

}  // namespace miniclust
