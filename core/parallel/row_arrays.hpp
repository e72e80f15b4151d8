#pragma once

// Device arrays, to and from the arrays of a checkpoint.

#include "core/parallel/context.hpp"

namespace miniclust {

template <class View>
RowArray to_row_array(const ExecSpace& exec, const View& values) {
  using T = typename View::non_const_value_type;
  RowArray array{values.extent(1) * sizeof(T), std::vector<std::byte>(values.size() * sizeof(T))};
  copy_to_host(exec, values, reinterpret_cast<T*>(array.data.data()));
  return array;
}

template <class T>
Matrix<T> from_row_array(const ExecSpace& exec, const RowArray& array) {
  const auto values = make_matrix<T>(exec, "miniclust::checkpoint::rows", array.data.size() / array.row_bytes,
                                     array.row_bytes / sizeof(T));
  copy_to_device(exec, reinterpret_cast<const T*>(array.data.data()), values);
  return values;
}

}  // namespace miniclust
