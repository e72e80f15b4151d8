#include "core/calorimeter/mixture.hpp"
#include "core/calorimeter/photons.hpp"
#include "core/portable/atomics.hpp"

namespace miniclust::detail {

/// What one step gathers from a photon's hits in a layer.
template <class Real>
struct ShareSums {
  Real deposit = 0;
  Real background = 0;
  Real weight = 0;  ///< Behind the shower's centre.
  Real shift_x = 0;
  Real shift_y = 0;
  int hits = 0;

  KOKKOS_FUNCTION ShareSums& operator+=(const ShareSums& other) {
    deposit += other.deposit;
    background += other.background;
    weight += other.weight;
    shift_x += other.shift_x;
    shift_y += other.shift_y;
    hits += other.hits;
    return *this;
  }
};

}  // namespace miniclust::detail

namespace Kokkos {
template <class Real>
struct reduction_identity<miniclust::detail::ShareSums<Real>> {
  KOKKOS_FUNCTION static miniclust::detail::ShareSums<Real> sum() { return {}; }
};
}  // namespace Kokkos

namespace miniclust {
namespace {

/// A shower's centre is a mean over its share of the hits, weighed by 1 / (r^2 + R^2)^2 with R this many
/// fine pads: the core fixes it, not the far hits, which fluctuate.
constexpr double centering_radius = 2.5;
/// A photon stays where it is if a step would move it by less than this share of that radius.
constexpr double settled_move = 1e-2;
/// A deposit of n MIPs fluctuates by at least sqrt(n). It has settled if a step changes it by less than this
/// share of that.
constexpr double settled_change = 0.1;
/// The background starts at this share of the photon's deposit.
constexpr double first_background = 0.1;

/// A photon's fit models the photons within this many reaches. Of those further away it sees only a faint and
/// nearly flat tail, which counts as background.
constexpr double fit_neighbor_reaches = 1.4;

/// A photon in one layer, after a step.
template <class Real>
struct LayerFit {
  Real deposit;
  Real background;
  float pairs;  ///< Of a hit and a photon, over all steps so far.
  int changed;  ///< Whether it, and so its neighbours, need another step.
};

/// One step for some of the layers. It reads only `before`, so all photons and layers can take it at once.
template <class Real>
struct SharingStep {
  Mixture<Real> mixture;
  Photons<Real> photons;
  Vector<const int> layers;
  Matrix<LayerFit<Real>> before;  ///< (photons, those layers)
  Matrix<LayerFit<Real>> after;
  Matrix<Real> track_weights;  ///< (photons, fine layers)
  Vector<int> last_change;     ///< (1) The last step after which another was needed.
  Real centering;              ///< Squared, in cm.
  Real mip;
  bool fine;
  int step;

  [[nodiscard]] KOKKOS_FUNCTION detail::ShareSums<Real> gather(std::int64_t k, int column, int lane) const {
    const Pack<Real> zero(Real{0});
    Pack<Real> deposit = zero;
    Pack<Real> background = zero;
    Pack<Real> weight = zero;
    Pack<Real> shift_x = zero;
    Pack<Real> shift_y = zero;
    int count = 0;
    mixture.for_each_hit(
        k, layers(column), lane, [&](std::int64_t j) { return before(j, column).deposit; },
        before(k, column).background,
        [&](const HitPack<Real>& hits, const typename Mixture<Real>::Terms& terms) {
          const Pack<Real> ratio = hits.energy / terms.all;
          deposit = Kokkos::fma(terms.own, ratio, deposit);
          background = Kokkos::fma(terms.background, ratio, background);
          count += Kokkos::popcount(lane_bits(hits.inside > zero));
          if (!fine) return;
          const Pack<Real> wide = hits.squared_distance + Pack<Real>(centering);
          const Pack<Real> pull = greater(terms.own * ratio, zero) / (wide * wide);
          weight = weight + pull;
          shift_x = Kokkos::fma(pull, hits.dx, shift_x);
          shift_y = Kokkos::fma(pull, hits.dy, shift_y);
        });
    if (!fine) return {sum_lanes<Real>(deposit), sum_lanes<Real>(background), 0, 0, 0, count};
    return {sum_lanes<Real>(deposit), sum_lanes<Real>(background), sum_lanes<Real>(weight),
            sum_lanes<Real>(shift_x), sum_lanes<Real>(shift_y),    count};
  }

  KOKKOS_FUNCTION void store(std::int64_t k, int column, const detail::ShareSums<Real>& sums) const {
    const LayerFit<Real> old = before(k, column);
    const Real deposit = Kokkos::max(sums.deposit, Real{0});
    const bool changed = sums.hits > 0 && Kokkos::abs(deposit - old.deposit) >
                                              Real(settled_change) * Kokkos::sqrt(mip * (deposit + mip));
    const std::int64_t neighbors = mixture.neighbors.starts(k + 1) - mixture.neighbors.starts(k);
    after(k, column) = {deposit, Kokkos::max(sums.background, Real{0}),
                        old.pairs + static_cast<float>(sums.hits * neighbors), changed ? 1 : 0};
    if (changed) raise_atomically(last_change(0), step);
    if (!fine) return;
    const Real magnification = mixture.batch.layers(layers(column)).magnification;
    track_weights(k, column) = sums.weight;
    photons.track_x(k, column) =
        photons.x(k) * magnification + (sums.weight > 0 ? sums.shift_x / sums.weight : 0);
    photons.track_y(k, column) =
        photons.y(k) * magnification + (sums.weight > 0 ? sums.shift_y / sums.weight : 0);
  }

  KOKKOS_FUNCTION void operator()(const Team& team, std::int64_t k, int column) const {
    int needed = 0;
    for (std::int64_t entry = mixture.neighbors.starts(k); entry < mixture.neighbors.starts(k + 1); ++entry)
      needed |= before(mixture.neighbors.items(entry), column).changed;
    if (needed == 0) {
      Kokkos::single(Kokkos::PerThread(team), [&] { after(k, column) = before(k, column); });
      return;
    }
    detail::ShareSums<Real> sums;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, int{photon_lanes}),
        [&](int lane, detail::ShareSums<Real>& sum) { sum += gather(k, column, lane); },
        Kokkos::Sum<detail::ShareSums<Real>>(sums));
    Kokkos::single(Kokkos::PerThread(team), [&] { store(k, column, sums); });
  }

  /// Fits the line from the vertex to a photon's track points.
  KOKKOS_FUNCTION void center_photon(std::int64_t k) const {
    // One MIP holds the photon where it is, in case the fine layers have only other showers' stray hits.
    Real weight = mip / (centering * centering);
    Real dx = 0;
    Real dy = 0;
    for (int column = 0; column < layers.extent_int(0); ++column) {
      const Real shrink = 1 / mixture.batch.layers(layers(column)).magnification;
      weight += track_weights(k, column);
      dx += track_weights(k, column) * (photons.track_x(k, column) * shrink - photons.x(k));
      dy += track_weights(k, column) * (photons.track_y(k, column) * shrink - photons.y(k));
    }
    dx /= weight;
    dy /= weight;
    if (dx * dx + dy * dy < Real(settled_move * settled_move) * centering) return;
    photons.x(k) += dx;
    photons.y(k) += dy;
    for (int column = 0; column < layers.extent_int(0); ++column) after(k, column).changed = 1;
    raise_atomically(last_change(0), step);
  }

  /// A coarse layer may not resolve the showers, so its deposits start from those of the fine layers.
  KOKKOS_FUNCTION void start(std::int64_t k) const {
    Real deposit = 10 * mip;
    if (!fine) deposit += photons.deposit(k);
    for (int column = 0; column < layers.extent_int(0); ++column)
      after(k, column) = {deposit, Real(first_background) * deposit, 0, 1};
  }

  /// Moves the fits into `photons`, and returns the pairs that they took.
  KOKKOS_FUNCTION double finish(std::int64_t k) const {
    Real deposit = fine ? 0 : photons.deposit(k);
    double pairs = 0;
    for (int column = 0; column < layers.extent_int(0); ++column) {
      const LayerFit<Real> fit = after(k, column);
      photons.layer_deposits(k, layers(column)) = fit.deposit;
      photons.layer_backgrounds(k, layers(column)) = fit.background;
      deposit += fit.deposit;
      pairs += fit.pairs;
      if (!fine) continue;
      photons.track_x(k, column) += mixture.batch.layers(layers(column)).shift_x;
      photons.track_y(k, column) += mixture.batch.layers(layers(column)).shift_y;
    }
    photons.deposit(k) = deposit;
    return pairs;
  }
};

/// Takes steps until all photons have settled in `work.layers`. A step leaves a settled photon as it is, so
/// none depends on the other events of its batch. Returns the pairs of a hit and a photon that it took.
template <class Real>
double fit_layers(const ExecSpace& exec, SharingStep<Real> work, int steps, bool center) {
  const std::int64_t count = work.photons.x.size();
  const int columns = work.layers.extent_int(0);
  if (count == 0 || columns == 0) return 0;
  work.before = make_matrix<LayerFit<Real>>(exec, "miniclust::calorimeter::fits", count, columns);
  work.after = make_matrix<LayerFit<Real>>(exec, "miniclust::calorimeter::fits", count, columns);
  fill(exec, work.last_change, 0);
  Kokkos::parallel_for(
      "miniclust::calorimeter::start_sharing", range(exec, count),
      KOKKOS_LAMBDA(std::int64_t k) { work.start(k); });
  for (work.step = 1; work.step <= steps; ++work.step) {
    std::swap(work.before, work.after);
    for_each_photon_layer(exec, "miniclust::calorimeter::share_energy", count, columns, work);
    if (center)
      Kokkos::parallel_for(
          "miniclust::calorimeter::center_photons", range(exec, count),
          KOKKOS_LAMBDA(std::int64_t k) { work.center_photon(k); });
    if (to_host(exec, work.last_change)[0] < work.step) break;
  }
  double pairs = 0;
  Kokkos::parallel_reduce(
      "miniclust::calorimeter::finish_sharing", range(exec, count),
      KOKKOS_LAMBDA(std::int64_t k, double& sum) { sum += work.finish(k); }, pairs);
  return pairs;
}

}  // namespace

template <class Real>
Photons<Real> share_energy(const ExecSpace& exec, const Batch<Real>& batch, const FacePoints<Real>& seeds,
                           const Geometry& geometry, const CalorimeterParams& params, bool center,
                           double& flops) {
  const std::size_t fine = geometry.fine_layers.size();
  const Photons<Real> photons = make_photons(exec, seeds, geometry.layers(), fine);
  const double centering = centering_radius * geometry.fine_pad();
  SharingStep<Real> work{
      make_mixture(exec, batch, seeds, sharing_reach(params, geometry), fit_neighbor_reaches),
      photons,
      batch.fine_layers,
      {},
      {},
      make_matrix<Real>(exec, "miniclust::calorimeter::track_weights", seeds.x.size(), fine),
      make_vector<int>(exec, "miniclust::calorimeter::last_change", 1),
      static_cast<Real>(centering * centering),
      static_cast<Real>(geometry.mip),
      true,
      0};
  double pairs = fit_layers(exec, work, params.sharing_steps, center);
  work.layers = batch.coarse_layers;
  work.fine = false;
  pairs += fit_layers(exec, work, params.sharing_steps, false);
  flops += pairs * (ShowerProfile<Real>::flops + 8);
  return photons;
}

MINICLUST_INSTANTIATE(share_energy);

}  // namespace miniclust
