#pragma once

// Which paths a command may write. A file replaces only one of its own kind. Nothing here communicates.

#include <string>
#include <vector>

namespace miniclust::app {

/// The words by which a text file shows, near its start, that miniclust wrote it.
inline constexpr const char* text_signature = "written by miniclust";

/// The kinds of text file. Those of HDF5 files are their attribute `kind`.
inline constexpr const char* report_kind = "report";
inline constexpr const char* xdmf_kind = "XDMF file";
inline constexpr const char* deck_kind = "deck";

/// `yaml` under a comment by which a later run can tell that miniclust wrote it, and that it was not edited.
std::string sign_deck(const std::string& yaml);

/// Throws InputError unless `path` can be written, is none of `inputs`, and is new or a file of this `kind`
/// that miniclust wrote. `key` is the deck key that named it.
void check_output_path(const std::string& key, const std::string& path, const std::string& kind,
                       const std::vector<std::string>& inputs);

}  // namespace miniclust::app
