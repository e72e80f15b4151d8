#pragma once

// A thin layer over HDF5's C interface, for this folder alone. Nothing here communicates.

#include <hdf5.h>

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "miniapp/files/hdf5_start.hpp"

namespace miniclust::app::h5 {

/// Owns one identifier, which is negative if the call that made it failed.
class Handle {
 public:
  explicit Handle(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (valid()) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }
  [[nodiscard]] bool valid() const { return id_ >= 0; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

template <class T>
hid_t native_type() {
  if constexpr (std::is_same_v<T, float>)
    return H5T_NATIVE_FLOAT;
  else if constexpr (std::is_same_v<T, double>)
    return H5T_NATIVE_DOUBLE;
  else if constexpr (std::is_same_v<T, long double>)
    return H5T_NATIVE_LDOUBLE;
  else if constexpr (std::is_same_v<T, std::int32_t>)
    return H5T_NATIVE_INT32;
  else if constexpr (std::is_same_v<T, std::int64_t>)
    return H5T_NATIVE_INT64;
  else
    return H5T_NATIVE_UINT8;
}

/// The innermost message on the library's error stack. Any other HDF5 call clears that stack.
std::string last_error();

/// Opens a file to read, or throws InputError with the cause.
Handle open_file(const std::string& path);

/// Whether every link along the path `name` is there; the last may dangle.
bool has_link(hid_t file, const std::string& name);

/// The paths of all datasets that can be opened, up to a few hundred.
std::vector<std::string> list_datasets(hid_t file);

std::vector<hsize_t> extents(hid_t space);
std::string shape_text(const std::vector<hsize_t>& shape);
bool is_number(hid_t type);
std::string type_text(hid_t type);
std::vector<std::string> field_names(hid_t type);

/// Nothing if the attribute is absent or of another kind.
template <class T = double>
std::optional<std::vector<T>> number_attribute(hid_t file, const std::string& object,
                                               const std::string& name);
std::optional<std::string> text_attribute(hid_t file, const std::string& object, const std::string& name);
/// Empty if the dataset is absent or holds no texts.
std::vector<std::string> text_dataset(hid_t file, const std::string& name);

}  // namespace miniclust::app::h5
