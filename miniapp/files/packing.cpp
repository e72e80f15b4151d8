#include "miniapp/files/packing.hpp"

#include <strings.h>

#include <algorithm>
#include <cmath>

namespace miniclust::app {
namespace {

bool is_netcdf_variable(hid_t dataset) {
  return H5Aexists(dataset, "_Netcdf4Coordinates") > 0 || H5Aexists(dataset, "_Netcdf4Dimid") > 0 ||
         H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0;
}

}  // namespace

Packing::Packing(const h5::Dataset& dataset) {
  const hid_t type = dataset.type();
  const std::size_t bytes = H5Tget_size(type);
  const auto numbers = [&](const char* name) {
    return h5::number_attribute<long double>(dataset.id(), ".", name).value_or(std::vector<long double>());
  };
  if (H5Tget_class(type) == H5T_INTEGER &&
      strcasecmp(h5::text_attribute(dataset.id(), ".", "_Unsigned").value_or("").c_str(), "true") == 0)
    wrap_ = H5Tget_sign(type) == H5T_SGN_2 ? std::ldexp(1.0L, static_cast<int>(8 * bytes)) : 0;
  // An attribute may be wider than the numbers that it is compared with.
  const bool single = H5Tget_class(type) == H5T_FLOAT && bytes == sizeof(float);
  const auto as_stored = [&](const char* name) {
    std::vector<long double> values = numbers(name);
    for (long double& value : values)
      value = single ? static_cast<float>(value) : value < 0 ? value + wrap_ : value;
    return values;
  };

  missing_ = as_stored("_FillValue");
  // Without that attribute netCDF has a default, except for bytes, all of whose values may be data.
  if (missing_.empty() && bytes > 1 && wrap_ == 0 && is_netcdf_variable(dataset.id()) &&
      dataset.fill_value() != 0)
    missing_ = {dataset.fill_value()};
  for (const long double value : as_stored("missing_value")) missing_.push_back(value);
  std::erase_if(missing_, [](long double value) { return std::isnan(value); });

  if (const auto range = as_stored("valid_range"); range.size() == 2) {
    least_ = range[0];
    most_ = range[1];
  } else {
    for (const long double value : as_stored("valid_min")) least_ = value;
    for (const long double value : as_stored("valid_max")) most_ = value;
  }
  if (const auto scale = numbers("scale_factor"); !scale.empty()) scale_ = static_cast<double>(scale[0]);
  if (const auto offset = numbers("add_offset"); !offset.empty()) offset_ = static_cast<double>(offset[0]);
}

bool Packing::is_plain() const {
  return !scales() && wrap_ == 0 && missing_.empty() && least_ == -unbounded && most_ == unbounded;
}

template <class T>
void Packing::unpack(std::span<T> numbers) const {
  if (is_plain()) return;
  const std::vector<T> missing(missing_.begin(), missing_.end());
  const auto wrap = static_cast<T>(wrap_);
  const auto least = static_cast<T>(least_);
  const auto most = static_cast<T>(most_);
  for (T& number : numbers) {
    if (number < 0) number += wrap;
    const bool valid =
        number >= least && number <= most && std::ranges::find(missing, number) == missing.end();
    number = valid ? static_cast<T>(number * scale_ + offset_) : std::numeric_limits<T>::quiet_NaN();
  }
}

template void Packing::unpack(std::span<float>) const;
template void Packing::unpack(std::span<double>) const;
template void Packing::unpack(std::span<long double>) const;

}  // namespace miniclust::app
