#include "core/calorimeter/mixture.hpp"
#include "core/calorimeter/photons.hpp"

namespace miniclust {
namespace {

/// Two photons that both reach a hit are within this many reaches of each other.
constexpr double rival_reaches = 2.01;

/// Writes a photon's number and share at the hits where its term is the largest. Two photons that reach a hit
/// are each other's neighbours and compute the same terms, so only one of them writes.
template <class Real>
struct HitAssignment {
  Mixture<Real> mixture;
  Matrix<Real> deposits;
  Matrix<Real> backgrounds;
  HitShares<Real> shares;

  KOKKOS_FUNCTION void operator()(const Team& team, std::int64_t k, int layer) const {
    if (deposits(k, layer) == 0) return;
    const auto number = static_cast<std::int32_t>(k - mixture.photons.offsets(mixture.events(k)));
    const auto assign = [&](const HitPack<Real>& hits, const typename Mixture<Real>::Terms& terms) {
      const std::uint32_t won =
          lane_bits(hits.inside * terms.own > greater(terms.largest_before, terms.background)) &
          lane_bits(terms.own >= terms.largest_after);
      Real fractions[pack_width<Real>];
      store_pack<Real>(terms.own / terms.all, fractions);
      for (int i = 0; i < pack_width<Real> && (won >> i) != 0; ++i) {
        if (((won >> i) & 1U) == 0) continue;
        shares.photon(hits.first + i) = number;
        shares.fraction(hits.first + i) = fractions[i];
      }
    };
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, int{photon_lanes}), [&](int lane) {
      mixture.for_each_hit(
          k, layer, lane, [&](std::int64_t j) { return deposits(j, layer); }, backgrounds(k, layer), assign);
    });
  }
};

template <class Real>
HitShares<Real> unassigned_hits(const ExecSpace& exec, std::size_t count) {
  return {make_filled<std::int32_t>(exec, "miniclust::calorimeter::hit_photons", count, -1),
          make_filled<Real>(exec, "miniclust::calorimeter::hit_fractions", count, 0)};
}

}  // namespace

template <class Real>
HitShares<Real> assign_hits(const ExecSpace& exec, const Batch<Real>& batch, const Photons<Real>& photons,
                            double reach) {
  const HitShares<Real> pads = unassigned_hits<Real>(exec, batch.events.hits);
  const Mixture<Real> mixture = make_mixture(
      exec, batch, FacePoints<Real>{photons.offsets, photons.x, photons.y}, reach, rival_reaches);
  for_each_photon_layer(
      exec, "miniclust::calorimeter::assign_hits", photons.x.size(), batch.events.layers,
      HitAssignment<Real>{mixture, photons.layer_deposits, photons.layer_backgrounds, pads});
  const Vector<std::int64_t> places = batch.events.input_places;
  if (places.size() == 0) return pads;
  const HitShares<Real> hits = unassigned_hits<Real>(exec, places.size());
  Kokkos::parallel_for(
      "miniclust::calorimeter::restore_hit_order", range(exec, places.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (places(i) < 0) return;
        hits.photon(i) = pads.photon(places(i));
        hits.fraction(i) = pads.fraction(places(i));
      });
  return hits;
}

MINICLUST_INSTANTIATE(assign_hits);

}  // namespace miniclust
