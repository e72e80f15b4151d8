#pragma once

// What the kernels of the reconstruction share. Each gives one team to an event.

#include "core/calorimeter/photons.hpp"
#include "core/calorimeter/reconstruction.hpp"
#include "core/calorimeter/shower_profile.hpp"
#include "core/portable/threads.hpp"

namespace miniclust {

template <class Real>
struct Layer {
  Real magnification = 1;  ///< Of the front face, projected on this layer from the vertex.
  Real pad = 0;
  bool fine = false;
  ShowerProfile<Real> profile;
};

/// The hits of one layer of one event, by rising y.
template <class Real>
struct LayerHits {
  const Real* x;
  const Real* y;
  const Real* energy;
  int first;  ///< The place of its first hit in the event.
  int count;

  /// The first hit whose y is at least `least`.
  [[nodiscard]] KOKKOS_FUNCTION int lower_bound(Real least) const {
    int low = 0;
    for (int left = count; left > 0; left /= 2) low += y[low + left / 2] < least ? left - left / 2 : 0;
    return low;
  }
};

/// The first two work arrays of an event pass its photons' positions on the front face from the finder to
/// the energy sharing. Each kernel names its own arrays from `first_free_array` on.
enum SeedArray : std::uint8_t { seed_x_array, seed_y_array, first_free_array };

template <class Real>
struct Batch {
  Events<Real> events;  ///< With the starts, count and hits of the batch alone.
  std::int64_t first_hit = 0;
  Vector<const Layer<Real>> layers;
  Vector<const int> fine_layers;  ///< From 0.
  /// Each event has `arrays_per_event` work arrays with a place for each of its hits. They are in device
  /// memory, not in scratch, so that no event is too large; a usual one stays in the cache.
  Vector<Real> work;
  int arrays_per_event = 0;
  Vector<std::int64_t> seed_counts;  ///< (events + 1) The finder sets each event's number of photons.

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t start(std::int64_t event, int layer = 0) const {
    return events.starts(event * events.layers + layer);
  }
  [[nodiscard]] KOKKOS_FUNCTION LayerHits<Real> hits(std::int64_t event, int layer) const {
    const std::int64_t first = start(event, layer);
    return {&events.x(first), &events.y(first), &events.energy(first), static_cast<int>(first - start(event)),
            static_cast<int>(start(event, layer + 1) - first)};
  }
  /// A work array's length allows for a pack at the last hit.
  [[nodiscard]] KOKKOS_FUNCTION int work_length(std::int64_t event) const {
    return static_cast<int>(start(event + 1) - start(event)) + Events<Real>::padding;
  }
  [[nodiscard]] KOKKOS_FUNCTION Real* work_array(std::int64_t event, int index) const {
    return &work((start(event) - first_hit + event * Events<Real>::padding) * arrays_per_event +
                 index * work_length(event));
  }
};

using EventTeams = Kokkos::TeamPolicy<ExecSpace, Kokkos::Schedule<Kokkos::Dynamic>>;

inline EventTeams team_per_event(const ExecSpace& exec, std::int64_t events) {
  return {exec, static_cast<int>(events), TeamThreads::launch_size()};
}

/// What a finder did, over a rank's events.
struct FinderSummary {
  double flops = 0;
  std::int64_t saturated_events = 0;  ///< A layer ended with as many clusters as were allowed.
};

/// Seeds photons from the peaks of the smoothed energy in the fine layers.
template <class Real>
FinderSummary find_peaks(const ExecSpace& exec, const Batch<Real>& batch, const Geometry& geometry,
                         const CalorimeterParams& params);

/// Clusters each fine layer by fcm or dfcm, and joins the clusters into tracks from the vertex.
template <class Real>
FinderSummary find_tracks(const ExecSpace& exec, const Batch<Real>& batch, const Geometry& geometry,
                          const CalorimeterParams& params);

/// Shares every hit among the photons that a finder left in `batch`, by expectation maximisation with the
/// layers' profiles. Peaks are moved to their showers' centres meanwhile. Sets all but the energies.
template <class Real>
Photons<Real> share_energy(const ExecSpace& exec, const Batch<Real>& batch, const Geometry& geometry,
                           const CalorimeterParams& params, double& flops);

}  // namespace miniclust
