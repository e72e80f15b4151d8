// Chooses the peaks that are photons.

#include "core/calorimeter/face_index.hpp"
#include "core/calorimeter/peaks.hpp"
#include "core/calorimeter/photons.hpp"

namespace miniclust {
namespace {

/// A photon's tail counts against the peaks within this many times the reach of the energy sharing.
constexpr double tail_reach = 3;

/// The rule by which a peak stands out. Energies are in MeV.
template <class Real>
struct Thresholds {
  Real sharp_energy;
  Real sharp_tail;
  Real isolated_tail;
  Real isolation;

  /// What the photons around a peak add to the two heights that it may exceed.
  struct Tails {
    Real fine = 0;
    Real total = 0;
  };

  KOKKOS_FUNCTION void add(Tails& tails, const Peak<Real>& photon, Real squared_distance) const {
    const Real fall = 1 / Kokkos::max(squared_distance, Real(1e-12));
    tails.fine += sharp_tail * photon.fine_height * fall;
    tails.total +=
        squared_distance < isolation * isolation ? Real(1e30) : isolated_tail * photon.total_height * fall;
  }

  /// The height of a peak that stands out. For another, a value from -1 to 0 that says how near it comes.
  [[nodiscard]] KOKKOS_FUNCTION Real score(const Peak<Real>& peak, const Tails& tails) const {
    const Real ratio = Kokkos::max(peak.fine_height / (sharp_energy + tails.fine),
                                   peak.evidence / (peak.least_evidence + peak.tail_share * tails.total));
    return ratio > 1 ? peak.fine_height : ratio - 1;
  }
};

/// The places of `peaks`, which are in the order of the hits.
template <class Real>
FacePoints<Real> group_by_event(const ExecSpace& exec, const Batch<Real>& batch,
                                const Vector<Peak<Real>>& peaks) {
  const std::int64_t events = batch.event_range.count;
  const std::int64_t count = peaks.size();
  const FacePoints<Real> points = make_face_points<Real>(
      exec, make_vector<std::int64_t>(exec, "miniclust::calorimeter::offsets", events + 1), count);
  Kokkos::parallel_for(
      "miniclust::calorimeter::group_peaks", range(exec, count + 1), KOKKOS_LAMBDA(std::int64_t i) {
        const std::int64_t own = i < count ? batch.event_of(peaks(i).hit) : events;
        for (std::int64_t event = i > 0 ? batch.event_of(peaks(i - 1).hit) + 1 : 0; event <= own; ++event)
          points.offsets(event) = i;
        if (i == count) return;
        points.x(i) = peaks(i).x;
        points.y(i) = peaks(i).y;
      });
  return points;
}

enum class Verdict : std::uint8_t { open, photon, tail };

/// Scores each peak against the tails of the higher peaks that are photons. Instead of going from the highest
/// down, all peaks try at once, in rounds. A peak is settled as soon as the verdict is the same whether or
/// not the open peaks around it are photons. With `score_tails`, the peaks that fail get their final scores
/// too.
template <class Real>
Vector<Real> score_peaks(const ExecSpace& exec, const Vector<Peak<Real>>& peaks, const FaceIndex<Real>& index,
                         const Thresholds<Real>& thresholds, Real radius, bool score_tails) {
  const char* label = "miniclust::calorimeter::score_peaks";
  const Vector<Real> scores = make_filled<Real>(exec, label, peaks.size(), 0);
  Vector<Verdict> verdicts = make_filled(exec, label, peaks.size(), Verdict::open);
  Vector<Verdict> earlier = make_vector<Verdict>(exec, label, peaks.size());
  for (bool last = false;;) {
    std::swap(verdicts, earlier);
    std::int64_t open = 0;
    Kokkos::parallel_reduce(
        label, range(exec, peaks.size()),
        KOKKOS_LAMBDA(std::int64_t i, std::int64_t& still_open) {
          verdicts(i) = earlier(i);
          if (earlier(i) != (last ? Verdict::tail : Verdict::open)) return;
          const Peak<Real> peak = peaks(i);
          const auto judge = [&](Real within) {
            typename Thresholds<Real>::Tails certain;
            typename Thresholds<Real>::Tails possible;
            index.for_each_near(i, within, [&](std::int64_t other, Real squared_distance) {
              if (earlier(other) == Verdict::tail) return;
              const Real height = peaks(other).fine_height;
              if (height < peak.fine_height || (height == peak.fine_height && other >= i)) return;
              thresholds.add(possible, peaks(other), squared_distance);
              if (earlier(other) == Verdict::photon) thresholds.add(certain, peaks(other), squared_distance);
            });
            scores(i) = thresholds.score(peak, certain);
            return scores(i) <= 0                         ? Verdict::tail
                   : thresholds.score(peak, possible) > 0 ? Verdict::photon
                                                          : Verdict::open;
          };
          // Most peaks are faint, or lie within a shower, which a short search shows.
          Verdict verdict = last || thresholds.score(peak, {}) > 0 ? Verdict::photon : Verdict::tail;
          if (verdict == Verdict::photon && !last) verdict = judge(thresholds.isolation);
          if (verdict == Verdict::photon) verdict = judge(radius);
          verdicts(i) = verdict;
          still_open += verdict == Verdict::open ? 1 : 0;
        },
        open);
    if (open == 0 && (last || !score_tails)) return scores;
    last = open == 0;
  }
}

/// It orders peaks by falling score.
template <class Real>
struct RankedPeak {
  Real score;
  std::int64_t peak;

  KOKKOS_FUNCTION bool operator<(const RankedPeak& other) const {
    return score != other.score ? score > other.score : peak < other.peak;
  }
};

/// Each event's points by falling score: those above 0, or the first `known` if that is not 0.
template <class Real>
FacePoints<Real> take_best(const ExecSpace& exec, const FaceIndex<Real>& index, const Vector<Real>& scores,
                           int known) {
  const FacePoints<Real> points = index.points;
  const std::int64_t events = points.offsets.extent(0) - 1;
  const auto unsorted = tabulate<RankedPeak<Real>>(
      exec, "miniclust::calorimeter::rank_peaks", scores.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return RankedPeak<Real>{scores(i), i}; });
  const auto ranked = sort_within_events(exec, points.offsets, index.events, unsorted);
  const auto offsets = tabulate<std::int64_t>(
      exec, "miniclust::calorimeter::count_photons", events + 1, KOKKOS_LAMBDA(std::int64_t event) {
        const std::int64_t first = points.offsets(event);
        const std::int64_t all = event < events ? points.offsets(event + 1) - first : 0;
        if (known > 0) return Kokkos::min(all, std::int64_t{known});
        std::int64_t count = 0;
        for (std::int64_t left = all; left > 0; left /= 2)
          if (ranked(first + count + left / 2).score > 0) count += left - left / 2;
        return count;
      });
  const FacePoints<Real> best = make_face_points<Real>(exec, offsets, exclusive_sum(exec, offsets));
  Kokkos::parallel_for(
      "miniclust::calorimeter::take_peaks", range(exec, ranked.size()), KOKKOS_LAMBDA(std::int64_t i) {
        const int event = index.events(i);
        const std::int64_t k = offsets(event) + i - points.offsets(event);
        if (k >= offsets(event + 1)) return;
        best.x(k) = points.x(ranked(i).peak);
        best.y(k) = points.y(ranked(i).peak);
      });
  return best;
}

/// Without the peaks that would not stand out even alone.
template <class Real>
Vector<Peak<Real>> drop_faint(const ExecSpace& exec, const Vector<Peak<Real>>& peaks,
                              const Thresholds<Real>& thresholds) {
  const auto kept = select_indices<std::int64_t>(
      exec, "miniclust::calorimeter::drop_faint", peaks.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return thresholds.score(peaks(i), {}) > 0; });
  return gather(exec, "miniclust::calorimeter::peaks", peaks, kept);
}

}  // namespace

template <class Real>
Seeds<Real> find_peaks(const ExecSpace& exec, const Batch<Real>& batch, const Geometry& geometry,
                       const CalorimeterParams& params) {
  const auto real = [](double value) { return static_cast<Real>(value); };
  const PeakParams& rule = params.peaks;
  const Thresholds<Real> thresholds{real(rule.sharp_energy * geometry.mip), real(rule.sharp_tail),
                                    real(rule.isolated_tail), real(rule.isolation)};
  Seeds<Real> seeds;
  Vector<Peak<Real>> peaks = list_peaks(exec, batch, geometry, params, seeds.flops);
  if (!params.photons) peaks = drop_faint(exec, peaks, thresholds);
  const FacePoints<Real> points = group_by_event(exec, batch, peaks);
  const double radius = std::max(tail_reach * sharing_reach(params, geometry), rule.isolation);
  const FaceIndex<Real> index = index_points(exec, points, radius / tail_reach);
  const Vector<Real> scores =
      score_peaks(exec, peaks, index, thresholds, real(radius), params.photons.has_value());
  seeds.points = take_best(exec, index, scores, params.photons.value_or(0));
  return seeds;
}

MINICLUST_INSTANTIATE(find_peaks);

}  // namespace miniclust
