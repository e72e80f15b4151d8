#include "core/calorimeter/params.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/portable/errors.hpp"
#include "core/portable/parameter.hpp"

namespace miniclust {
namespace {

template <class... Parts>
void require(bool holds, const Parts&... complaint) {
  if (!holds) throw InputError(concat("calorimeter.", complaint...));
}

bool positive(double value) { return value > 0 && std::isfinite(value); }

}  // namespace

double Geometry::fine_pad() const {
  double largest = 0;
  for (const int layer : fine_layers) largest = std::max(largest, pad_size[layer - 1]);
  return largest;
}

std::vector<int> finest_layers(const std::vector<double>& pad_size) {
  std::vector<int> layers;
  for (int layer = 1; layer <= std::ssize(pad_size); ++layer)
    if (pad_size[layer - 1] == std::ranges::min(pad_size)) layers.push_back(layer);
  return layers;
}

void validate(const Geometry& geometry) {
  const int layers = geometry.layers();
  require(layers >= 1 && layers <= max_calorimeter_layers, "geometry.layer_z_cm has ", layers,
          " layers; use 1 to ", max_calorimeter_layers);
  require(std::ssize(geometry.pad_size) == layers, "geometry.pad_size_cm has ", geometry.pad_size.size(),
          " values, but layer_z_cm has ", layers);
  require(std::isfinite(geometry.vertex[0] + geometry.vertex[1] + geometry.vertex[2]),
          "geometry.vertex_cm must be finite");
  require(positive(geometry.front_face_z - geometry.vertex[2]), "geometry.front_face_z_cm is ",
          geometry.front_face_z,
          ", but the front face must lie behind the vertex, at z = ", geometry.vertex[2]);
  require(std::ranges::all_of(geometry.layer_z,
                              [&](double z) { return std::isfinite(z) && z >= geometry.front_face_z; }),
          "geometry.layer_z_cm must count from the same origin as the front face, and no layer may be before "
          "that, at ",
          geometry.front_face_z);
  require(std::ranges::all_of(geometry.pad_size, positive),
          "geometry.pad_size_cm must be above 0 in every layer");
  require(positive(geometry.mip), "geometry.mip_mev is ", geometry.mip, "; use a value above 0");
  require(geometry.threshold.empty() || std::ssize(geometry.threshold) == layers,
          "geometry.threshold_mev has ", geometry.threshold.size(), " values, but layer_z_cm has ", layers);
  require(std::ranges::all_of(geometry.threshold, [](double least) { return std::isfinite(least); }),
          "geometry.threshold_mev must be finite in every layer");
  const auto& fine = geometry.fine_layers;
  require(!fine.empty() && fine.front() >= 1 && fine.back() <= layers &&
              std::ranges::adjacent_find(fine, std::greater_equal()) == fine.end(),
          "geometry.fine_layers must be rising layer numbers from 1 to ", layers);
}

std::vector<Parameter> parameters(CalorimeterParams& p) {
  const std::string peaks = "calorimeter.peaks.";
  const std::string fuzzy = "calorimeter.fuzzy.";
  std::vector<Parameter> all{
      Parameter("calorimeter.finder", p.finder, "How photons are found in the fine layers.")
          .words({"peaks", "fcm", "dfcm"}),
      Parameter("calorimeter.photons", p.photons, "The known count in each event.").or_auto().range(1),
      Parameter("calorimeter.mip_cut", p.mip_cut, "The finder ignores pads below this many MIPs.").range(0),
      Parameter("calorimeter.min_cells", p.min_cells, "Least pads of a cluster or peak.").range(1),
      Parameter("calorimeter.sharing_steps", p.sharing_steps, "Most steps of energy sharing in a layer.")
          .range(1, 1000),
      Parameter("calorimeter.reach", p.reach,
                "How far from its axis a photon takes energy, in cm; auto is three of the largest pads, at "
                "least 3.")
          .or_auto()
          .above(0, 1e6),
      Parameter("calorimeter.pairing", p.pairing,
                "nearest_mass picks disjoint pairs near the pi0's mass, so it is only for known pi0 events.")
          .words({"all", "nearest_mass"}),
      Parameter("calorimeter.max_mass", p.max_mass, "With pairing: all, heavier pairs are left out. In MeV.")
          .above(0),
      Parameter("calorimeter.batch_hits", p.batch_hits,
                "Hits that a rank takes between two chances of a checkpoint; auto is 2^21, or 2^26 on a GPU.")
          .or_auto()
          .range(1),
      Parameter(peaks + "smoothing", p.peaks.smoothing, "Sigma of the smoothing, in fine pads.").range(0.1),
      Parameter(peaks + "sharp_energy", p.peaks.sharp_energy, "Least height of a sharp peak, in MIPs.")
          .range(0),
      Parameter(peaks + "sharp_tail", p.peaks.sharp_tail,
                "What a stronger peak adds to that, as an area in cm^2.")
          .range(0),
      Parameter(peaks + "isolation", p.peaks.isolation,
                "Least distance of an isolated peak from a photon, in cm.")
          .range(0),
      Parameter(peaks + "isolated_energy", p.peaks.isolated_energy,
                "Its least height over all layers, in MIPs times the root of the layers hit.")
          .range(0),
      Parameter(peaks + "isolated_tail", p.peaks.isolated_tail, "As sharp_tail, for isolated peaks.")
          .range(0),
      Parameter(fuzzy + "fuzzifier", p.fuzzy.fuzzifier, "The exponent m of the fcm and dfcm finders.")
          .above(1, max_fuzzifier),
      Parameter(fuzzy + "tolerance", p.fuzzy.tolerance,
                "Iteration stops at a step of this share of the clusters' rms radius.")
          .range(0),
      Parameter(fuzzy + "max_iterations", p.fuzzy.max_iterations, "Most iterations for one set of centres.")
          .range(1),
      Parameter(fuzzy + "energy", p.fuzzy.energy,
                "A pad's energy weighs it, squared, or is a third coordinate, as in the paper.")
          .words({"weight", "coordinate"}),
      Parameter(fuzzy + "merge_distance", p.fuzzy.merge_distance,
                "Closer centres of one layer are merged, in cm.")
          .range(0),
      Parameter(fuzzy + "min_energy", p.fuzzy.min_energy, "Least energy of a cluster, in MIPs.").range(0),
      Parameter(fuzzy + "link_distance", p.fuzzy.link_distance,
                "Most distance of a cluster from its track, in cm.")
          .range(0),
      Parameter(fuzzy + "min_track_layers", p.fuzzy.min_track_layers, "Least fine layers of a track.")
          .range(1),
  };
  for (Parameter& rule : parameters("calorimeter.fuzzy", p.fuzzy)) all.push_back(std::move(rule));
  return all;
}

void validate(const CalorimeterParams& params) {
  check_ranges(params);
  const LayerClusterParams& fuzzy = params.fuzzy;
  validate(fuzzy, "calorimeter.fuzzy");
  require(fuzzy.max_clusters >= 2 && fuzzy.max_clusters <= max_layer_clusters, "fuzzy.max_clusters is ",
          fuzzy.max_clusters, "; use 2 to ", max_layer_clusters);
  require(params.finder == Finder::peaks || params.photons.value_or(1) <= max_layer_clusters, "photons is ",
          params.photons.value_or(1), ", but the fuzzy finders take at most ", max_layer_clusters,
          "; use finder: peaks");
}

double sharing_reach(const CalorimeterParams& params, const Geometry& geometry) {
  return params.reach.value_or(3 * std::max(1.0, std::ranges::max(geometry.pad_size)));
}

double estimate_memory(const CalorimeterParams& params, const Geometry& geometry, std::int64_t events,
                       std::int64_t hits, int real_bytes, bool gpu) {
  const auto rows = static_cast<double>(events);
  const auto cells = static_cast<double>(hits);
  const double photons = params.photons ? std::min(rows * *params.photons, cells) : cells / 128;
  const double photon_bytes =
      photons * real_bytes *
      (2.0 * geometry.layers() + 2.0 * static_cast<double>(geometry.fine_layers.size()) + 4);
  const double batch = std::min(
      1.0, static_cast<double>(params.batch_hits.value_or(default_batch_hits(gpu))) / std::max(cells, 1.0));
  // About one hit in twelve is a peak, and a record of one has eight values.
  const double finding = params.finder == Finder::peaks
                             ? cells * (2.6 * real_bytes + 2)
                             : track_work_arrays * (cells + 16 * rows) * real_bytes;
  const double sharing = photons * geometry.layers() * 2 * (2 * real_bytes + 8);
  // Hits that come in another order than that of Events take 8 bytes more, and a second copy of their shares.
  const double assigning = cells * (real_bytes + 4) + 64 * photons;
  const double input = cells * (3 * real_bytes + 6) + rows * (8 * geometry.layers() + 32);
  return input + photon_bytes + std::max({batch * finding, batch * sharing, photon_bytes, assigning});
}

}  // namespace miniclust
