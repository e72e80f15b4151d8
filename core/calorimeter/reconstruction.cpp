#include "core/calorimeter/reconstruction.hpp"

#include <algorithm>

#include "core/calorimeter/batch.hpp"
#include "core/calorimeter/hits.hpp"
#include "core/calorimeter/photons.hpp"
#include "core/calorimeter/progress.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

/// Where each event's hits start, and where the last one's end.
std::vector<std::int64_t> event_starts(const ExecSpace& exec, const Vector<std::int64_t>& layer_starts,
                                       int layers) {
  const auto starts = make_vector<std::int64_t>(exec, "miniclust::calorimeter::starts",
                                                ceil_div(layer_starts.size(), layers));
  Kokkos::parallel_for(
      "miniclust::calorimeter::event_starts", range(exec, starts.size()),
      KOKKOS_LAMBDA(std::int64_t event) { starts(event) = layer_starts(event * layers); });
  return to_host(exec, starts);
}

/// The leading events of `run` that have no more than `hits` together, but at least one.
RowRange next_batch(const std::vector<std::int64_t>& starts, RowRange run, std::int64_t hits) {
  const auto first = starts.begin() + run.first;
  const auto end = std::partition_point(first, first + run.count + 1,
                                        [&](std::int64_t start) { return start - *first <= hits; });
  return {run.first, std::min(run.count, std::max<GlobalId>(1, end - first - 1))};
}

/// A batch of no events yet.
template <class Real>
Batch<Real> describe_layers(const ExecSpace& exec, const Geometry& geometry,
                            const std::vector<LateralShape>& shapes) {
  std::vector<Layer<Real>> layers;
  std::vector<int> fine_layers;
  for (int layer = 0; layer < geometry.layers(); ++layer) {
    const bool fine = std::ranges::binary_search(geometry.fine_layers, layer + 1);
    if (fine) fine_layers.push_back(layer);
    layers.push_back({static_cast<Real>(geometry.layer_z[layer] / geometry.front_face_z),
                      static_cast<Real>(geometry.pad_size[layer]), fine,
                      ShowerProfile<Real>(shapes[layer], geometry.pad_size[layer])});
  }
  Batch<Real> batch;
  batch.layers = to_device(exec, "miniclust::calorimeter::layers", layers);
  batch.fine_layers = to_device(exec, "miniclust::calorimeter::fine_layers", fine_layers);
  return batch;
}

/// Turns `batch` to the `chosen` events, keeping its work arrays if they are large enough.
template <class Real>
void load_batch(const ExecSpace& exec, const Events<Real>& all, const std::vector<std::int64_t>& starts,
                RowRange chosen, int arrays, Batch<Real>& batch) {
  const GlobalId end = chosen.first + chosen.count;
  batch.events = all;
  batch.events.starts =
      Kokkos::subview(all.starts, std::pair(chosen.first * all.layers, end * all.layers + 1));
  batch.events.count = chosen.count;
  batch.events.hits = starts[end] - starts[chosen.first];
  batch.first_hit = starts[chosen.first];
  batch.arrays_per_event = arrays;
  const std::size_t values = (batch.events.hits + chosen.count * Events<Real>::padding) * arrays;
  if (batch.work.size() < values) {
    batch.work = {};
    batch.work = make_vector<Real>(exec, "miniclust::calorimeter::work", values + values / 64);
  }
  batch.seed_counts = make_filled<std::int64_t>(exec, "miniclust::calorimeter::offsets", chosen.count + 1, 0);
}

/// Finds the photons of the unfinished events and shares their energy, a batch at a time.
template <class Real>
void find_photons(const Context& context, const Events<Real>& events, const Geometry& geometry,
                  const std::vector<LateralShape>& shapes, const CalorimeterParams& params,
                  EventProgress<Real>& progress) {
  const ExecSpace& exec = context.exec;
  const std::vector<std::int64_t> starts = event_starts(exec, events.starts, events.layers);
  Batch<Real> batch = describe_layers<Real>(exec, geometry, shapes);
  for (;;) {
    const RowRange chosen =
        next_batch(starts, progress.unfinished(), params.batch_hits.value_or(default_batch_hits(on_gpu)));
    const double hit_bytes =
        3.0 * sizeof(Real) * static_cast<double>(starts[chosen.first + chosen.count] - starts[chosen.first]);
    FinderSummary work;
    {
      Stage stage(context, "find");
      load_batch(exec, events, starts, chosen, work_columns(params.finder), batch);
      work = params.finder == Finder::peaks ? find_peaks(exec, batch, geometry, params)
                                            : find_tracks(exec, batch, geometry, params);
      stage.record.flops = work.flops;
      stage.record.bytes = hit_bytes;
      stage.record.counts["events"] = static_cast<double>(chosen.count);
    }
    {
      Stage stage(context, "share");
      const Photons<Real> photons = share_energy(exec, batch, geometry, params, stage.record.flops);
      stage.record.bytes = hit_bytes + static_cast<double>(photons.layer_deposits.size() * sizeof(Real));
      progress.add(chosen.first, photons, work.saturated_events);
    }
    if (!context.comm.any(progress.unfinished().count > 0)) return;
    if (context.observer->checkpoint_due()) context.observer->save_checkpoint(progress.save());
  }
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

  EventProgress<Real> progress(context, events.count, geometry.layers(), geometry.fine_layers.size());
  find_photons(context, events, geometry, shapes, params, progress);
  Reconstruction<Real> result{progress.joined(), {}};
  if (calibration) {
    const Stage stage(context, "pair");
    result.photons.energy = calibrated_energies(context.exec, result.photons, calibration->scale);
    result.pairs = pair_photons(context.exec, result.photons, geometry.front_face_z);
  }
  if (const std::int64_t saturated = progress.saturated_events(); saturated > 0)
    context.observer->warn(concat("in ", saturated,
                                  " events a layer has as many clusters as calorimeter.fuzzy.max_clusters ",
                                  "allows, so photons may be missing; raise it, or use finder: peaks"));
  return result;
}

MINICLUST_INSTANTIATE(reconstruct);

}  // namespace miniclust
