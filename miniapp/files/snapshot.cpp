#include "miniapp/files/snapshot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <string_view>

#include "miniapp/files/hdf5.hpp"

namespace miniclust::app {

std::optional<std::string> particle_group(const std::string& dataset) {
  constexpr std::string_view prefix = "/PartType";
  const std::string group = (std::filesystem::path("/") / dataset).parent_path();
  if (group.size() != prefix.size() + 1 || !group.starts_with(prefix) || std::isdigit(group.back()) == 0)
    return std::nullopt;
  return group;
}

std::vector<std::vector<std::string>> split_by_particle_type(const std::vector<std::string>& datasets) {
  std::vector<std::vector<std::string>> types;
  for (const std::string& dataset : datasets) {
    const auto group = particle_group(dataset);
    if (!group) return {datasets};
    const auto same =
        std::ranges::find(types, group, [](const auto& list) { return particle_group(list.front()); });
    (same == types.end() ? types.emplace_back() : *same).push_back(dataset);
  }
  return types;
}

SnapshotHeader::SnapshotHeader(const std::string& path, const std::string& dataset) {
  const auto group = particle_group(dataset);
  if (!group) return;
  const h5::Handle file = h5::open_file(path);
  const auto numbers = [&](const char* name, const char* object = "/Header") {
    return h5::number_attribute(file, object, name).value_or(std::vector<double>());
  };
  const auto type = static_cast<std::size_t>(group->back() - '0');
  if (const auto count = numbers("NumFilesPerSnapshot"); !count.empty())
    files = static_cast<int>(std::clamp(count[0], 1.0, 1e6));
  if (const auto totals = numbers("NumPart_Total"); type < totals.size()) particles = totals[type];
  if (const auto masses = numbers("MassTable"); type < masses.size()) mass = masses[type];
  if (numbers("PeriodicBoundariesOn", "/RuntimePars") != std::vector{0.0}) box = numbers("BoxSize");
}

bool SnapshotHeader::differs_from(GlobalId rows) const {
  // The total is stored in 32 bits, with the rest in another attribute.
  return files > 1 && particles && static_cast<std::uint32_t>(rows - static_cast<GlobalId>(*particles)) != 0;
}

std::vector<std::string> list_snapshot_files(const std::string& path, int count) {
  const std::filesystem::path name = path;
  const std::string stem = name.stem();
  const std::size_t digits = stem.find_last_not_of("0123456789") + 1;
  const std::string cause = fmt::format("{} is one of a snapshot's {} files", path, count);
  if (digits == stem.size() || digits == 0 || (stem[digits - 1] != '.' && stem[digits - 1] != '_'))
    throw InputError(
        cause + ", but its name does not end in a number, as snap.0.hdf5 does; list them all in input.file");
  const std::size_t width = stem[digits] == '0' ? stem.size() - digits : 1;
  std::vector<std::string> paths;
  for (int i = 0; i < count; ++i) {
    paths.push_back(name.parent_path() /
                    fmt::format("{}{:0{}}{}", stem.substr(0, digits), i, width, name.extension().string()));
    if (!std::filesystem::exists(paths.back()))
      throw InputError(
          fmt::format("{}, but {} is missing; input.file must name each part", cause, paths.back()));
  }
  return paths;
}

}  // namespace miniclust::app
