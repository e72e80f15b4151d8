#include "miniapp/methods/calorimeter_files.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/portable/errors.hpp"
#include "miniapp/files/fingerprint.hpp"

namespace miniclust::app {
namespace {

/// Puts the file's name before the message of an InputError from `work`, which does not read.
template <class Work>
auto with_file_in_errors(const InputFile& file, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(concat(file.path(), ": ", error.what()));
  }
}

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
  with_file_in_errors(file, [&] { validate(geometry); });
  return geometry;
}

}  // namespace

Geometry read_geometry(const Deck& deck, const InputFile& file) {
  return read_geometry_with_defaults(deck, file, nullptr);
}

std::uint64_t fingerprint_of(const Geometry& geometry) {
  std::vector<double> values{geometry.front_face_z, geometry.mip};
  values.insert(values.end(), geometry.layer_z.begin(), geometry.layer_z.end());
  values.insert(values.end(), geometry.pad_size.begin(), geometry.pad_size.end());
  values.insert(values.end(), geometry.fine_layers.begin(), geometry.fine_layers.end());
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

Hits read_hits(const InputFile& file, const std::vector<std::int64_t>& offsets, RowRange events) {
  const RowRange rows{offsets[events.first], offsets[events.first + events.count] - offsets[events.first]};
  Hits hits{{offsets.begin() + events.first, offsets.begin() + events.first + events.count + 1},
            file.read_rows<float>("/hits/x", rows),
            file.read_rows<float>("/hits/y", rows),
            file.read_rows<float>("/hits/energy", rows),
            file.read_rows<std::int32_t>("/hits/layer", rows)};
  for (std::int64_t& offset : hits.offsets) offset -= rows.first;
  return hits;
}

Truth read_true_photons(const InputFile& file) {
  Truth truth{file.read<std::int64_t>("/truth/offsets"),
              file.read<double>("/truth/x"),
              file.read<double>("/truth/y"),
              file.read<double>("/truth/energy"),
              {}};
  if (file.has("/truth/parent_energy")) truth.parent_energy = file.read<double>("/truth/parent_energy");
  return truth;
}

Calibration read_calibration(const Deck& deck, const InputFile& file, const Geometry& geometry) {
  const Geometry own = read_geometry_with_defaults(deck, file, &geometry);
  const auto alike = [](double a, double b) { return std::abs(a - b) <= 1e-5 * b; };
  if (!std::ranges::equal(own.pad_size, geometry.pad_size, alike) ||
      !std::ranges::equal(own.layer_z, geometry.layer_z, alike))
    deck.fail("calorimeter.calibration",
              "is of another detector: its layers or pads differ from the input's");
  const std::vector<std::int64_t> offsets = read_event_offsets(file);
  const Hits hits = read_hits(file, offsets, {0, std::ssize(offsets) - 1});
  const Truth truth = read_true_photons(file);
  return with_file_in_errors(file, [&] { return calibrate(hits, truth, own); });
}

}  // namespace miniclust::app
