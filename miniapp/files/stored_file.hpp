#pragma once

#include <string>

#include "miniapp/files/input_file.hpp"

namespace miniclust::app {

/// Opens a file that miniclust wrote. Refuses a later format_version, a wrong checksum, and another `kind`
/// unless that is empty.
InputFile open_stored_file(const Communicator& comm, const std::string& path, const std::string& kind);

}  // namespace miniclust::app
