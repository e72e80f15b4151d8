#include "miniapp/files/dataset.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <filesystem>

#include "core/portable/errors.hpp"

namespace miniclust::app::h5 {
namespace {

namespace fs = std::filesystem;

/// Calls an HDF5 function that fills a buffer with a name and returns the name's length.
template <class Get, class... Arguments>
std::string get_name(const Get& get, Arguments... arguments) {
  std::string name(std::max<ssize_t>(0, get(arguments..., nullptr, 0)), '\0');
  get(arguments..., name.data(), name.size() + 1);
  return name;
}

/// Where the link `name` points, or nothing if it is a hard link.
std::string link_target(hid_t file, const std::string& name) {
  H5L_info_t link{};
  if (H5Lget_info(file, name.c_str(), &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD) return "";
  std::vector<char> value(link.u.val_size + 1, '\0');
  H5Lget_val(file, name.c_str(), value.data(), link.u.val_size, H5P_DEFAULT);
  if (link.type == H5L_TYPE_SOFT) return value.data();
  const char* other_file = "";
  const char* object = "";
  H5Lunpack_elink_val(value.data(), link.u.val_size, nullptr, &other_file, &object);
  return fmt::format("{} in {}", object, other_file);
}

/// Looks for a virtual dataset's source file where HDF5 does.
std::string locate_source(const fs::path& holder, const fs::path& source) {
  if (source == ".") return holder;
  const fs::path beside = holder.parent_path() / (source.is_absolute() ? source.filename() : source);
  if (source.is_absolute()) return fs::exists(source) || !fs::exists(beside) ? source : beside;
  return fs::exists(beside) || !fs::exists(source) ? beside : source;
}

}  // namespace

Dataset::Dataset(std::string path, std::string name, int depth)
    : path_(std::move(path)), name_(std::move(name)) {
  Handle file;
  try {
    file = open_file(path_);
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot read {} from {}", name_, error.what()));
  }
  dataset_ = Handle(H5Dopen2(file, name_.c_str(), H5P_DEFAULT));
  if (!dataset_.valid()) explain_failed_open(file);
  type_ = Handle(H5Dget_type(dataset_));
  const Handle space(H5Dget_space(dataset_));
  const Handle creation(H5Dget_create_plist(dataset_));
  shape_ = extents(space);
  files_ = {get_name(H5Fget_name, hid_t{dataset_})};
  if (H5Sget_simple_extent_npoints(space) == 0) return;

  check_filters(creation);
  const H5D_layout_t layout = H5Pget_layout(creation);
  if (layout == H5D_VIRTUAL)
    check_virtual_sources(creation, space, depth);
  else if (H5Dget_storage_size(dataset_) == 0)
    fail("has no data stored: it was created but never written");
  else if (layout == H5D_CHUNKED)
    check_chunks(creation, space);
}

void Dataset::explain_failed_open(hid_t file) const {
  const std::string cause = last_error();
  for (auto end = name_.find('/', 1);; end = name_.find('/', end + 1)) {
    const std::string step = name_.substr(0, end);
    if (H5Lexists(file, step.c_str(), H5P_DEFAULT) <= 0)
      fail("does not exist; the file has " + describe_datasets(file, list_datasets(file)));
    const std::string target = link_target(file, step);
    if (!target.empty() && !Handle(H5Oopen(file, step.c_str(), H5P_DEFAULT)).valid())
      fail(fmt::format("is behind a link to {}, which cannot be opened", target));
    if (end == std::string::npos) break;
  }
  if (Handle(H5Gopen2(file, name_.c_str(), H5P_DEFAULT)).valid())
    fail("is a group, not a dataset; the file has " + describe_datasets(file, list_datasets(file)));
  fail(
      fmt::format("exists, but this version of the HDF5 library ({}.{}.{}) cannot open it ({}); if a newer "
                  "version wrote it, convert it with miniclust-import",
                  H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE, cause));
}

void Dataset::check_filters(hid_t creation) const {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) <= 0)
      fail(fmt::format(
          "is compressed with filter {} ({}), which this HDF5 lacks; name the filter's plug-in in "
          "HDF5_PLUGIN_PATH, recompress the file with gzip, or convert it with miniclust-import",
          filter, name.data()));
  }
}

void Dataset::check_chunks(hid_t creation, hid_t space) {
  chunk_.resize(shape_.size());
  H5Pget_chunk(creation, static_cast<int>(chunk_.size()), chunk_.data());
  hsize_t expected = 1;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis)
    expected *= (shape_[axis] + chunk_[axis] - 1) / chunk_[axis];
  hsize_t stored = 0;
  if (H5Dget_num_chunks(dataset_, space, &stored) < 0) fail("is damaged: " + last_error());
  if (stored < expected)
    fail(fmt::format("is only partly written: {} of its {} chunks have no data stored", expected - stored,
                     expected));
}

void Dataset::check_virtual_sources(hid_t creation, hid_t space, int depth) {
  if (depth == 8) fail("is a virtual dataset whose sources form a loop");
  std::size_t sources = 0;
  H5Pget_virtual_count(creation, &sources);
  hssize_t covered = 0;
  for (std::size_t i = 0; i < sources; ++i) {
    const std::string file = get_name(H5Pget_virtual_filename, creation, i);
    const std::string name = get_name(H5Pget_virtual_dsetname, creation, i);
    // A numbered series of sources sets the dataset's size by those that exist.
    if ((file + name).find("%b") != std::string::npos) return;
    const hssize_t mapped = H5Sget_select_npoints(Handle(H5Pget_virtual_vspace(creation, i)));
    try {
      const Dataset source(locate_source(files_.front(), file), name, depth + 1);
      const hssize_t held = H5Sget_simple_extent_npoints(Handle(H5Dget_space(source.id())));
      covered += mapped < 0 ? held : std::min(mapped, held);  // An unlimited mapping has no count.
      files_.insert(files_.end(), source.files_.begin(), source.files_.end());
    } catch (const InputError& error) {
      if (depth > 0) throw;
      fail(concat("is a virtual dataset with a bad source: ", error.what()));
    }
  }
  if (covered < H5Sget_simple_extent_npoints(space))
    fail("is a virtual dataset whose sources do not fill it: part of it has no data stored");
}

long double Dataset::fill_value() const {
  long double value = 0;
  if (is_number(type_)) H5Pget_fill_value(Handle(H5Dget_create_plist(dataset_)), H5T_NATIVE_LDOUBLE, &value);
  return value;
}

void Dataset::read(const std::vector<hsize_t>& start, const std::vector<hsize_t>& count, hid_t memory_type,
                   void* values) const {
  const Handle box(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
  if (H5Sget_simple_extent_npoints(box) == 0) return;
  const Handle stored(H5Dget_space(dataset_));
  if (!count.empty())
    H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
  if (H5Dread(dataset_, memory_type, box, stored, H5P_DEFAULT, values) < 0)
    fail("is damaged and cannot be read: " + last_error());
}

void Dataset::fail(const std::string& complaint) const {
  throw InputError(fmt::format("{}: {} {}", path_, name_, complaint));
}

std::string describe_datasets(hid_t file, const std::vector<std::string>& names) {
  constexpr std::size_t most = 12;
  std::vector<std::string> items;
  for (std::size_t i = 0; i < std::min(most, names.size()); ++i) {
    const Handle dataset(H5Dopen2(file, names[i].c_str(), H5P_DEFAULT));
    items.push_back(fmt::format("{} ({})", names[i], shape_text(extents(Handle(H5Dget_space(dataset))))));
  }
  if (names.size() > most) items.emplace_back("and more");
  return items.empty() ? "no datasets" : fmt::format("{}", fmt::join(items, ", "));
}

}  // namespace miniclust::app::h5
