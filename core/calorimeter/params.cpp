#include "core/calorimeter/params.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/portable/errors.hpp"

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
  require(positive(geometry.front_face_z), "geometry.front_face_z_cm is ", geometry.front_face_z,
          "; use its distance from the vertex");
  require(std::ranges::all_of(geometry.layer_z,
                              [&](double z) { return positive(z) && z >= geometry.front_face_z; }),
          "geometry.layer_z_cm must count from the vertex, so that no layer is before the front face at ",
          geometry.front_face_z);
  require(std::ranges::all_of(geometry.pad_size, positive),
          "geometry.pad_size_cm must be above 0 in every layer");
  require(positive(geometry.mip), "geometry.mip_mev is ", geometry.mip, "; use a value above 0");
  const auto& fine = geometry.fine_layers;
  require(!fine.empty() && fine.front() >= 1 && fine.back() <= layers &&
              std::ranges::adjacent_find(fine, std::greater_equal()) == fine.end(),
          "geometry.fine_layers must be rising layer numbers from 1 to ", layers);
}

void validate(const CalorimeterParams& params) {
  const auto at_least = [](const char* key, double value, double least) {
    require(value >= least && std::isfinite(value), key, " is ", value, "; use ", least, " or more");
  };
  at_least("photons", params.photons.value_or(1), 1);
  at_least("mip_cut", params.mip_cut, 0);
  at_least("min_cells", params.min_cells, 1);
  at_least("sharing_steps", params.sharing_steps, 1);
  at_least("batch_hits", static_cast<double>(params.batch_hits.value_or(1)), 1);
  at_least("peaks.smoothing", params.peaks.smoothing, 0.1);
  at_least("peaks.sharp_energy", params.peaks.sharp_energy, 0);
  at_least("peaks.sharp_tail", params.peaks.sharp_tail, 0);
  at_least("peaks.isolation", params.peaks.isolation, 0);
  at_least("peaks.isolated_energy", params.peaks.isolated_energy, 0);
  at_least("peaks.isolated_tail", params.peaks.isolated_tail, 0);
  const LayerClusterParams& fuzzy = params.fuzzy;
  at_least("fuzzy.merge_distance", fuzzy.merge_distance, 0);
  at_least("fuzzy.min_energy", fuzzy.min_energy, 0);
  at_least("fuzzy.link_distance", fuzzy.link_distance, 0);
  at_least("fuzzy.min_track_layers", fuzzy.min_track_layers, 1);
  validate(
      FuzzyParams{
          .fuzzifier = fuzzy.fuzzifier, .tolerance = fuzzy.tolerance, .max_iterations = fuzzy.max_iterations},
      "calorimeter.fuzzy");
  validate(fuzzy, "calorimeter.fuzzy");
  require(fuzzy.max_clusters >= 2 && fuzzy.max_clusters <= max_layer_clusters, "fuzzy.max_clusters is ",
          fuzzy.max_clusters, "; use 2 to ", max_layer_clusters);
  require(params.finder == Finder::peaks || params.photons.value_or(1) <= max_layer_clusters, "photons is ",
          params.photons.value_or(1), ", but the fuzzy finders take at most ", max_layer_clusters,
          "; use finder: peaks");
}

double estimate_memory(const CalorimeterParams& params, const Geometry& geometry, std::int64_t events,
                       std::int64_t hits, int real_bytes, bool gpu) {
  const auto rows = static_cast<double>(events);
  const auto cells = static_cast<double>(hits);
  const double photons = params.photons ? std::min(rows * *params.photons, cells) : cells / 128;
  const double photon_values = geometry.layers() + 3.0 * static_cast<double>(geometry.fine_layers.size()) + 6;
  const double batch = std::min(
      1.0, static_cast<double>(params.batch_hits.value_or(default_batch_hits(gpu))) / std::max(cells, 1.0));
  // The batches' photons are joined in a second copy, once the work arrays are gone.
  const double passing =
      std::max(batch * work_columns(params.finder) * (cells + 24 * rows), photons * photon_values);
  return (3 * cells + passing + photons * photon_values) * real_bytes + 8 * rows * (geometry.layers() + 2);
}

}  // namespace miniclust
