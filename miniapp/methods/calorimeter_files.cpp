#include "miniapp/methods/calorimeter_files.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>

#include "core/calorimeter/units.hpp"
#include "core/portable/errors.hpp"
#include "miniapp/files/fingerprint.hpp"

namespace miniclust::app {
namespace {

/// Puts the file's name before the message of an InputError from `work`, which does not read.
GlobalId length_of(const InputFile& file, const std::string& dataset) {
  const std::vector<GlobalId> shape = file.shape(dataset);
  if (shape.size() != 1) throw InputError(concat(file.path(), ": ", dataset, " must have one dimension"));
  return shape[0];
}

/// With `fallback`, the file need have none.
Geometry read_geometry_with_defaults(const Deck& deck, const InputFile& file, const Geometry* fallback) {
  const auto values = [&](const std::string& name, const std::vector<double>& otherwise, bool needed) {
    const std::string key = "calorimeter.geometry." + name;
    if (deck.has(key)) return deck.reals(key);
    std::vector<double> found = file.has_attribute(name) ? file.attribute(name) : otherwise;
    if (found.empty() && needed)
      throw InputError(concat(file.path(), " has no attribute ", name, "; give ", key, " in the deck"));
    return found;
  };
  const Geometry known = fallback != nullptr ? *fallback : Geometry();
  const auto scalar = [&](const std::string& name, double otherwise) {
    return values(name, fallback != nullptr ? std::vector{otherwise} : std::vector<double>(), true).front();
  };
  Geometry geometry{scalar("front_face_z_cm", known.front_face_z),
                    values("layer_z_cm", known.layer_z, true),
                    values("pad_size_cm", known.pad_size, true),
                    {},
                    scalar("mip_mev", known.mip)};
  if (geometry.pad_size.size() == 1) geometry.pad_size.resize(geometry.layer_z.size(), geometry.pad_size[0]);
  for (const double layer : values("fine_layers", {}, false))
    geometry.fine_layers.push_back(layer >= 1 && layer <= max_calorimeter_layers ? static_cast<int>(layer)
                                                                                 : 0);
  std::ranges::sort(geometry.fine_layers);
  if (geometry.fine_layers.empty()) geometry.fine_layers = finest_layers(geometry.pad_size);
  // A calibration may have been simulated from another vertex, but it is read out with the input's
  // thresholds.
  const bool own_vertex = fallback != nullptr && file.has_attribute("vertex_cm");
  const std::vector<double> vertex =
      own_vertex ? file.attribute("vertex_cm")
                 : values("vertex_cm", {known.vertex.begin(), known.vertex.end()}, true);
  if (vertex.size() != 3) throw InputError(file.path() + ": the attribute vertex_cm needs x, y and z");
  std::ranges::copy(vertex, geometry.vertex.begin());
  geometry.threshold = fallback != nullptr ? known.threshold : values("threshold_mev", {}, false);
  if (geometry.threshold.size() == 1)
    geometry.threshold.resize(geometry.layer_z.size(), geometry.threshold[0]);
  with_file_in_errors(file, [&] { validate(geometry); });
  return geometry;
}

/// The size of the unit that the dataset's attribute `units` names, or else `usual`.
double unit_of(const InputFile& file, const std::string& dataset, std::span<const Unit> units, double usual) {
  if (!file.has_attribute("units", dataset)) return usual;
  const std::string name = file.text_attribute("units", dataset);
  const auto same_letter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  std::string known;
  for (const Unit& unit : units) {
    if (std::ranges::equal(name, unit.name, same_letter)) return unit.size;
    known += concat(known.empty() ? "" : ", ", unit.name);
  }
  throw InputError(concat(file.path(), ": ", dataset, " has the units '", name, "'; use one of ", known));
}

template <class T>
std::vector<T> scaled(std::vector<T> values, double factor) {
  for (T& value : values) value = static_cast<T>(value * factor);
  return values;
}

}  // namespace

Geometry read_geometry(const Deck& deck, const InputFile& file) {
  return read_geometry_with_defaults(deck, file, nullptr);
}

std::uint64_t fingerprint_of(const Geometry& geometry, const HitUnits& units) {
  std::vector<double> values{geometry.front_face_z, geometry.mip};
  values.insert(values.end(), geometry.layer_z.begin(), geometry.layer_z.end());
  values.insert(values.end(), geometry.pad_size.begin(), geometry.pad_size.end());
  values.insert(values.end(), geometry.fine_layers.begin(), geometry.fine_layers.end());
  // Defaults add no terms, as the checkpoints of every release expect.
  if (geometry.vertex != Geometry().vertex || units.x != 1 || units.y != 1 || units.energy != 1)
    values.insert(values.end(), {geometry.vertex[0], geometry.vertex[1], geometry.vertex[2], units.x, units.y,
                                 units.energy});
  values.insert(values.end(), geometry.threshold.begin(), geometry.threshold.end());
  std::uint64_t sum = 0;
  for (GlobalId i = 0; i < std::ssize(values); ++i)
    sum += fingerprint_term(i, std::bit_cast<std::uint64_t>(values[i]));
  return sum;
}

std::vector<std::int64_t> read_event_offsets(const InputFile& file) {
  const GlobalId hits = length_of(file, "/hits/x");
  for (const char* dataset : {"/hits/y", "/hits/layer", "/hits/energy"})
    if (const GlobalId length = length_of(file, dataset); length != hits)
      throw InputError(
          concat(file.path(), ": ", dataset, " has ", length, " values, but /hits/x has ", hits));
  length_of(file, "/events/offsets");
  auto offsets = file.read<std::int64_t>("/events/offsets");
  with_file_in_errors(file, [&] { check_offsets(offsets, hits, "/events/offsets"); });
  return offsets;
}

// `file` is a copy, so that this look at its first events stays out of the fingerprint.
HitUnits read_hit_units(const Deck& deck, const std::string& section, InputFile file,
                        const Geometry& geometry) {
  const auto size_of = [&](const std::string& key, const char* dataset, std::span<const Unit> units) {
    return deck.has(key) ? units[deck.choice<std::size_t>(key)].size : unit_of(file, dataset, units, 1);
  };
  const std::string length_key = section + ".length";
  const std::string energy_key = section + ".energy";
  const HitUnits units{size_of(length_key, "/hits/x", length_units),
                       size_of(length_key, "/hits/y", length_units),
                       size_of(energy_key, "/hits/energy", energy_units)};
  constexpr std::int64_t sampled_hits = 100'000;
  const std::vector<std::int64_t> offsets = read_event_offsets(file);
  const auto end = std::lower_bound(offsets.begin(), offsets.end() - 1, sampled_hits);
  const Hits hits = read_hits(file, offsets, {0, end - offsets.begin()}, units);
  with_file_in_errors(file, [&] { check_hits(hits, geometry); });

  std::string complaints;
  const auto complain = [&](const std::optional<UnitMisfit>& misfit, const std::string& key,
                            std::span<const Unit> known, double size, const char* other_cause) {
    if (!misfit) return;
    const std::string_view likely = nearest_unit(known, size * misfit->factor).name;
    const std::string_view used = nearest_unit(known, size).name;
    complaints += concat(
        complaints.empty() ? "" : ". Also, ", "read in ", used, ", ", misfit->evidence, "; ",
        likely == used ? "" : concat("if the unit is ", likely, ", give ", key, "=", likely, ", or else "),
        "check calorimeter.geometry.", other_cause);
  };
  complain(length_misfit(hits, geometry), length_key, length_units, units.x, "pad_size_cm");
  complain(energy_misfit(hits, geometry), energy_key, energy_units, units.energy, "mip_mev");
  if (!complaints.empty())
    throw InputError(concat(file.path(), ": the hits do not fit the detector: ", complaints));
  return units;
}

Hits read_hits(const InputFile& file, const std::vector<std::int64_t>& offsets, RowRange events,
               const HitUnits& units) {
  const RowRange rows{offsets[events.first], offsets[events.first + events.count] - offsets[events.first]};
  Hits hits{{offsets.begin() + events.first, offsets.begin() + events.first + events.count + 1},
            scaled(file.read_rows<float>("/hits/x", rows), units.x),
            scaled(file.read_rows<float>("/hits/y", rows), units.y),
            scaled(file.read_rows<float>("/hits/energy", rows), units.energy),
            file.read_rows<std::int32_t>("/hits/layer", rows)};
  for (std::int64_t& offset : hits.offsets) offset -= rows.first;
  return hits;
}

Truth read_true_photons(const InputFile& file) {
  const auto length = [&](const char* name) {
    return scaled(file.read<double>(name), unit_of(file, name, length_units, 1));
  };
  const auto energy = [&](const char* name) {
    return scaled(file.read<double>(name), unit_of(file, name, energy_units, 1000) / 1000);
  };
  Truth truth{file.read<std::int64_t>("/truth/offsets"),
              length("/truth/x"),
              length("/truth/y"),
              energy("/truth/energy"),
              {}};
  if (file.has("/truth/parent_energy")) truth.parent_energy = energy("/truth/parent_energy");
  return truth;
}

CalibrationEvents read_calibration(const Deck& deck, const InputFile& file, const Geometry& geometry) {
  const Geometry own = read_geometry_with_defaults(deck, file, &geometry);
  const auto alike = [](double a, double b) { return std::abs(a - b) <= 1e-5 * std::abs(b); };
  if (!std::ranges::equal(own.pad_size, geometry.pad_size, alike) ||
      !std::ranges::equal(own.layer_z, geometry.layer_z, alike))
    deck.fail("calorimeter.calibration",
              "is of another detector: its layers or pads differ from the input's");
  const std::vector<std::int64_t> offsets = read_event_offsets(file);
  const Hits hits = read_hits(file, offsets, {0, std::ssize(offsets) - 1},
                              read_hit_units(deck, "calorimeter.calibration_units", file, own));
  return {hits, read_true_photons(file), own};
}

}  // namespace miniclust::app
