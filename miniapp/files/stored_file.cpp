#include "miniapp/files/stored_file.hpp"

#include <algorithm>

#include "core/portable/errors.hpp"
#include "miniapp/files/checksum.hpp"
#include "miniapp/files/dataset.hpp"
#include "miniapp/files/output_file.hpp"

namespace miniclust::app {
namespace {

/// This rank's terms of the checksum of a dataset, which it reads a few megabytes at a time.
std::uint64_t checksum_of_share(const Communicator& comm, const std::string& path, const std::string& name) {
  const h5::Dataset dataset(path, name);
  std::vector<hsize_t> count = dataset.shape();
  if (count.empty() || !h5::is_number(dataset.type())) dataset.fail("is not an array of numbers");
  const h5::Handle type(H5Tget_native_type(dataset.type(), H5T_DIR_DEFAULT));
  std::size_t row_bytes = H5Tget_size(type);
  for (std::size_t axis = 1; axis < count.size(); ++axis) row_bytes *= count[axis];
  const RowRange mine = even_share(static_cast<GlobalId>(count[0]), comm.rank(), comm.size());
  const auto step = static_cast<GlobalId>((1 << 22) / (row_bytes + 1) + 1);
  std::vector<hsize_t> start(count.size(), 0);
  std::vector<std::byte> piece;
  std::uint64_t terms = 0;
  for (GlobalId done = 0; done < mine.count; done += step) {
    start[0] = mine.first + done;
    count[0] = std::min(step, mine.count - done);
    piece.resize(count[0] * row_bytes);
    dataset.read(start, count, type, piece.data());
    terms += checksum_of_rows(name, mine.first + done, piece, row_bytes);
  }
  return terms;
}

void verify_checksum(const Communicator& comm, const InputFile& stored) {
  std::uint64_t terms = 0;
  comm.share_input_errors([&] {
    const h5::Handle file = h5::open_file(stored.path());
    for (const char* name : checked_texts)
      if (const auto text = h5::text_attribute(file, "/", name); text && comm.rank() == 0)
        terms += checksum_of_text(name, *text);
    for (const std::string& name : h5::list_datasets(file))
      if (is_checked_dataset(name)) terms += checksum_of_share(comm, stored.path(), name);
  });
  if (sum_as_text(comm, terms) != stored.text_attribute("checksum"))
    throw InputError(stored.path() +
                     ": the file is damaged, or was changed: its checksum does not match; restore a copy, or "
                     "remove it and run again");
}

}  // namespace

InputFile open_stored_file(const Communicator& comm, const std::string& path, const std::string& kind) {
  InputFile file(comm, path);
  if (!file.has_attribute("format_version"))
    throw InputError(path + ": miniclust did not write this file; it has no format_version");
  if (const double version = file.attribute("format_version").front(); version > format_version)
    throw InputError(concat(path, ": format_version is ", version, ", but this miniclust reads up to ",
                            format_version, "; use a newer miniclust"));
  if (file.has_attribute("checksum")) verify_checksum(comm, file);
  if (const std::string found = file.text_attribute("kind"); !kind.empty() && found != kind)
    throw InputError(
        concat(path, ": a miniclust ", kind, " is needed, but this file's kind is '", found, "'"));
  return file;
}

}  // namespace miniclust::app
