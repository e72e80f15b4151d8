#include "miniapp/files/output_path.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "core/portable/errors.hpp"
#include "miniapp/deck/entries.hpp"
#include "miniapp/files/checksum.hpp"
#include "miniapp/files/hdf5.hpp"
#include "miniapp/files/staged_file.hpp"

namespace miniclust::app {
namespace {

namespace fs = std::filesystem;

/// Empty if miniclust did not write the file. Throws InputError for an HDF5 file that cannot be opened.
std::string kind_of_file(const fs::path& path) {
  h5::start_library();
  if (H5Fis_hdf5(path.c_str()) > 0) {
    const h5::Handle file = h5::open_file(path);
    const auto program = h5::text_attribute(file, "/", "program");
    const auto kind = h5::text_attribute(file, "/", "kind");
    const bool ours = program == "miniclust" && kind && !kind->empty();
    // An attribute that cannot be read may pass for an absent one, but then it cannot be counted either.
    const auto pass = [](hid_t, const char*, const H5A_info_t*, void*) -> herr_t { return 0; };
    if (!ours && (H5Aexists(file, "checksum") != 0 ||
                  H5Aiterate2(file, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, pass, nullptr) < 0))
      throw InputError("its attributes are damaged");
    return ours ? *kind : "";
  }
  std::string text(max_deck_bytes, '\0');
  text.resize(std::ifstream(path).read(text.data(), std::ssize(text)).gcount());
  if (text.find(text_signature) > 100) return "";
  if (text.starts_with('{')) return report_kind;
  if (text.starts_with('<')) return xdmf_kind;
  return text == sign_deck(text.substr(text.find('\n') + 1)) ? deck_kind : "deck that may have been edited";
}

}  // namespace

std::string sign_deck(const std::string& yaml) {
  return fmt::format("# The best deck of a search, {} tune. Checksum: {:016x}\n{}", text_signature,
                     checksum_of_text("deck", yaml), yaml);
}

void check_output_path(const std::string& key, const std::string& path, const std::string& kind,
                       const std::vector<std::string>& inputs) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(concat(key, " is ", path, ", ", cause));
  };
  const fs::path target = real_path(path);
  std::error_code error;
  for (const std::string& input : inputs)
    if (target == real_path(input) || fs::equivalent(target, input, error))
      refuse("which this run also reads or writes; choose another name");

  const fs::file_status status = fs::status(target, error);
  if (!fs::status_known(status)) refuse("which cannot be written: " + error.message());
  if (fs::exists(status)) {
    if (!fs::is_regular_file(status)) refuse("which is not a regular file");
    const char* remedy = "; remove it or choose another name";
    std::string found = kind;
    try {
      if (fs::file_size(target) > 0) found = kind_of_file(target);
    } catch (const InputError& unreadable) {
      refuse(concat("which cannot be read: ", unreadable.what(), remedy));
    }
    if (found.empty()) refuse(concat("which exists and was not written by miniclust", remedy));
    if (found != kind)
      refuse(concat("which holds a miniclust ", found, ", and a new ", kind, " would destroy that", remedy));
    if (access(target.c_str(), W_OK) != 0) refuse(concat("which cannot be written: ", std::strerror(errno)));
  }
  const TemporaryFile probe(temporary_beside(target));
  if (!std::ofstream(probe.path()))
    refuse(concat("but the folder ", target.parent_path().string(),
                  " cannot be written: ", std::strerror(errno)));
}

}  // namespace miniclust::app
