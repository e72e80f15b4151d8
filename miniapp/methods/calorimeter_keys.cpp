#include "miniapp/methods/calorimeter_keys.hpp"

#include <algorithm>
#include <iterator>

#include "core/portable/errors.hpp"
#include "miniapp/methods/fuzzy_keys.hpp"

namespace miniclust::app {

std::vector<Key> calorimeter_keys() {
  const CalorimeterParams defaults;
  const auto number = [](const std::string& name, double fallback, const char* help) {
    return Key("calorimeter." + name, concat(fallback), help);
  };
  const auto geometry = [](const std::string& name, const std::string& help) {
    return Key("calorimeter.geometry." + name, "", help + " Unset: the input's attribute.");
  };
  const PeakParams& peaks = defaults.peaks;
  const LayerClusterParams& fuzzy = defaults.fuzzy;
  std::vector<Key> all{
      Key("calorimeter.finder", "peaks", "How photons are found in the fine layers.")
          .words({"peaks", "fcm", "dfcm"}),
      Key("calorimeter.photons", "auto", "The known count in each event.").words({"auto"}).integer(1),
      Key("calorimeter.calibration", "",
          "Single photons of known energy. Unset: positions and deposits only.")
          .input_path(),
      Key("calorimeter.score", "true", "Compare the result with /truth, if the input has it.").boolean(),
      number("mip_cut", defaults.mip_cut, "The finder ignores pads below this many MIPs.").real(0),
      number("min_cells", defaults.min_cells, "Least pads of a cluster or peak.").integer(1),
      number("sharing_steps", defaults.sharing_steps, "Most steps of energy sharing in a layer.")
          .integer(1, 1000),
      Key("calorimeter.batch_hits", "auto",
          "Hits that a rank takes between two chances of a checkpoint; auto is 2^21, or 2^26 on a GPU.")
          .words({"auto"})
          .integer(1),
      geometry("front_face_z_cm", "Distance of the front face from the vertex.").above(0),
      geometry("layer_z_cm", "Distance of each sensor from the vertex.")
          .above(0)
          .list(1, max_calorimeter_layers),
      geometry("pad_size_cm", "Pad size of each layer, or one for all.")
          .above(0)
          .list(1, max_calorimeter_layers),
      geometry("fine_layers",
               "Layers, from 1, in which photons are sought; by default those of the smallest pads.")
          .integer(1, max_calorimeter_layers)
          .list(1, max_calorimeter_layers),
      geometry("mip_mev", "Deposit of a minimum ionising particle in a pad.").above(0),
      number("peaks.smoothing", peaks.smoothing, "Sigma of the smoothing, in fine pads.").real(0.1),
      number("peaks.sharp_energy", peaks.sharp_energy, "Least height of a sharp peak, in MIPs.").real(0),
      number("peaks.sharp_tail", peaks.sharp_tail, "What a stronger peak adds to that, as an area in cm^2.")
          .real(0),
      number("peaks.isolation", peaks.isolation, "Least distance of an isolated peak from a photon, in cm.")
          .real(0),
      number("peaks.isolated_energy", peaks.isolated_energy,
             "Its least height over all layers, in MIPs times the root of the layers hit.")
          .real(0),
      number("peaks.isolated_tail", peaks.isolated_tail, "As sharp_tail, for isolated peaks.").real(0),
      number("fuzzy.fuzzifier", fuzzy.fuzzifier, "The exponent m of the fcm and dfcm finders.")
          .above(1, max_fuzzifier),
      number("fuzzy.tolerance", fuzzy.tolerance,
             "Iteration stops at a step of this share of the clusters' rms radius.")
          .real(0),
      number("fuzzy.max_iterations", fuzzy.max_iterations, "Most iterations for one set of centres.")
          .integer(1),
      Key("calorimeter.fuzzy.energy", "weight",
          "A pad's energy weighs it, squared, or is a third coordinate, as in the paper.")
          .words({"weight", "coordinate"}),
      number("fuzzy.merge_distance", fuzzy.merge_distance, "Closer centres of one layer are merged, in cm.")
          .real(0),
      number("fuzzy.min_energy", fuzzy.min_energy, "Least energy of a cluster, in MIPs.").real(0),
      number("fuzzy.link_distance", fuzzy.link_distance, "Most distance of a cluster from its track, in cm.")
          .real(0),
      number("fuzzy.min_track_layers", fuzzy.min_track_layers, "Least fine layers of a track.").integer(1),
  };
  std::ranges::copy(dynamic_keys("calorimeter.fuzzy", fuzzy), std::back_inserter(all));
  return all;
}

CalorimeterParams calorimeter_params(const Deck& deck) {
  const auto real = [&](const std::string& name) { return deck.real("calorimeter." + name); };
  const auto integer = [&](const std::string& name) { return deck.integer("calorimeter." + name); };
  CalorimeterParams params{
      deck.choice<Finder>("calorimeter.finder"),
      deck.optional_integer("calorimeter.photons"),
      real("mip_cut"),
      integer("min_cells"),
      integer("sharing_steps"),
      {real("peaks.smoothing"), real("peaks.sharp_energy"), real("peaks.sharp_tail"), real("peaks.isolation"),
       real("peaks.isolated_energy"), real("peaks.isolated_tail")},
      {},
      deck.optional_integer<std::int64_t>("calorimeter.batch_hits")};
  LayerClusterParams& fuzzy = params.fuzzy;
  read_dynamic_keys(deck, "calorimeter.fuzzy", fuzzy);
  fuzzy.fuzzifier = real("fuzzy.fuzzifier");
  fuzzy.tolerance = real("fuzzy.tolerance");
  fuzzy.max_iterations = integer("fuzzy.max_iterations");
  fuzzy.energy = deck.choice<EnergyRole>("calorimeter.fuzzy.energy");
  fuzzy.merge_distance = real("fuzzy.merge_distance");
  fuzzy.min_energy = real("fuzzy.min_energy");
  fuzzy.link_distance = real("fuzzy.link_distance");
  fuzzy.min_track_layers = integer("fuzzy.min_track_layers");
  validate(params);
  return params;
}

void refuse_keys_for_tables(const Deck& deck) {
  if (deck.texts("input.file").size() != 1)
    deck.fail("input.file", "must name one file of calorimeter events");
  for (const char* key :
       {"input.dataset", "input.columns", "input.transpose", "input.frame", "input.truth_column"})
    if (deck.has(key)) deck.fail(key, "is for a table of points; calorimeter reads /hits and /events");
  if (deck.has("input.truth"))
    deck.fail("input.truth", "is for labels; calorimeter scores against /truth by itself");
  if (!deck.is("input.scaling", "auto") && !deck.is("input.scaling", "none"))
    deck.fail("input.scaling", "does not apply to calorimeter hits");
  if (!deck.is("input.bad_rows", "refuse")) deck.fail("input.bad_rows", "does not apply to calorimeter hits");
}

}  // namespace miniclust::app
