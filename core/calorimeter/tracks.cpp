#include "core/calorimeter/photons.hpp"
#include "core/fuzzy/dynamic_search.hpp"
#include "core/portable/threads.hpp"

namespace miniclust {
namespace {

/// x, y, and the energy or 0.
constexpr int coordinates = 3;
constexpr int scratch_level = on_gpu ? 0 : 1;

using EventTeams = Kokkos::TeamPolicy<ExecSpace, Kokkos::Schedule<Kokkos::Dynamic>>;

enum TrackArray : std::uint8_t {
  track_x_array,
  track_y_array,
  track_energy_array,
  track_layers_array,
  track_last_layer_array,
  coordinate_arrays,
  weight_array = coordinate_arrays + coordinates,
  hit_energy_array
};
static_assert(hit_energy_array + 1 == track_work_arrays);

/// One cluster of a layer, by the pads that are nearest to its centre.
template <class Real>
struct Cluster {
  Real x;
  Real y;
  Real energy;
  Real cells;

  /// Centres are averaged by energy.
  KOKKOS_FUNCTION void absorb(const Cluster& other) {
    energy += other.energy;
    cells += other.cells;
    const Real share = energy > 0 ? other.energy / energy : 0;
    x += share * (other.x - x);
    y += share * (other.y - y);
  }
};

template <class Real>
struct TrackFinder {
  using Fcm = SmallFcm<Real, TeamThreads, coordinates>;
  using Search = DynamicSearch<Fcm>;

  Batch<Real> batch;
  LayerClusterParams params;  ///< With a known count, that is the only one allowed.
  bool dynamic;
  Real cut;
  Real min_energy;
  int min_cells;
  int known_photons;  ///< Or 0.
  int tile;
  /// Each event has work arrays with a place for each of its hits. They are in device memory, not in scratch,
  /// so that no event is too large; a usual one stays in the cache.
  Vector<Real> arrays;
  Vector<std::int64_t> counts;  ///< (events + 1) Of each event's photons.

  /// It allows for a pack at the last hit.
  [[nodiscard]] KOKKOS_FUNCTION int work_length(std::int64_t event) const {
    return static_cast<int>(batch.start(batch.first_slab(event + 1)) - batch.start(batch.first_slab(event))) +
           Events<Real>::padding;
  }
  [[nodiscard]] KOKKOS_FUNCTION Real* work_array(std::int64_t event, TrackArray array) const {
    const std::int64_t before =
        batch.start(batch.first_slab(event)) - batch.hit_range.first + event * Events<Real>::padding;
    return &arrays(before * track_work_arrays + std::int64_t{array} * work_length(event));
  }

  /// One event's tracks, in work arrays.
  struct Tracks {
    Real* x;
    Real* y;
    Real* energy;
    Real* layers;      ///< How many have given it a cluster.
    Real* last_layer;  ///< The last that did.
    int count;
  };

  [[nodiscard]] KOKKOS_FUNCTION int work_values() const {
    return Fcm::work_size(params.max_clusters, coordinates, tile);
  }
  [[nodiscard]] KOKKOS_FUNCTION int set_values() const {
    return Search::set_rows(dynamic ? params.variant : DfcmVariant::regrow, params.max_clusters) *
           coordinates;
  }
  [[nodiscard]] KOKKOS_FUNCTION int scratch_bytes() const {
    return static_cast<int>((work_values() + set_values()) * sizeof(Real) +
                            params.max_clusters * sizeof(Cluster<Real>));
  }

  /// Copies the hits above the cut to the work arrays of the coordinates, the weight and the energy.
  KOKKOS_FUNCTION PointColumns<Real> gather(const TeamThreads& threads, std::int64_t event, int layer) const {
    const int stride = work_length(event);
    Real* values = work_array(event, coordinate_arrays);
    const bool weighted = params.energy == EnergyRole::weight;
    const Events<Real>& hits = batch.events;
    int count = 0;
    for (int slab = batch.first_slab(event); slab < batch.first_slab(event + 1); ++slab) {
      const std::int64_t first = batch.start(slab, layer);
      count = threads.compact(
          static_cast<int>(batch.start(slab, layer + 1) - first), count,
          [&](int i) { return hits.energy(first + i) >= cut; },
          [&](int i, int place) {
            const Real energy = hits.energy(first + i);
            values[place] = hits.x(first + i);
            values[stride + place] = hits.y(first + i);
            values[2 * stride + place] = weighted ? 0 : energy;
            values[3 * stride + place] = weighted ? energy * energy : 1;
            values[4 * stride + place] = energy;
          });
    }
    for (int column = 0; column <= coordinates; ++column)
      for (int i = threads.rank(); i < pack_width<Real>; i += threads.size())
        values[column * stride + count + i] = 0;
    threads.sync();
    return {values, values + coordinates * stride, nullptr, stride, count, coordinates};
  }

  /// Fits every count in turn, each from the last one's centres and the worst-served hit. The best ends at
  /// the start of `sets`.
  KOKKOS_FUNCTION int fit_each_count(Fcm& fcm, Real* sets) const {
    Real* trial = sets + params.max_clusters * coordinates;
    Real least_cost = Kokkos::Experimental::finite_max_v<Real>;
    int best = 0;
    const int most = Kokkos::min(params.max_clusters, Kokkos::max(params.min_clusters, fcm.points.count - 1));
    for (int count = 1; count <= most && fcm.grow(trial, count - 1); ++count) {
      if (count > 1) fcm.fit(trial, count, static_cast<Real>(params.tolerance));
      if (count >= params.min_clusters) {
        const Real cost = fcm.cost(trial, count, params.validity);
        if (cost >= least_cost) continue;
        least_cost = cost;
      }
      best = count;
      copy_values(fcm.threads, trial, count * coordinates, sets);
    }
    return best;
  }

  /// Streams the hits through dFCM in readout order, one slab after another.
  KOKKOS_FUNCTION int stream_hits(Fcm& fcm, Real* sets, const Real*& centers) const {
    DynamicState state;
    Search search(fcm, params, static_cast<Real>(params.tolerance), sets, params.max_clusters, state);
    const int hits = fcm.points.count;
    for (int hit = 0; hit < hits; ++hit) {
      fcm.points.count = hit + 1;
      search.arrive(fcm.points.values + hit, fcm.points.stride);
    }
    search.finish();
    if (state.clusters > 0) centers = search.centers();
    return state.clusters;
  }

  KOKKOS_FUNCTION void measure_clusters(const Fcm& fcm, std::int64_t event, const Real* centers, int count,
                                        Cluster<Real>* clusters) const {
    const TeamThreads& threads = fcm.threads;
    const PointColumns<Real>& points = fcm.points;
    // The weights have served, so their array takes the labels.
    Real* labels = work_array(event, weight_array);
    const Real* energies = work_array(event, hit_energy_array);
    threads.sync();
    for (int i = threads.rank(); i < points.count; i += threads.size())
      labels[i] =
          static_cast<Real>(fcm.nearest_center(points.values + i, points.stride, centers, count).item);
    threads.sync();
    for (int k = threads.rank(); k < count; k += threads.size()) {
      Cluster<Real> cluster{centers[k * coordinates], centers[k * coordinates + 1], 0, 0};
      for (int i = 0; i < points.count; ++i) {
        const bool mine = labels[i] == static_cast<Real>(k);
        cluster.energy += mine ? energies[i] : 0;
        cluster.cells += mine ? 1 : 0;
      }
      clusters[k] = cluster;
    }
    threads.sync();
  }

  /// Merges the closest pair for as long as it is within the merge distance. Returns the new count.
  KOKKOS_FUNCTION int merge_close(Cluster<Real>* clusters, int count) const {
    for (; count > Kokkos::max(known_photons, 1); --count) {
      Best<Real> best;
      for (int b = 1; b < count; ++b)
        for (int a = 0; a < b; ++a)
          best.offer(-squared_length(clusters[a].x - clusters[b].x, clusters[a].y - clusters[b].y),
                     b * count + a);
      if (-best.score >= params.merge_distance * params.merge_distance) break;
      clusters[best.item % count].absorb(clusters[best.item / count]);
      clusters[best.item / count] = clusters[count - 1];
    }
    return count;
  }

  /// Adds each cluster that passes the cuts to the nearest free track, or starts one. Returns how many pass.
  KOKKOS_FUNCTION int extend_tracks(const Cluster<Real>* clusters, int count, int layer,
                                    Tracks& tracks) const {
    const Real shrink = 1 / batch.layers(layer).magnification;
    int passed = 0;
    for (int k = 0; k < count; ++k) {
      const Cluster<Real>& cluster = clusters[k];
      if (cluster.cells < static_cast<Real>(min_cells) || (known_photons == 0 && cluster.energy < min_energy))
        continue;
      ++passed;
      const Real x = cluster.x * shrink;
      const Real y = cluster.y * shrink;
      Best<Real> nearest{static_cast<Real>(-params.link_distance * params.link_distance)};
      for (int track = 0; track < tracks.count; ++track)
        if (tracks.last_layer[track] != static_cast<Real>(layer))
          nearest.offer(-squared_length(tracks.x[track] - x, tracks.y[track] - y), track);
      const int track = nearest.item >= 0 ? nearest.item : tracks.count++;
      Cluster<Real> joined{x, y, cluster.energy, 1};
      if (nearest.item >= 0)
        joined.absorb({tracks.x[track], tracks.y[track], tracks.energy[track], tracks.layers[track]});
      tracks.x[track] = joined.x;
      tracks.y[track] = joined.y;
      tracks.energy[track] = joined.energy;
      tracks.layers[track] = joined.cells;
      tracks.last_layer[track] = static_cast<Real>(layer);
    }
    return passed;
  }

  /// Moves the photons to the front, by falling energy, and returns their number.
  KOKKOS_FUNCTION int choose_photons(const Tracks& tracks, int layers_hit) const {
    const auto least_layers =
        static_cast<Real>(known_photons > 0 ? 1 : Kokkos::min(params.min_track_layers, layers_hit));
    int photons = 0;
    for (; known_photons == 0 || photons < known_photons; ++photons) {
      Best<Real> best;
      for (int track = photons; track < tracks.count; ++track)
        if (tracks.layers[track] >= least_layers) best.offer(tracks.energy[track], track);
      if (best.item < 0) break;
      Kokkos::kokkos_swap(tracks.x[photons], tracks.x[best.item]);
      Kokkos::kokkos_swap(tracks.y[photons], tracks.y[best.item]);
      Kokkos::kokkos_swap(tracks.energy[photons], tracks.energy[best.item]);
      Kokkos::kokkos_swap(tracks.layers[photons], tracks.layers[best.item]);
    }
    return photons;
  }

  KOKKOS_FUNCTION static Real squared_length(Real dx, Real dy) { return dx * dx + dy * dy; }

  KOKKOS_FUNCTION void operator()(const Team& team, Real* work, double& flops,
                                  std::int64_t& saturated) const {
    const TeamThreads threads{team};
    const std::int64_t event = team.league_rank();
    Real* sets = work + work_values();
    auto* clusters = reinterpret_cast<Cluster<Real>*>(sets + set_values());
    Tracks tracks{work_array(event, track_x_array),          work_array(event, track_y_array),
                  work_array(event, track_energy_array),     work_array(event, track_layers_array),
                  work_array(event, track_last_layer_array), 0};
    int layers_hit = 0;
    for (int fine = 0; fine < batch.fine_layers.extent_int(0); ++fine) {
      const int layer = batch.fine_layers(fine);
      Fcm fcm(threads, gather(threads, event, layer), params.fuzzifier, params.max_iterations, work, tile);
      if (fcm.points.count == 0) continue;
      ++layers_hit;
      const Real* centers = sets;
      const int count = dynamic && fcm.points.count > params.min_clusters ? stream_hits(fcm, sets, centers)
                                                                          : fit_each_count(fcm, sets);
      measure_clusters(fcm, event, centers, count, clusters);
      // A layer has a few clusters, so one thread does the rest.
      if (threads.rank() == 0) {
        flops += membership_flops(fcm.pairs, coordinates);
        const int passed = extend_tracks(clusters, merge_close(clusters, count), layer, tracks);
        if (known_photons == 0 && passed == params.max_clusters) saturated = 1;
      }
    }
    if (threads.rank() == 0) counts(event) = choose_photons(tracks, layers_hit);
  }
};

}  // namespace

template <class Real>
Seeds<Real> find_tracks(const ExecSpace& exec, const Batch<Real>& batch, const Geometry& geometry,
                        const CalorimeterParams& params) {
  LayerClusterParams fuzzy = params.fuzzy;
  if (params.photons) fuzzy.min_clusters = fuzzy.max_clusters = std::max(2, *params.photons);
  const std::int64_t events = batch.event_range.count;
  const TrackFinder<Real> finder{
      batch,
      fuzzy,
      params.finder == Finder::dfcm,
      least_finder_energy<Real>(geometry, params),
      static_cast<Real>(fuzzy.min_energy * geometry.mip),
      params.min_cells,
      params.photons.value_or(0),
      on_gpu ? TeamThreads::launch_size() : 256,
      make_vector<Real>(exec, "miniclust::calorimeter::work",
                        (batch.hit_range.count + events * Events<Real>::padding) * track_work_arrays),
      make_filled<std::int64_t>(exec, "miniclust::calorimeter::offsets", events + 1, 0)};
  const auto totals = make_filled(exec, "miniclust::calorimeter::totals", 2, 0.0);
  Kokkos::parallel_for(
      "miniclust::calorimeter::find_tracks",
      EventTeams(exec, static_cast<int>(events), TeamThreads::launch_size())
          .set_scratch_size(scratch_level, Kokkos::PerTeam(finder.scratch_bytes())),
      KOKKOS_LAMBDA(const Team& team) {
        double flops = 0;
        std::int64_t saturated = 0;
        finder(team,
               static_cast<Real*>(team.team_scratch(int{scratch_level}).get_shmem(finder.scratch_bytes())),
               flops, saturated);
        if (team.team_rank() > 0) return;
        Kokkos::atomic_add(&totals(0), flops);
        if (saturated > 0) Kokkos::atomic_add(&totals(1), 1.0);
      });
  const FacePoints<Real> points =
      make_face_points<Real>(exec, finder.counts, exclusive_sum(exec, finder.counts));
  Kokkos::parallel_for(
      "miniclust::calorimeter::take_tracks", range(exec, events), KOKKOS_LAMBDA(std::int64_t event) {
        for (std::int64_t k = points.offsets(event); k < points.offsets(event + 1); ++k) {
          points.x(k) = finder.work_array(event, track_x_array)[k - points.offsets(event)];
          points.y(k) = finder.work_array(event, track_y_array)[k - points.offsets(event)];
        }
      });
  const std::vector<double> host = to_host(exec, totals);
  return {points, host[0], static_cast<std::int64_t>(host[1])};
}

MINICLUST_INSTANTIATE(find_tracks);

}  // namespace miniclust
