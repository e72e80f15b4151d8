#include "core/calorimeter/batch.hpp"

#include "core/portable/power.hpp"
#include "core/portable/select.hpp"

namespace miniclust {
namespace {

/// A shower's centre is a mean over its share of the hits, weighed by 1 / (r^2 + R^2)^2 with R this many
/// fine pads: the core fixes it, not the far hits, which fluctuate.
constexpr double centering_radius = 2.5;
/// A layer is done when no photon's share of it changes by more than this in a step.
constexpr double settled_change = 1e-3;

template <class Real>
struct Sharing {
  Batch<Real> batch;
  Photons<Real> photons;
  Matrix<Real> track_weights;  ///< (photons, fine layers) The weight behind each track point.
  Real centering;              ///< Squared, in cm.
  Real mip;
  int steps;
  bool moves_photons;

  /// One step on one layer; with `Fine`, it also sets the track points of column `fine`. Returns whether the
  /// shares have settled. A thread comes back only to its own hits.
  template <bool Fine>
  KOKKOS_FUNCTION bool share_layer(const TeamThreads& threads, std::int64_t event, int layer, int fine,
                                   double& pairs) const {
    constexpr int width = pack_width<Real>;
    const LayerHits<Real> hits = batch.hits(event, layer);
    const Layer<Real> plane = batch.layers(layer);
    const std::int64_t first = photons.offsets(event);
    const std::int64_t end = photons.offsets(event + 1);
    Real* ratio = batch.work_array(event, first_free_array);  // A hit's energy over the model's.
    for (int i = threads.rank() * width; i < hits.count; i += threads.size() * width) {
      Pack<Real> model(Kokkos::Experimental::norm_min_v<Real> * Real(1e10));
      for (std::int64_t k = first; k < end; ++k)
        model =
            Kokkos::fma(Pack<Real>(photons.layer_deposits(k, layer)),
                        plane.profile(load_pack(hits.x + i) - Pack<Real>(photons.x(k) * plane.magnification),
                                      load_pack(hits.y + i) - Pack<Real>(photons.y(k) * plane.magnification)),
                        model);
      store_pack<Real>(first_lanes<Real>(load_pack(hits.energy + i), hits.count - i) / model, ratio + i);
    }
    Real total = 0;
    Real change = 0;
    for (std::int64_t k = first; k < end; ++k) {
      const Real before = photons.layer_deposits(k, layer);
      const Real x = photons.x(k) * plane.magnification;
      const Real y = photons.y(k) * plane.magnification;
      Pack<Real> deposit(Real{0});
      [[maybe_unused]] Pack<Real> weight(Real{0});
      [[maybe_unused]] Pack<Real> shift_x(Real{0});
      [[maybe_unused]] Pack<Real> shift_y(Real{0});
      for (int i = threads.rank() * width; i < hits.count; i += threads.size() * width) {
        const Pack<Real> dx = load_pack(hits.x + i) - Pack<Real>(x);
        const Pack<Real> dy = load_pack(hits.y + i) - Pack<Real>(y);
        const Pack<Real> share = Pack<Real>(before) * plane.profile(dx, dy) * load_pack(ratio + i);
        deposit = deposit + share;
        if constexpr (Fine) {
          const Pack<Real> wide = Kokkos::fma(dx, dx, Kokkos::fma(dy, dy, Pack<Real>(centering)));
          const Pack<Real> own = share / (wide * wide);
          weight = weight + own;
          shift_x = Kokkos::fma(own, dx, shift_x);
          shift_y = Kokkos::fma(own, dy, shift_y);
        }
      }
      const Real after = threads.sum(sum_lanes<Real>(deposit));
      total += after;
      change = Kokkos::max(change, Kokkos::abs(after - before));
      threads.sync();
      if (threads.rank() == 0) photons.layer_deposits(k, layer) = after;
      if constexpr (Fine) {
        const Real sum = threads.sum(sum_lanes<Real>(weight));
        const Real sum_x = threads.sum(sum_lanes<Real>(shift_x));
        const Real sum_y = threads.sum(sum_lanes<Real>(shift_y));
        if (threads.rank() == 0) {
          track_weights(k, fine) = sum;
          photons.track_x(k, fine) = x + (sum > 0 ? sum_x / sum : 0);
          photons.track_y(k, fine) = y + (sum > 0 ? sum_y / sum : 0);
        }
      }
    }
    threads.sync();
    if (threads.rank() == 0) pairs += static_cast<double>(hits.count * (end - first));
    return change <= Real(settled_change) * total;
  }

  /// Fits the line from the vertex to a photon's track points. Returns how far it moved, squared.
  KOKKOS_FUNCTION Real center_photon(std::int64_t k) const {
    // One MIP holds the photon where it is, in case the fine layers have only other showers' stray hits.
    Real weight = mip / (centering * centering);
    Real dx = 0;
    Real dy = 0;
    for (int fine = 0; fine < batch.fine_layers.extent_int(0); ++fine) {
      const Real shrink = 1 / batch.layers(batch.fine_layers(fine)).magnification;
      weight += track_weights(k, fine);
      dx += track_weights(k, fine) * (photons.track_x(k, fine) * shrink - photons.x(k));
      dy += track_weights(k, fine) * (photons.track_y(k, fine) * shrink - photons.y(k));
    }
    photons.x(k) += dx / weight;
    photons.y(k) += dy / weight;
    return (dx / weight) * (dx / weight) + (dy / weight) * (dy / weight);
  }

  KOKKOS_FUNCTION void operator()(const Team& team, double& pairs) const {
    const TeamThreads threads{team};
    const std::int64_t event = team.league_rank();
    const std::int64_t first = photons.offsets(event);
    const std::int64_t end = photons.offsets(event + 1);
    if (first == end) return;
    const int layers = batch.events.layers;
    const int fine_layers = batch.fine_layers.extent_int(0);
    for (std::int64_t k = first + threads.rank(); k < end; k += threads.size()) {
      photons.x(k) = batch.work_array(event, seed_x_array)[k - first];
      photons.y(k) = batch.work_array(event, seed_y_array)[k - first];
      for (int fine = 0; fine < fine_layers; ++fine) photons.layer_deposits(k, batch.fine_layers(fine)) = 1;
    }
    threads.sync();

    for (int step = 0; step < steps; ++step) {
      bool settled = true;
      for (int fine = 0; fine < fine_layers; ++fine)
        settled = share_layer<true>(threads, event, batch.fine_layers(fine), fine, pairs) && settled;
      Real moved = 0;
      for (std::int64_t k = first + threads.rank(); k < end && moves_photons; k += threads.size())
        moved = Kokkos::max(moved, center_photon(k));
      threads.sync();
      if (threads.max(moved) < Real(1e-4) * centering && settled) break;
    }

    // A coarse layer may not resolve the showers, so its shares start from those of the fine layers.
    for (std::int64_t k = first + threads.rank(); k < end; k += threads.size()) {
      Real seen = 10 * mip;
      for (int fine = 0; fine < fine_layers; ++fine)
        seen += photons.layer_deposits(k, batch.fine_layers(fine));
      for (int layer = 0; layer < layers; ++layer)
        if (!batch.layers(layer).fine)
          photons.layer_deposits(k, layer) = batch.hits(event, layer).count > 0 ? seen : 0;
    }
    threads.sync();
    for (int layer = 0; layer < layers; ++layer) {
      if (batch.layers(layer).fine || batch.hits(event, layer).count == 0) continue;
      for (int step = 0; step < steps && !share_layer<false>(threads, event, layer, 0, pairs);) ++step;
    }

    for (std::int64_t k = first + threads.rank(); k < end; k += threads.size()) {
      Real deposit = 0;
      for (int layer = 0; layer < layers; ++layer) deposit += photons.layer_deposits(k, layer);
      photons.deposit(k) = deposit;
    }
  }
};

}  // namespace

template <class Real>
Photons<Real> share_energy(const ExecSpace& exec, const Batch<Real>& batch, const Geometry& geometry,
                           const CalorimeterParams& params, double& flops) {
  const std::int64_t count = exclusive_sum(exec, batch.seed_counts);
  const std::size_t fine = geometry.fine_layers.size();
  Photons<Real> photons = make_photons<Real>(exec, count, geometry.layers(), fine);
  photons.offsets = batch.seed_counts;
  const auto track_weights = make_matrix<Real>(exec, "miniclust::calorimeter::track_weights", count, fine);
  const double centering = centering_radius * geometry.fine_pad();
  double pairs = 0;
  Kokkos::parallel_reduce(
      "miniclust::calorimeter::share_energy", team_per_event(exec, batch.events.count),
      Sharing<Real>{batch, photons, track_weights, static_cast<Real>(centering * centering),
                    static_cast<Real>(geometry.mip), params.sharing_steps, params.finder == Finder::peaks},
      pairs);
  // A step evaluates the profile twice for each hit and photon.
  flops = pairs * (2 * ShowerProfile<Real>::flops + 10);
  return photons;
}

MINICLUST_INSTANTIATE(share_energy);

}  // namespace miniclust
