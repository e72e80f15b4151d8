#include "miniapp/methods/calorimeter_keys.hpp"

#include "core/calorimeter/units.hpp"
#include "miniapp/deck/common_keys.hpp"

namespace miniclust::app {

std::vector<Key> calorimeter_keys() {
  const auto geometry = [](const std::string& name, const std::string& help) {
    return Key("calorimeter.geometry." + name, "", help + " Unset: the input's attribute.");
  };
  const auto unit = [](const std::string& name, const std::string& subject, const auto& units,
                       const char* usual) {
    std::vector<std::string> names;
    for (const Unit& choice : units) names.emplace_back(choice.name);
    return Key("calorimeter." + name, "",
               "Unit of " + subject + ". Unset: their attribute units, or " + usual + ".")
        .words(names);
  };
  return keys_of<CalorimeterParams>({
      Key("calorimeter.calibration", "",
          "Single photons of known energy. Unset: positions and deposits only.")
          .input_path(),
      Key("calorimeter.generate.events", "",
          "So many pi0 of parametrised showers, in place of input.file and the calibration.")
          .integer(1, 1e12),
      Key("calorimeter.score", "true", "Compare the result with /truth, if the input has it.").boolean(),
      geometry("front_face_z_cm", "The z of the front face.").real(),
      geometry("layer_z_cm", "The z of each layer's sensor.").real().list(1, max_calorimeter_layers),
      geometry("pad_size_cm", "Pad size of each layer, or one for all.")
          .above(0)
          .list(1, max_calorimeter_layers),
      geometry("fine_layers",
               "Layers, from 1, in which photons are sought; by default those of the smallest pads.")
          .integer(1, max_calorimeter_layers)
          .list(1, max_calorimeter_layers),
      geometry("mip_mev", "Deposit of a minimum ionising particle in a pad.").above(0),
      geometry("vertex_cm", "The x, y and z that the photons come from; by default the origin.")
          .real()
          .list(3, 3),
      geometry("threshold_mev",
               "Weaker pads are dropped. One value for each layer, or one for all; by default none.")
          .real()
          .list(1, max_calorimeter_layers),
      unit("units.length", "the input's /hits/x and /hits/y", length_units, "cm"),
      unit("units.energy", "the input's energies in /hits", energy_units, "MeV"),
      unit("calibration_units.length", "the calibration's /hits/x and /hits/y", length_units, "cm"),
      unit("calibration_units.energy", "the calibration's energies in /hits", energy_units, "MeV"),
  });
}

CalorimeterParams calorimeter_params(const Deck& deck) {
  const auto params = deck.read<CalorimeterParams>();
  validate(params);
  return params;
}

void refuse_keys_for_tables(const Deck& deck) {
  if (deck.has("calorimeter.generate.events")) {
    for (const char* key : {"input.file", "calorimeter.calibration", "calorimeter.geometry",
                            "calorimeter.units", "calorimeter.calibration_units"})
      if (deck.given(key)) deck.fail(key, "does not go with calorimeter.generate; give one or the other");
  } else if (deck.texts("input.file").size() != 1) {
    deck.fail("input.file", "must name one file of calorimeter events");
  }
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
