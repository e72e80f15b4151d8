#pragma once

// What miniclust-import and pandas store about a table's columns. Nothing here communicates.

#include <string>
#include <vector>

#include "miniapp/files/table_layout.hpp"

namespace miniclust::app {

/// The names of the columns of `dataset`, or nothing.
std::vector<std::string> read_column_names(const std::string& path, const std::string& dataset);

/// pandas stores a table's columns in one block for each type. If `layout` takes whole blocks, this gives the
/// other blocks of numbers: datasets, or fields of its records.
std::vector<std::string> find_other_blocks(const std::string& path, const TableLayout& layout);

/// `dataset` as a path from the root, without needless slashes.
std::string absolute_name(const std::string& dataset);

}  // namespace miniclust::app
