#include "miniapp/files/hdf5.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "core/portable/errors.hpp"

namespace miniclust::app::h5 {
namespace {

Handle open_attribute(hid_t file, const std::string& object, const std::string& name) {
  return Handle(H5Aopen_by_name(file, object.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
}

/// HDF5 fails where a file system has no locks, so it takes none unless the user's environment says so.
bool locks_are_left_to_user() {
  static const bool given = std::getenv("HDF5_USE_FILE_LOCKING") != nullptr;
  return given;
}

bool is_locked_by_writer(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY);
  const bool locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(descriptor);
  return locked;
}

/// The texts of an attribute or a dataset, which `read(type, buffer)` reads.
template <class Read>
std::vector<std::string> read_texts(hid_t type, hid_t space, const Read& read) {
  const hssize_t count = H5Sget_simple_extent_npoints(space);
  std::vector<std::string> texts;
  if (H5Tget_class(type) != H5T_STRING || count <= 0) return texts;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(count, nullptr);
    if (read(type, static_cast<void*>(pointers.data())) < 0) return texts;
    for (char* letters : pointers) {
      texts.emplace_back(letters == nullptr ? "" : letters);
      H5free_memory(letters);
    }
    return texts;
  }
  const std::size_t size = H5Tget_size(type);
  std::vector<char> letters(count * size);
  if (read(type, letters.data()) < 0) return texts;
  for (std::size_t at = 0; at < letters.size(); at += size)
    texts.emplace_back(&letters[at], strnlen(&letters[at], size));
  return texts;
}

}  // namespace

void start_library() {
  if (!locks_are_left_to_user()) setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

std::string last_error() {
  std::string text;
  const auto keep_first = [](unsigned /*depth*/, const H5E_error2_t* error, void* data) -> herr_t {
    auto& first = *static_cast<std::string*>(data);
    if (first.empty() && error->desc != nullptr) first = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &text);
  // A failed system call comes with a dump of its arguments, of which only the message helps.
  const std::string mark = "error message = '";
  if (const auto start = text.find(mark); start != std::string::npos) {
    text.erase(0, start + mark.size());
    text = text.substr(0, text.find('\''));
  }
  return text.substr(0, text.find('\n'));
}

Handle open_file(const std::string& path) {
  start_library();
  if (access(path.c_str(), R_OK) != 0) throw InputError(concat(path, ": ", std::strerror(errno)));
  if (!std::filesystem::is_regular_file(path)) throw InputError(path + ": not a regular file");
  if (std::filesystem::file_size(path) == 0) throw InputError(path + ": the file is empty");
  const std::string in_use = path + ": another program has the file open for writing";
  if (!locks_are_left_to_user() && is_locked_by_writer(path)) throw InputError(in_use);
  Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  if (file.valid()) return file;
  const std::string cause = last_error();
  if (H5Fis_hdf5(path.c_str()) <= 0)
    throw InputError(fmt::format(
        "{0}: not an HDF5 file; convert a table (CSV, ARFF, .npy) with 'miniclust-import {0} OUT.h5'", path));
  if (cause == std::strerror(EAGAIN) || cause.find("open for write") != std::string::npos)
    throw InputError(in_use);
  throw InputError(fmt::format("{}: the file is damaged or cut short ({})", path, cause));
}

bool has_link(hid_t file, const std::string& name) {
  for (auto end = name.find('/', 1);; end = name.find('/', end + 1)) {
    if (H5Lexists(file, name.substr(0, end).c_str(), H5P_DEFAULT) <= 0) return false;
    if (end == std::string::npos) return true;
  }
}

std::vector<std::string> list_datasets(hid_t file) {
  std::vector<std::string> names;
  const auto visit = [](hid_t root, const char* name, const H5L_info_t* link, void* data) -> herr_t {
    auto& found = *static_cast<std::vector<std::string>*>(data);
    if (link->type != H5L_TYPE_SOFT && Handle(H5Dopen2(root, name, H5P_DEFAULT)).valid())
      found.push_back(std::string("/") + name);
    return found.size() < 500 ? 0 : 1;
  };
  H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit, &names);
  return names;
}

std::vector<hsize_t> extents(hid_t space) {
  std::vector<hsize_t> shape(std::max(0, H5Sget_simple_extent_ndims(space)));
  H5Sget_simple_extent_dims(space, shape.data(), nullptr);
  return shape;
}

std::string shape_text(const std::vector<hsize_t>& shape) {
  return shape.empty() ? "one value" : fmt::format("{}", fmt::join(shape, " x "));
}

bool is_number(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  return kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM;
}

std::string type_text(hid_t type) {
  switch (H5Tget_class(type)) {
    case H5T_STRING:
      return "strings";
    case H5T_COMPOUND:
      return "records";
    case H5T_VLEN:
      return "lists of varying length";
    case H5T_ARRAY:
      return "arrays";
    case H5T_REFERENCE:
      return "references";
    default:
      return is_number(type) ? "numbers" : "raw bytes";
  }
}

std::vector<std::string> field_names(hid_t type) {
  std::vector<std::string> names;
  for (int i = 0; i < H5Tget_nmembers(type); ++i) {
    char* name = H5Tget_member_name(type, i);
    names.emplace_back(name);
    H5free_memory(name);
  }
  return names;
}

template <class T>
std::optional<std::vector<T>> number_attribute(hid_t file, const std::string& object,
                                               const std::string& name) {
  const Handle attribute = open_attribute(file, object, name);
  if (!attribute.valid()) return std::nullopt;
  std::vector<T> values(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))));
  if (values.empty() || H5Aread(attribute, native_type<T>(), values.data()) < 0) return std::nullopt;
  return values;
}

template std::optional<std::vector<double>> number_attribute(hid_t, const std::string&, const std::string&);
template std::optional<std::vector<long double>> number_attribute(hid_t, const std::string&,
                                                                  const std::string&);

std::optional<std::string> text_attribute(hid_t file, const std::string& object, const std::string& name) {
  const Handle attribute = open_attribute(file, object, name);
  if (!attribute.valid()) return std::nullopt;
  const auto texts = read_texts(Handle(H5Aget_type(attribute)), Handle(H5Aget_space(attribute)),
                                [&](hid_t type, void* buffer) { return H5Aread(attribute, type, buffer); });
  return texts.size() == 1 ? std::optional(texts[0]) : std::nullopt;
}

std::vector<std::string> text_dataset(hid_t file, const std::string& name) {
  const Handle dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
  if (!dataset.valid()) return {};
  return read_texts(Handle(H5Dget_type(dataset)), Handle(H5Dget_space(dataset)),
                    [&](hid_t type, void* buffer) {
                      return H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer);
                    });
}

}  // namespace miniclust::app::h5
