#pragma once

#include <vector>

#include "core/calorimeter/hits.hpp"
#include "core/calorimeter/reconstruction.hpp"

namespace miniclust {

/// How well a set of events was reconstructed. A mean over nothing is NaN.
struct EventScores {
  double energy = 0;  ///< What the set's events have in common, in GeV: their pi0's, or their only photon's.
  std::int64_t events = 0;
  double exact = 0;             ///< The share of events with the true number of photons.
  double within_one = 0;        ///< The share that is off by at most one.
  double mass_mean = 0;         ///< Over the pairs, in MeV.
  double mass_rms = 0;          ///< About their mean.
  double position_error = 0;    ///< The mean distance from a photon to the nearest true one, in cm.
  std::vector<double> profile;  ///< The mean deposit of a photon in each layer, in MeV.
};

struct CalorimeterScores {
  EventScores all;
  std::vector<EventScores> by_energy;  ///< Rising. Empty if the events have none, or many different ones.
};

/// `truth` is for the events of all ranks.
template <class Real>
CalorimeterScores score_events(const Context& context, const Reconstruction<Real>& result,
                               const Truth& truth);

/// The same for a `truth` in which this rank's events start at `first`, with a row for each of `energies`.
template <class Real>
CalorimeterScores score_own_events(const Context& context, const Reconstruction<Real>& result,
                                   const Truth& truth, GlobalId first, const std::vector<double>& energies);

}  // namespace miniclust
