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
};

}  // namespace miniclust::app
