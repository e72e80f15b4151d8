#pragma once

// Within the reach of a photon, a layer's hits are modelled as the showers of that photon and its neighbours,
// on top of a flat background.

#include "core/calorimeter/face_index.hpp"

namespace miniclust {

/// The threads that divide the hits of one photon in one layer.
inline constexpr int photon_lanes = on_gpu ? 8 : 1;

/// Calls `work(team, photon, column)` for every photon and each of `columns`, with the vector lanes of one
/// thread of a team.
template <class Work>
static void for_each_photon_layer(const ExecSpace& exec, const char* label, std::int64_t photons, int columns,
                                  const Work& work) {
  const int photons_per_team = on_gpu ? ceil_div(48, columns) : 16;
  Kokkos::parallel_for(
      label,
      Teams(exec, static_cast<int>(ceil_div(photons, photons_per_team)), on_gpu ? 16 : 1, photon_lanes),
      KOKKOS_LAMBDA(const Team& team) {
        const std::int64_t first = std::int64_t{team.league_rank()} * photons_per_team;
        const int items =
            static_cast<int>(photons - first < photons_per_team ? photons - first : photons_per_team) *
            columns;
        for (int item = team.team_rank(); item < items; item += team.team_size())
          work(team, first + item / columns, item % columns);
      });
}

/// The model of the hits around each photon.
template <class Real>
struct Mixture {
  Batch<Real> batch;
  FacePoints<Real> photons;
  Vector<int> events;       ///< Of each photon.
  NeighborLists neighbors;  ///< The photons in its model, itself included.
  Real reach;

  /// The expected energy of a pack's pads.
  struct Terms {
    Pack<Real> own;
    Pack<Real> background;
    Pack<Real> all;
    Pack<Real> largest_before;  ///< Of the photons with lower numbers.
    Pack<Real> largest_after;
  };

  /// Calls `visit(HitPack, Terms)` for this lane's share of the hits that photon k reaches in `layer`.
  /// `deposit(j)` is that of photon j in the layer, and `background` is the energy of that within k's reach.
  template <class Deposit, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_hit(std::int64_t k, int layer, int lane, const Deposit& deposit,
                                                Real background, const Visit& visit) const {
    const Layer<Real> plane = batch.layers(layer);
    const Pack<Real> zero(Real{0});
    const Pack<Real> flat(background * plane.pad * plane.pad / (Real(Kokkos::numbers::pi) * reach * reach));
    const std::int64_t first = neighbors.starts(k);
    const std::int64_t end = neighbors.starts(k + 1);
    const auto model = [&](const HitPack<Real>& hits) {
      Terms terms{zero, flat, flat + Pack<Real>(Real(1e-28)), zero, zero};
      for (std::int64_t entry = first; entry < end; ++entry) {
        const std::int64_t j = neighbors.items(entry);
        if (deposit(j) == 0) continue;
        const Pack<Real> term =
            Pack<Real>(deposit(j)) * plane.profile(hits.x - Pack<Real>(photons.x(j) * plane.magnification),
                                                   hits.y - Pack<Real>(photons.y(j) * plane.magnification));
        terms.all = terms.all + term;
        if (j == k) terms.own = term;
        if (j < k) terms.largest_before = greater(terms.largest_before, term);
        if (j > k) terms.largest_after = greater(terms.largest_after, term);
      }
      visit(hits, terms);
    };
    batch.for_each_near(events(k), layer, photons.x(k), photons.y(k), reach, model, lane, int{photon_lanes});
  }
};

/// A photon's neighbours are those within `neighbor_reaches` times the reach.
template <class Real>
static Mixture<Real> make_mixture(const ExecSpace& exec, const Batch<Real>& batch,
                                  const FacePoints<Real>& photons, double reach, double neighbor_reaches) {
  const auto radius = static_cast<Real>(neighbor_reaches * reach);
  const FaceIndex<Real> index = index_points(exec, photons, radius);
  const NeighborLists neighbors = list_neighbors(
      exec, index, KOKKOS_LAMBDA(std::int64_t /*a*/) { return radius; },
      KOKKOS_LAMBDA(std::int64_t /*a*/, std::int64_t /*b*/) { return true; });
  return {batch, photons, index.events, neighbors, static_cast<Real>(reach)};
}

}  // namespace miniclust
