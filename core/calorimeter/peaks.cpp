#include "core/calorimeter/batch.hpp"
#include "core/portable/power.hpp"

namespace miniclust {
namespace {

// In sigmas of the smoothing: how far the Gaussian is followed, and how far a peak must be the highest.
constexpr double gaussian_reach = 3.6;
constexpr double peak_radius = 2.5;
/// The Gaussian's sigma in a coarse layer, in pads.
constexpr double coarse_smoothing = 0.35;
/// A candidate in the last layer lacks the fine layers' evidence, so its energy counts for this share.
constexpr double late_discount = 0.5;

enum PeakArray : std::uint8_t {
  height_array = first_free_array,
  peak_x_array,
  peak_y_array,
  fine_height_array,
  total_height_array
};

template <class Real>
struct PeakFinder {
  Batch<Real> batch;
  Real sigma;
  Real cut;
  Real sharp_energy;
  Real sharp_tail;
  Real isolated_energy;
  Real isolated_tail;
  Real isolation;
  int min_cells;
  int known_photons;  ///< Or 0.

  /// One event's work arrays. All but `height` have a place for each peak, in the order of the hits.
  struct Peaks {
    Real* height;  ///< Of the smoothed energy in the fine layers, at each hit.
    Real* x;
    Real* y;
    Real* fine_height;   ///< The height at the peak; 0 once it is taken.
    Real* total_height;  ///< The same over all layers.
    int count;
  };

  /// Calls `visit(hit, squared distance, energy)` for packs that cover a layer's hits within `reach` of
  /// the line from the vertex through (x, y). The energy is 0 below the cut and past the layer's end.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_near(std::int64_t event, int layer, Real x, Real y, Real reach,
                                                 const Visit& visit) const {
    const LayerHits<Real> hits = batch.hits(event, layer);
    const Real scale = batch.layers(layer).magnification;
    for (int i = hits.lower_bound(y * scale - reach); i < hits.count && hits.y[i] <= y * scale + reach;
         i += pack_width<Real>) {
      const Pack<Real> dx = load_pack(hits.x + i) - Pack<Real>(x * scale);
      const Pack<Real> dy = load_pack(hits.y + i) - Pack<Real>(y * scale);
      const Pack<Real> distance = Kokkos::fma(dx, dx, dy * dy);
      const Pack<Real> energy = first_lanes<Real>(load_pack(hits.energy + i), hits.count - i);
      visit(hits.first + i, distance,
            choose(energy >= Pack<Real>(cut) && distance <= Pack<Real>(reach * reach), energy,
                   Pack<Real>(Real{0})));
    }
  }

  /// A layer's energy under a Gaussian of height 1.
  KOKKOS_FUNCTION Real smoothed(std::int64_t event, int layer, Real x, Real y, Real width,
                                double& pairs) const {
    const Pack<Real> rate(Real(-0.5 * Kokkos::numbers::log2e) / (width * width));
    Pack<Real> sum(Real{0});
    int packs = 0;
    for_each_near(event, layer, x, y, Real(gaussian_reach) * width,
                  [&](int /*hit*/, const Pack<Real>& distance, const Pack<Real>& energy) {
                    sum = Kokkos::fma(energy,
                                      exp2_pack<Real>(greater(rate * distance, Pack<Real>(Real{-30}))), sum);
                    ++packs;
                  });
    pairs += packs * pack_width<Real>;
    return sum_lanes<Real>(sum);
  }

  /// Calls `work(hit, x, y)` for this thread's share of the fine hits, with their place on the front face,
  /// and `skip(hit)` for those below the cut.
  template <class Work, class Skip>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_fine_hit(const TeamThreads& threads, std::int64_t event,
                                                     const Work& work, const Skip& skip) const {
    for (int fine = 0; fine < batch.fine_layers.extent_int(0); ++fine) {
      const int layer = batch.fine_layers(fine);
      const LayerHits<Real> hits = batch.hits(event, layer);
      const Real shrink = 1 / batch.layers(layer).magnification;
      for (int i = threads.rank(); i < hits.count; i += threads.size()) {
        if (hits.energy[i] >= cut && hits.energy[i] > 0)
          work(hits.first + i, hits.x[i] * shrink, hits.y[i] * shrink);
        else
          skip(hits.first + i);
      }
    }
  }

  /// Whether no fine hit nearby is higher, or as high and earlier, and enough cells are near.
  KOKKOS_FUNCTION bool is_peak(std::int64_t event, const Real* height, int own, Real x, Real y) const {
    const Pack<Real> mine(height[own]);
    const Pack<Real> zero(Real{0});
    bool beaten = false;
    int cells = 0;
    for (int fine = 0; fine < batch.fine_layers.extent_int(0) && !beaten; ++fine) {
      for_each_near(event, batch.fine_layers(fine), x, y, Real(peak_radius) * sigma,
                    [&](int hit, const Pack<Real>& /*distance*/, const Pack<Real>& energy) {
                      const std::uint32_t near = lane_bits(energy > zero);
                      const std::uint32_t earlier = (1U << Kokkos::clamp(own - hit, 0, 31)) - 1;
                      const Pack<Real> other = load_pack(height + hit);
                      beaten = beaten ||
                               (near & (lane_bits(other > mine) | (lane_bits(other == mine) & earlier))) != 0;
                      cells += Kokkos::popcount(near);
                    });
    }
    return !beaten && cells >= min_cells;
  }

  KOKKOS_FUNCTION Peaks list_peaks(const TeamThreads& threads, std::int64_t event, double& pairs) const {
    Peaks peaks{batch.work_array(event, height_array),       batch.work_array(event, peak_x_array),
                batch.work_array(event, peak_y_array),       batch.work_array(event, fine_height_array),
                batch.work_array(event, total_height_array), 0};
    for_each_fine_hit(
        threads, event,
        [&](int hit, Real x, Real y) {
          Real sum = 0;
          for (int fine = 0; fine < batch.fine_layers.extent_int(0); ++fine)
            sum += smoothed(event, batch.fine_layers(fine), x, y, sigma, pairs);
          peaks.height[hit] = sum;
        },
        [&](int hit) { peaks.height[hit] = 0; });
    threads.sync();
    Real* marks = batch.work_array(event, seed_x_array);
    for_each_fine_hit(
        threads, event,
        [&](int hit, Real x, Real y) { marks[hit] = is_peak(event, peaks.height, hit, x, y) ? 1 : 0; },
        [&](int hit) { marks[hit] = 0; });
    threads.sync();
    for (int fine = 0; fine < batch.fine_layers.extent_int(0); ++fine) {
      const LayerHits<Real> hits = batch.hits(event, batch.fine_layers(fine));
      const Real shrink = 1 / batch.layers(batch.fine_layers(fine)).magnification;
      peaks.count = threads.compact(
          hits.count, peaks.count, [&](int i) { return marks[hits.first + i] > 0; },
          [&](int i, int place) {
            peaks.x[place] = hits.x[i] * shrink;
            peaks.y[place] = hits.y[i] * shrink;
            peaks.fine_height[place] = peaks.height[hits.first + i];
          });
    }
    const int fine_peaks = peaks.count;
    add_late_showers(threads, event, peaks);
    for (int peak = threads.rank(); peak < peaks.count; peak += threads.size()) {
      Real coarse = 0;
      for (int layer = 0; layer < batch.events.layers; ++layer)
        if (!batch.layers(layer).fine && batch.hits(event, layer).count > 0)
          coarse += smoothed(event, layer, peaks.x[peak], peaks.y[peak],
                             Real(coarse_smoothing) * batch.layers(layer).pad, pairs);
      // A late shower ranks behind every fine peak.
      if (peak >= fine_peaks) peaks.fine_height[peak] = Real(1e-9) * coarse;
      peaks.total_height[peak] =
          peak < fine_peaks ? peaks.fine_height[peak] + coarse : Real(late_discount) * coarse;
    }
    return peaks;
  }

  /// A photon that converts behind the fine layers is strongest at the back, so the strong pads of the last
  /// layer are candidates too.
  KOKKOS_FUNCTION void add_late_showers(const TeamThreads& threads, std::int64_t event, Peaks& peaks) const {
    const Layer<Real>& last = batch.layers(batch.events.layers - 1);
    if (last.fine) return;
    const LayerHits<Real> hits = batch.hits(event, batch.events.layers - 1);
    peaks.count = threads.compact(
        hits.count, peaks.count, [&](int i) { return hits.energy[i] >= Kokkos::max(cut, isolated_energy); },
        [&](int i, int place) {
          peaks.x[place] = hits.x[i] / last.magnification;
          peaks.y[place] = hits.y[i] / last.magnification;
        });
  }

  /// Takes, again and again, the highest peak that stands out from the tails of those taken. If the count
  /// is known and none stands out, it takes the one that comes nearest.
  KOKKOS_FUNCTION int choose_photons(const TeamThreads& threads, std::int64_t event,
                                     const Peaks& peaks) const {
    int layers_hit = 0;
    for (int layer = 0; layer < batch.events.layers; ++layer)
      layers_hit += batch.hits(event, layer).count > 0 ? 1 : 0;
    const Real isolated_floor = isolated_energy * Kokkos::sqrt(static_cast<Real>(layers_hit));
    // The photons' positions are written last; until then their arrays hold each peak's thresholds.
    Real* sharp_threshold = batch.work_array(event, seed_x_array);
    Real* total_threshold = batch.work_array(event, seed_y_array);
    Real* taken = peaks.height;
    for (int peak = threads.rank(); peak < peaks.count; peak += threads.size()) {
      sharp_threshold[peak] = sharp_energy;
      total_threshold[peak] = isolated_floor;
    }
    int photons = 0;
    for (; known_photons == 0 || photons < known_photons; ++photons) {
      Best<Real> best;
      for (int peak = threads.rank(); peak < peaks.count; peak += threads.size()) {
        if (peaks.fine_height[peak] == 0) continue;
        const Real ratio = Kokkos::max(peaks.fine_height[peak] / sharp_threshold[peak],
                                       peaks.total_height[peak] / total_threshold[peak]);
        if (ratio > 1 || known_photons > 0) best.offer(ratio > 1 ? peaks.fine_height[peak] : ratio - 1, peak);
      }
      const int next = best.over(threads).item;
      if (next < 0) break;
      const Real height = peaks.fine_height[next];
      threads.sync();
      for (int peak = threads.rank(); peak < peaks.count; peak += threads.size()) {
        const Real dx = peaks.x[peak] - peaks.x[next];
        const Real dy = peaks.y[peak] - peaks.y[next];
        const Real distance = dx * dx + dy * dy;
        if (peak == next) {
          peaks.fine_height[peak] = 0;
          taken[photons] = static_cast<Real>(peak);
          continue;
        }
        sharp_threshold[peak] += sharp_tail * height / distance;
        total_threshold[peak] += distance < isolation * isolation
                                     ? Real(1e30)
                                     : isolated_tail * peaks.total_height[next] / distance;
      }
    }
    threads.sync();
    for (int photon = threads.rank(); photon < photons; photon += threads.size()) {
      const int peak = static_cast<int>(taken[photon]);
      batch.work_array(event, seed_x_array)[photon] = peaks.x[peak];
      batch.work_array(event, seed_y_array)[photon] = peaks.y[peak];
    }
    return photons;
  }

  KOKKOS_FUNCTION void operator()(const Team& team, double& pairs) const {
    const TeamThreads threads{team};
    const std::int64_t event = team.league_rank();
    const Peaks peaks = list_peaks(threads, event, pairs);
    threads.sync();
    const int photons = choose_photons(threads, event, peaks);
    if (threads.rank() == 0) batch.seed_counts(event) = photons;
  }
};

}  // namespace

template <class Real>
FinderSummary find_peaks(const ExecSpace& exec, const Batch<Real>& batch, const Geometry& geometry,
                         const CalorimeterParams& params) {
  const auto real = [](double value) { return static_cast<Real>(value); };
  const PeakParams& peaks = params.peaks;
  double pairs = 0;
  Kokkos::parallel_reduce(
      "miniclust::calorimeter::find_peaks", team_per_event(exec, batch.events.count),
      PeakFinder<Real>{batch, real(peaks.smoothing * geometry.fine_pad()),
                       real(params.mip_cut * geometry.mip), real(peaks.sharp_energy * geometry.mip),
                       real(peaks.sharp_tail), real(peaks.isolated_energy * geometry.mip),
                       real(peaks.isolated_tail), real(peaks.isolation), params.min_cells,
                       params.photons.value_or(0)},
      pairs);
  // A distance, an exponential and a sum for each pair of hits under the Gaussian.
  return {9 * pairs, 0};
}

MINICLUST_INSTANTIATE(find_peaks);

}  // namespace miniclust
