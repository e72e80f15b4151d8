#include "miniapp/files/hdf5.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "core/portable/errors.hpp"

namespace miniclust::app::h5 {
namespace {

Handle open_attribute(hid_t file, const std::string& object, const std::string& name) {
  return Handle(H5Aopen_by_name(file, object.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
}

}  // namespace

void start_library() {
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
  Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  if (file.valid()) return file;
  const std::string cause = last_error();
  if (H5Fis_hdf5(path.c_str()) <= 0)
    throw InputError(fmt::format(
        "{0}: not an HDF5 file; convert a table (CSV, ARFF, .npy) with 'miniclust-import {0} OUT.h5'", path));
  if (cause == std::strerror(EAGAIN) || cause.find("open for write") != std::string::npos)
    throw InputError(path + ": another program has the file open for writing");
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

std::optional<std::vector<double>> number_attribute(hid_t file, const std::string& object,
                                                    const std::string& name) {
  const Handle attribute = open_attribute(file, object, name);
  if (!attribute.valid()) return std::nullopt;
  std::vector<double> values(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))));
  if (values.empty() || H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()) < 0) return std::nullopt;
  return values;
}

std::optional<std::string> text_attribute(hid_t file, const std::string& object, const std::string& name) {
  const Handle attribute = open_attribute(file, object, name);
  if (!attribute.valid()) return std::nullopt;
  const Handle type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1)
    return std::nullopt;
  if (H5Tis_variable_str(type) > 0) {
    char* letters = nullptr;
    if (H5Aread(attribute, type, static_cast<void*>(&letters)) < 0 || letters == nullptr) return std::nullopt;
    std::string text = letters;
    H5free_memory(letters);
    return text;
  }
  std::string text(H5Tget_size(type), '\0');
  if (H5Aread(attribute, type, text.data()) < 0) return std::nullopt;
  return text.substr(0, text.find('\0'));
}

}  // namespace miniclust::app::h5
