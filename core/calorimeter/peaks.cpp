#include "core/calorimeter/peaks.hpp"

#include "core/portable/power.hpp"

namespace miniclust {
namespace {

// In sigmas of a Gaussian: how far it is followed, and how far a peak must be the highest.
constexpr double gaussian_reach = 3.6;
constexpr double peak_radius = 2.5;
/// Pads touch, if only at a corner, within this many times their size.
constexpr double touching_pads = 1.5;
/// The Gaussian's sigma in a coarse layer, in pads.
constexpr double coarse_smoothing = 0.35;
/// A candidate in the last layer lacks the fine layers' evidence, so its energy counts for this share.
constexpr double late_discount = 0.5;
/// The least that the highest layer of an isolated peak must have, as a share of `isolated_energy`.
constexpr double least_maximum = 0.7;
/// A bright place may lie beside its photon, so it rules out the faint peaks only within this share of the
/// isolation.
constexpr double shadow_share = 0.9;

// A faint peak in a fine layer is a young shower or a stray electron of another shower. The first leaves more
// pads, in several separate clusters, and the second lies in that shower's halo. So the peak's height counts
//   lone_pad_weight * clusters^cluster_exponent * pads^(1/4) / (1 + halo / halo_mips)^2
// times. Pads and clusters are counted under a wide Gaussian, and the halo is the energy under that one, less
// the energy under an inner one. The constants are a logistic fit to simulated showers in tungsten.
constexpr double wide_smoothing = 7;  ///< In sigmas of the smoothing.
constexpr double inner_smoothing = 4;
constexpr double lone_pad_weight = 0.63;
constexpr double cluster_exponent = 0.7;
constexpr double halo_mips = 20;
/// A layer whose height is below this many MIPs decides nothing, and counts as a lone pad.
constexpr double least_weighed_mips = 3;
/// The halo has measured the tails in the fine layers, so only this share of them counts against those again.
constexpr double fine_tail_share = 0.3;

template <class Real>
struct PeakFinder {
  Batch<Real> batch;
  Real sigma;
  Real cut;  ///< Above 0.
  Real mip;
  Real sharp_energy;
  Real isolated_energy;
  Real isolation;
  int min_cells;
  // These have a value for each hit of the batch, and room for a pack at the last.
  Vector<Real> heights;      ///< Of the smoothed energy in the fine layers; 0 at a hit that cannot be a peak.
  Vector<Real> euler_terms;  ///< Over a cluster of touching pads without holes, they add up to 1.

  /// A hit of the batch, seen from the vertex.
  struct Hit {
    std::int64_t event;
    int layer;
    Real x;
    Real y;
  };

  [[nodiscard]] KOKKOS_FUNCTION Hit locate(std::int64_t i) const {
    const std::int64_t hit = batch.hit_range.first + i;
    const int layer = batch.events.hit_layers(hit) - 1;
    const Real shrink = 1 / batch.layers(layer).magnification;
    return {batch.event_of(hit), layer, batch.events.x(hit) * shrink, batch.events.y(hit) * shrink};
  }

  [[nodiscard]] KOKKOS_FUNCTION Pack<Real> load(const Vector<Real>& values, const HitPack<Real>& hits) const {
    return load_pack(values.data() + (hits.first - batch.hit_range.first));
  }

  /// Of height 1, at the hits above the cut, and 0 at the others.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Pack<Real> gaussian(const HitPack<Real>& hits, Real width) const {
    const Pack<Real> rate(Real(-0.5 * Kokkos::numbers::log2e) / (width * width));
    return choose(hits.energy >= Pack<Real>(cut),
                  exp2_pack<Real>(greater(rate * hits.squared_distance, Pack<Real>(Real{-30}))),
                  Pack<Real>(Real{0}));
  }

  KOKKOS_FORCEINLINE_FUNCTION Real smooth_energy(const Hit& at, int layer, Real width, int& pairs) const {
    Pack<Real> sum(Real{0});
    batch.for_each_near(at.event, layer, at.x, at.y, Real(gaussian_reach) * width,
                        [&](const HitPack<Real>& hits) {
                          sum = Kokkos::fma(hits.energy, gaussian(hits, width), sum);
                          pairs += pack_width<Real>;
                        });
    return sum_lanes<Real>(sum);
  }

  /// Sets a hit's Euler term, and tells whether it is a local maximum among the pads that touch it. Only such
  /// a hit can be a peak. A photon that converts behind the fine layers is strongest at the back, so the
  /// strong pads of the last layer count too.
  [[nodiscard]] KOKKOS_FUNCTION bool is_local_maximum(std::int64_t i) const {
    heights(i) = 0;
    euler_terms(i) = 0;
    if (i >= batch.hit_range.count) return false;
    const Real energy = batch.events.energy(batch.hit_range.first + i);
    const int layer = batch.events.hit_layers(batch.hit_range.first + i) - 1;
    const bool late = layer + 1 == batch.events.layers && energy >= isolated_energy;
    if (energy < cut || !(late || batch.layers(layer).fine)) return false;
    const Hit at = locate(i);
    const Real pad = batch.layers(layer).pad;
    const Pack<Real> low(-pad / 2);
    const Pack<Real> high(pad / 2);
    std::uint32_t stronger = 0;
    std::uint32_t west = 0;
    std::uint32_t south = 0;
    std::uint32_t southeast = 0;
    batch.for_each_near(at.event, layer, at.x, at.y, Real(touching_pads) * pad,
                        [&](const HitPack<Real>& hits) {
                          stronger |= lane_bits(hits.energy > Pack<Real>(energy));
                          const std::uint32_t fired = lane_bits(hits.energy >= Pack<Real>(cut));
                          const std::uint32_t below = fired & lane_bits(hits.dy < low);
                          west |= fired & lane_bits(hits.dx < low) & lane_bits(hits.dy < high);
                          south |= below & lane_bits(Kokkos::abs(hits.dx) < high);
                          southeast |= below & lane_bits(hits.dx > high);
                        });
    // 1, less the number of separate groups among the touching pads that come before it in readout order.
    if (south == 0) euler_terms(i) = static_cast<Real>(1 - (west != 0 ? 1 : 0) - (southeast != 0 ? 1 : 0));
    return stronger == 0;
  }

  /// Sets the height at a local maximum of a fine layer, and returns the number of hits that it was compared
  /// with.
  KOKKOS_FUNCTION int measure_height(std::int64_t i) const {
    const Hit at = locate(i);
    if (!batch.layers(at.layer).fine) return 0;
    Real height = 0;
    int pairs = 0;
    for (int fine = 0; fine < batch.fine_layers.extent_int(0); ++fine)
      height += smooth_energy(at, batch.fine_layers(fine), sigma, pairs);
    heights(i) = height;
    return pairs;
  }

  /// Whether no local maximum nearby is higher, or as high and earlier, and enough cells are near.
  [[nodiscard]] KOKKOS_FUNCTION bool is_peak(std::int64_t i) const {
    if (heights(i) == 0) return true;  // In the last layer.
    const Hit at = locate(i);
    const Pack<Real> own(heights(i));
    bool beaten = false;
    int cells = 0;
    const auto compare = [&](const HitPack<Real>& hits) {
      const std::uint32_t near = lane_bits(hits.energy >= Pack<Real>(cut));
      const auto before = static_cast<int>(batch.hit_range.first + i - hits.first);
      const std::uint32_t earlier = (1U << Kokkos::clamp(before, 0, 31)) - 1;
      const Pack<Real> other = load(heights, hits);
      beaten = beaten || (near & (lane_bits(other > own) | (lane_bits(other == own) & earlier))) != 0;
      cells += Kokkos::popcount(near);
    };
    // Its own layer is the likeliest to settle the matter.
    batch.for_each_near(at.event, at.layer, at.x, at.y, Real(peak_radius) * sigma, compare);
    for (int fine = 0; fine < batch.fine_layers.extent_int(0) && !beaten; ++fine)
      if (batch.fine_layers(fine) != at.layer)
        batch.for_each_near(at.event, batch.fine_layers(fine), at.x, at.y, Real(peak_radius) * sigma,
                            compare);
    return !beaten && cells >= min_cells;
  }

  /// Whether a local maximum cannot be sharp, as it is too low, nor isolated, as a bright one is near.
  /// Most are such, and this spares them the search of every layer.
  [[nodiscard]] KOKKOS_FUNCTION bool is_shadowed(std::int64_t i) const {
    if (heights(i) > sharp_energy) return false;
    const Hit at = locate(i);
    std::uint32_t bright = 0;
    for (int fine = batch.fine_layers.extent_int(0) - 1; fine >= 0 && bright == 0; --fine)
      batch.for_each_near(at.event, batch.fine_layers(fine), at.x, at.y, Real(shadow_share) * isolation,
                          [&](const HitPack<Real>& hits) {
                            bright |= lane_bits(hits.inside * load(heights, hits) > Pack<Real>(sharp_energy));
                          });
    return bright != 0;
  }

  /// How many times the `height` of a faint peak in a fine layer counts.
  [[nodiscard]] KOKKOS_FUNCTION Real shower_weight(const Hit& at, int layer, Real height) const {
    if (height < Real(least_weighed_mips) * mip) return Real(lone_pad_weight);
    Pack<Real> pads(Real{0});
    Pack<Real> clusters(Real{0});
    Pack<Real> halo(Real{0});
    batch.for_each_near(at.event, layer, at.x, at.y, Real(gaussian_reach * wide_smoothing) * sigma,
                        [&](const HitPack<Real>& hits) {
                          const Pack<Real> wide = gaussian(hits, Real(wide_smoothing) * sigma);
                          const Pack<Real> inner = gaussian(hits, Real(inner_smoothing) * sigma);
                          pads = pads + wide;
                          clusters = Kokkos::fma(wide, load(euler_terms, hits), clusters);
                          halo = Kokkos::fma(wide - inner, hits.energy, halo);
                        });
    const Real crowding = 1 + sum_lanes<Real>(halo) / (Real(halo_mips) * mip);
    return Real(lone_pad_weight) *
           Kokkos::pow(Kokkos::max(sum_lanes<Real>(clusters), Real{1}), Real(cluster_exponent)) *
           Kokkos::sqrt(Kokkos::sqrt(sum_lanes<Real>(pads))) / (crowding * crowding);
  }

  [[nodiscard]] KOKKOS_FUNCTION Peak<Real> describe(std::int64_t i) const {
    const Hit at = locate(i);
    const int slab = batch.events.hit_slabs(batch.hit_range.first + i);
    const bool late = heights(i) == 0;
    Real coarse = 0;
    Real evidence = 0;
    Real best_layer = 0;
    int layers_hit = 0;
    int pairs = 0;
    for (int layer = 0; layer < batch.events.layers; ++layer) {
      layers_hit += batch.start(slab, layer + 1) > batch.start(slab, layer) ? 1 : 0;
      const Layer<Real>& plane = batch.layers(layer);
      if (late && plane.fine) continue;
      Real height = smooth_energy(at, layer, plane.fine ? sigma : Real(coarse_smoothing) * plane.pad, pairs);
      if (!plane.fine) coarse += height;
      if (plane.fine && heights(i) <= sharp_energy) height *= shower_weight(at, layer, height);
      evidence += height;
      best_layer = Kokkos::max(best_layer, height);
    }
    const Real tail_share =
        evidence > 0 ? (coarse + Real(fine_tail_share) * (evidence - coarse)) / evidence : 1;
    // A shower has a maximum. The tracks of a few muons add up to as much, but leave the same in every layer.
    if (best_layer < Real(least_maximum) * isolated_energy) evidence = best_layer;
    const Real share = late ? Real(late_discount) : 1;
    // A late shower ranks behind every peak of the fine layers.
    return {batch.hit_range.first + i,
            at.x,
            at.y,
            late ? Real(1e-9) * coarse : heights(i),
            heights(i) + share * coarse,
            share * evidence,
            tail_share,
            isolated_energy * Kokkos::sqrt(static_cast<Real>(layers_hit))};
  }
};

Vector<std::int64_t> select_marked(const ExecSpace& exec, const Vector<std::uint8_t>& marks) {
  return select_indices<std::int64_t>(
      exec, "miniclust::calorimeter::select_marked", marks.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return marks(i) != 0; });
}

/// As select_indices, but `keep` is called only once for each i.
template <class Keep>
Vector<std::int64_t> select_once(const ExecSpace& exec, const char* label, std::int64_t count,
                                 const Keep& keep) {
  return select_marked(exec, tabulate<std::uint8_t>(exec, label, count, keep));
}

}  // namespace

template <class Real>
Vector<Peak<Real>> list_peaks(const ExecSpace& exec, const Batch<Real>& batch, const Geometry& geometry,
                              const CalorimeterParams& params, double& flops) {
  const std::int64_t padded = batch.hit_range.count + Events<Real>::padding;
  const PeakFinder<Real> finder{batch,
                                static_cast<Real>(params.peaks.smoothing * geometry.fine_pad()),
                                least_finder_energy<Real>(geometry, params),
                                static_cast<Real>(geometry.mip),
                                static_cast<Real>(params.peaks.sharp_energy * geometry.mip),
                                static_cast<Real>(params.peaks.isolated_energy * geometry.mip),
                                static_cast<Real>(params.peaks.isolation),
                                params.min_cells,
                                make_vector<Real>(exec, "miniclust::calorimeter::heights", padded),
                                make_vector<Real>(exec, "miniclust::calorimeter::euler_terms", padded)};
  const auto maxima = select_once(
      exec, "miniclust::calorimeter::local_maxima", padded,
      KOKKOS_LAMBDA(std::int64_t i) { return finder.is_local_maximum(i); });
  std::int64_t pairs = 0;
  Kokkos::parallel_reduce(
      "miniclust::calorimeter::smooth_hits", range(exec, maxima.size()),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t& sum) { sum += finder.measure_height(maxima(i)); }, pairs);
  // A distance, an exponential and a sum for each pair of hits under the Gaussian.
  flops += 9 * static_cast<double>(pairs);
  // With a known count, a peak that does not stand out may still be needed.
  const bool keep_all = params.photons.has_value();
  const auto tops = select_once(
      exec, "miniclust::calorimeter::select_peaks", maxima.size(), KOKKOS_LAMBDA(std::int64_t i) {
        return (keep_all || !finder.is_shadowed(maxima(i))) && finder.is_peak(maxima(i));
      });
  return tabulate<Peak<Real>>(
      exec, "miniclust::calorimeter::describe_peaks", tops.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return finder.describe(maxima(tops(i))); });
}

MINICLUST_INSTANTIATE(list_peaks);

}  // namespace miniclust
