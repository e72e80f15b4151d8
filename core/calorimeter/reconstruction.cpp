#include "core/calorimeter/reconstruction.hpp"

#include <algorithm>

#include "core/calorimeter/hits.hpp"
#include "core/calorimeter/photons.hpp"
#include "core/calorimeter/progress.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

/// Where each event's hits start, and where the last one's end.
template <class Real>
std::vector<std::int64_t> event_starts(const ExecSpace& exec, const Batch<Real>& all) {
  return to_host(exec, tabulate<std::int64_t>(
                           exec, "miniclust::calorimeter::event_starts", all.events.count + 1,
                           KOKKOS_LAMBDA(std::int64_t event) { return all.start(all.first_slab(event)); }));
}

/// Those of a position and an energy for each of `hits`.
template <class Real>
double hit_bytes(RowRange hits) {
  return 3.0 * sizeof(Real) * static_cast<double>(hits.count);
}

/// The leading events of `run` that have no more than `hits` together, but at least one.
RowRange next_batch(const std::vector<std::int64_t>& starts, RowRange run, std::int64_t hits) {
  const auto first = starts.begin() + run.first;
  const auto end = std::partition_point(first, first + run.count + 1,
                                        [&](std::int64_t start) { return start - *first <= hits; });
  return {run.first, std::min(run.count, std::max<GlobalId>(1, end - first - 1))};
}

/// Finds the photons of the unfinished events and shares their energy, a batch at a time.
template <class Real>
Photons<Real> find_photons(const Context& context, Batch<Real> batch, const Geometry& geometry,
                           const CalorimeterParams& params) {
  const ExecSpace& exec = context.exec;
  EventProgress<Real> progress(context, batch.events.count, geometry.layers(), geometry.fine_layers.size());
  const std::vector<std::int64_t> starts = event_starts(exec, batch);
  const bool by_peaks = params.finder == Finder::peaks;
  for (;;) {
    const RowRange chosen =
        next_batch(starts, progress.unfinished(), params.batch_hits.value_or(default_batch_hits(on_gpu)));
    batch.event_range = chosen;
    batch.hit_range = {starts[chosen.first], starts[chosen.first + chosen.count] - starts[chosen.first]};
    Seeds<Real> seeds;
    {
      Stage stage(context, "find");
      seeds =
          by_peaks ? find_peaks(exec, batch, geometry, params) : find_tracks(exec, batch, geometry, params);
      stage.record.flops = seeds.flops;
      stage.record.bytes = hit_bytes<Real>(batch.hit_range);
      stage.record.counts["events"] = static_cast<double>(chosen.count);
    }
    {
      Stage stage(context, "share");
      const Photons<Real> photons =
          share_energy(exec, batch, seeds.points, geometry, params, by_peaks, stage.record.flops);
      stage.record.bytes = hit_bytes<Real>(batch.hit_range) +
                           2.0 * static_cast<double>(photons.layer_deposits.size() * sizeof(Real));
      progress.add(chosen.first, photons, seeds.saturated_events);
    }
    if (!context.comm.any(progress.unfinished().count > 0)) break;
    if (context.observer->checkpoint_due()) context.observer->save_checkpoint(progress.save());
  }
  if (const std::int64_t saturated = progress.saturated_events(); saturated > 0)
    context.observer->warn(concat("in ", saturated,
                                  " events a layer has as many clusters as calorimeter.fuzzy.max_clusters ",
                                  "allows, so photons may be missing; raise it, or use finder: peaks"));
  return progress.joined();
}

}  // namespace

template <class Real>
Reconstruction<Real> reconstruct(const Context& context, const Events<Real>& events, const Geometry& geometry,
                                 const CalorimeterParams& params,
                                 const std::optional<Calibration>& calibration) {
  validate(geometry);
  validate(params);
  const std::vector<LateralShape> shapes =
      calibration ? calibration->shapes : default_shapes(geometry.layers());
  if (events.layers != geometry.layers() || std::ssize(shapes) != geometry.layers())
    throw InputError("the events, the geometry and the calibration differ in their number of layers");

  const Batch<Real> all = make_batch(context.exec, events, geometry, shapes);
  Reconstruction<Real> result{find_photons(context, all, geometry, params), {}, {}};
  {
    Stage stage(context, "assign");
    result.hits = assign_hits(context.exec, all, result.photons, sharing_reach(params, geometry));
    stage.record.bytes =
        hit_bytes<Real>(all.hit_range) + static_cast<double>(result.hits.photon.size() * (4 + sizeof(Real)));
  }
  if (calibration) {
    const Stage stage(context, "pair");
    result.photons.energy = calibrated_energies(context.exec, result.photons, calibration->scale);
    result.pairs = params.pairing == Pairing::all
                       ? list_all_pairs(context.exec, result.photons, geometry, params.max_mass)
                       : pair_by_mass(context.exec, result.photons, geometry);
  }
  return result;
}

MINICLUST_INSTANTIATE(reconstruct);

}  // namespace miniclust
