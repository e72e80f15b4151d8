#pragma once

// The conventions of Gadget, SWIFT and AREPO snapshots. Nothing here communicates.

#include <optional>
#include <string>
#include <vector>

#include "core/portable/types.hpp"

namespace miniclust::app {

/// The group /PartTypeN that holds `dataset`, if one does.
std::optional<std::string> particle_group(const std::string& dataset);

/// `datasets` as one list for each particle type among them, whose rows then follow each other. It is a
/// single list unless all belong to particle types.
std::vector<std::vector<std::string>> split_by_particle_type(const std::vector<std::string>& datasets);

/// What a file's /Header says of one particle type. Without a header, it says nothing.
struct SnapshotHeader {
  SnapshotHeader(const std::string& path, const std::string& dataset);

  /// Whether the header counts more particles of the type, in all its files, than `rows`, or fewer.
  [[nodiscard]] bool differs_from(GlobalId rows) const;

  int files = 1;
  std::optional<double> particles;
  double mass = 0;          ///< Of each particle, if they have no dataset of masses.
  std::vector<double> box;  ///< One length, or one for each axis. Empty if it is not periodic.
};

/// The `count` files of the snapshot of which `path` is one, as in snap.0.hdf5. Throws InputError if any is
/// missing.
std::vector<std::string> list_snapshot_files(const std::string& path, int count);

}  // namespace miniclust::app
