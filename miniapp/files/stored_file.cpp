#include "miniapp/files/stored_file.hpp"

#include "core/portable/errors.hpp"
#include "miniapp/files/output_file.hpp"

namespace miniclust::app {

InputFile open_stored_file(const Communicator& comm, const std::string& path, const std::string& kind) {
  InputFile file(comm, path);
  if (!file.has_attribute("format_version"))
    throw InputError(path + ": miniclust did not write this file; it has no format_version");
  if (const double version = file.attribute("format_version").front(); version > format_version)
    throw InputError(concat(path, ": format_version is ", version, ", but this miniclust reads up to ",
                            format_version, "; use a newer miniclust"));
  if (const std::string found = file.text_attribute("kind"); !kind.empty() && found != kind)
    throw InputError(
        concat(path, ": a miniclust ", kind, " is needed, but this file's kind is '", found, "'"));
  return file;
}

}  // namespace miniclust::app
