#pragma once

#include <string>
#include <vector>

#include "miniapp/deck/key.hpp"
#include "miniapp/run/job.hpp"
#include "miniapp/run/memory.hpp"

namespace miniclust::app {

/// How a method plugs into the executable. Its file in this folder returns one of these, and
/// registry.cpp lists it. Every hook runs on all ranks; throw InputError on all of them, as
/// Deck::fail does.
struct Method {
  std::string name{};
  std::string summary{};  ///< One line, for the help.
  /// Its own section's keys, and any of `input`, `output` or `tune` that only it has.
  std::vector<Key> keys{};

  /// Whether the input is a table of points. If so, job.points and job.dimensions are set before plan().
  bool (*reads_points)(const Deck&) = [](const Deck& /*deck*/) { return true; };
  /// Whether moving the origin leaves the result as it is, so that job.offset may be taken off.
  bool (*allows_shift)(const Deck&) = [](const Deck& /*deck*/) { return true; };
  /// Whether it can work in a periodic box, which job.periodic then holds.
  bool (*wraps)(const Deck&) = [](const Deck& /*deck*/) { return false; };

  /// Checks the deck against the input's size and returns what a rank needs, its points included. It is
  /// quick, and needs no device.
  std::vector<MemoryNeed> (*plan)(Job&) = nullptr;
  /// Optional, for needs that depend on the values: improves them once the device runs. It is
  /// called for --dry-run, and before a run is refused.
  void (*refine_plan)(Job&, std::vector<MemoryNeed>&) = nullptr;
  /// Loads the input, calls core, and fills job.result and job.report (see miniapp/device/data.hpp).
  void (*run)(Job&) = nullptr;

  /// Optional. As run(), and sets job.best_deck.
  void (*tune)(Job&) = nullptr;
  /// Optional. As run(), for new points. job.deck has the method's keys from `stored`, and the points
  /// have its dimensions and offset.
  void (*predict)(Job&, const InputFile& stored) = nullptr;
};

/// The first is the default.
const std::vector<Method>& all_methods();

}  // namespace miniclust::app
