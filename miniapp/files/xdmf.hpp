#pragma once

#include <string>

#include "miniapp/files/output_file.hpp"

namespace miniclust::app {

/// The dataset of a result that holds the first three coordinates of each point, for XDMF.
inline constexpr const char* coordinates_dataset = "/coordinates";

/// Whether an XDMF text can refer to the file `path`.
bool is_fit_for_xdmf(const std::string& path);

/// Adds a cell for each of the result's coordinates, without which some readers show nothing. Collective.
void put_xdmf_cells(OutputFile& result, const Communicator& comm);

/// An XDMF text that shows the result at `path` as a cloud of `points` points, with each of its
/// per-point arrays as a field, and each column of a matrix as one too. It belongs in the same folder.
std::string describe_as_xdmf(const OutputFile& result, const std::string& path, GlobalId points);

}  // namespace miniclust::app
