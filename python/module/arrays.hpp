#pragma once

// Arrays between Python and the library, without copies of the large ones.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "core/arrays/cluster.hpp"

namespace miniclust::python {

namespace nb = nanobind;

/// Anything with the buffer protocol or DLPack.
using Array = nb::ndarray<nb::ro>;
template <class T>
using HostArray = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

inline bool is_on_gpu(const Array& array) {
  const int type = array.device_type();
  return type == nb::device::cuda::value || type == nb::device::cuda_managed::value ||
         type == nb::device::rocm::value;
}

template <class T>
ArrayRef<T> typed_reference(const Array& array) {
  const bool matrix = array.ndim() == 2;
  return {static_cast<const T*>(array.data()), array.shape(0),  matrix ? array.shape(1) : 1, array.stride(0),
          matrix ? array.stride(1) : 1,        is_on_gpu(array)};
}

inline AnyArray reference_to(const std::optional<Array>& array) {
  if (!array) return {};
  if (array->ndim() != 1 && array->ndim() != 2) throw InputError("an array must have one or two dimensions");
  if (array->dtype() == nb::dtype<float>()) return typed_reference<float>(*array);
  if (array->dtype() == nb::dtype<double>()) return typed_reference<double>(*array);
  if (array->dtype() == nb::dtype<std::int64_t>()) return typed_reference<std::int64_t>(*array);
  throw InputError("an array must hold float32, float64 or int64");
}

/// A flat NumPy array that owns `values`.
template <class T>
nb::object to_numpy(std::vector<T>& values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  owned->reserve(1);  // An empty array needs an address too.
  const nb::capsule owner(owned.get(),
                          [](void* held) noexcept { delete static_cast<std::vector<T>*>(held); });
  std::vector<T>& held = *owned.release();
  return nb::ndarray<nb::numpy, T>(held.data(), {held.size()}, owner).cast();
}

inline nb::dict to_numpy(NamedArrays& arrays) {
  nb::dict named;
  for (auto& [name, values] : arrays) named[name.c_str()] = to_numpy(values);
  return named;
}

template <class T>
std::vector<T> to_vector(nb::handle object) {
  const auto array = nb::cast<HostArray<T>>(object);
  return {array.data(), array.data() + array.size()};
}

inline NamedArrays to_named_arrays(const nb::dict& named) {
  NamedArrays arrays;
  for (const auto [name, values] : named) arrays[nb::str(name).c_str()] = to_vector<double>(values);
  return arrays;
}

}  // namespace miniclust::python
