#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/portable/types.hpp"

namespace miniclust::app {

/// Where a table of numbers stands in a file, as the deck's `input` section says it.
struct TableLayout {
  std::vector<std::string> datasets;  ///< Side by side. None: /points, or the only suitable array.
  std::vector<std::string> columns;   ///< Numbers or field names. None: all.
  std::optional<bool> transpose;
  std::optional<GlobalId> frame;
  std::string columns_key = "input.columns";  ///< For messages.
  /// If the file names its columns, those of these names are taken, in place of `columns`.
  std::vector<std::string> names;
  std::string names_origin;  ///< For messages, as in "the model in a.h5".
  /// Whether `columns` may be left aside for a table that lacks them and has just as many.
  bool columns_are_a_guess = false;
};

}  // namespace miniclust::app
