#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "core/portable/types.hpp"

namespace miniclust {

using ExecSpace = Kokkos::DefaultExecutionSpace;
using MemorySpace = ExecSpace::memory_space;

/// True on CUDA and HIP. It chooses tile sizes and instructions. Where it would choose between two
/// algorithms, it is only the default of a parameter, so that the CPU tests run both.
inline constexpr bool on_gpu = !Kokkos::SpaceAccessibility<Kokkos::HostSpace, MemorySpace>::accessible ||
                               !std::is_same_v<ExecSpace, Kokkos::DefaultHostExecutionSpace>;

/// Arrays in device memory. Matrices are row-major on every back end, like the files.
template <class T>
using Vector = Kokkos::View<T*, Kokkos::LayoutRight, MemorySpace>;
template <class T>
using Matrix = Kokkos::View<T**, Kokkos::LayoutRight, MemorySpace>;

using Range = Kokkos::RangePolicy<ExecSpace, Kokkos::IndexType<std::int64_t>>;
using Teams = Kokkos::TeamPolicy<ExecSpace>;
using Team = Teams::member_type;

/// Compiles a function template for both precisions.
#define MINICLUST_INSTANTIATE(function)               \
  template decltype(function<float>) function<float>; \
  template decltype(function<double>) function<double>

/// The policy for `for i in [0, count)`.
template <class Count>
Range range(const ExecSpace& exec, Count count) {
  return {exec, 0, static_cast<std::int64_t>(count)};
}

template <class A, class B>
KOKKOS_INLINE_FUNCTION constexpr auto ceil_div(A a, B b) {
  return (a + b - 1) / b;
}

namespace detail {

enum class Direction : std::uint8_t { within_device, to_host, to_device };
void copy_bytes(const ExecSpace& exec, void* to, const void* from, std::size_t bytes, Direction direction);
/// `value` has 1, 4 or 8 bytes.
void fill_bytes(const ExecSpace& exec, void* to, std::size_t count, const void* value,
                std::size_t value_bytes);
/// Lets a running method free buffers that it keeps for reuse, before so many bytes are allocated.
void make_room(const ExecSpace& exec, std::size_t bytes);

}  // namespace detail

/// A vector or matrix whose elements are not yet set.
template <class T>
Vector<T> make_vector(const ExecSpace& exec, const std::string& label, std::size_t size) {
  detail::make_room(exec, size * sizeof(T));
  return Vector<T>(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, label), size);
}
template <class T>
Matrix<T> make_matrix(const ExecSpace& exec, const std::string& label, std::size_t rows,
                      std::size_t columns) {
  detail::make_room(exec, rows * columns * sizeof(T));
  return Matrix<T>(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, label), rows, columns);
}

/// The common element types are compiled once, and reuse buffers while a method runs.
#define MINICLUST_DECLARE_ALLOCATIONS(T)                                                    \
  template <>                                                                               \
  Vector<T> make_vector(const ExecSpace& exec, const std::string& label, std::size_t size); \
  template <>                                                                               \
  Matrix<T> make_matrix(const ExecSpace& exec, const std::string& label, std::size_t rows,  \
                        std::size_t columns)
MINICLUST_DECLARE_ALLOCATIONS(std::uint8_t);
MINICLUST_DECLARE_ALLOCATIONS(std::int32_t);
MINICLUST_DECLARE_ALLOCATIONS(std::uint32_t);
MINICLUST_DECLARE_ALLOCATIONS(std::int64_t);
MINICLUST_DECLARE_ALLOCATIONS(std::uint64_t);
MINICLUST_DECLARE_ALLOCATIONS(float);
MINICLUST_DECLARE_ALLOCATIONS(double);

/// Sets every element of a contiguous view of numbers.
template <class View>
void fill(const ExecSpace& exec, const View& view, typename View::value_type value) {
  static_assert(sizeof value == 1 || sizeof value == 4 || sizeof value == 8);
  detail::fill_bytes(exec, view.data(), view.size(), &value, sizeof value);
}

/// Copies all of a contiguous view to the start of another.
template <class To, class From>
void copy(const ExecSpace& exec, const To& to, const From& from) {
  static_assert(std::is_same_v<typename To::value_type, typename From::non_const_value_type>);
  detail::copy_bytes(exec, to.data(), from.data(), from.size() * sizeof(*to.data()),
                     detail::Direction::within_device);
}

/// A vector of `size` copies of `value`.
template <class T>
Vector<T> make_filled(const ExecSpace& exec, const std::string& label, std::size_t size, T value) {
  const Vector<T> result = make_vector<T>(exec, label, size);
  fill(exec, result, value);
  return result;
}

/// The elements of a contiguous view as one vector, and a vector as one column. Neither owns the memory.
template <class View>
Vector<typename View::value_type> flat(const View& view) {
  return Vector<typename View::value_type>(view.data(), view.size());
}
template <class T>
Matrix<T> as_column(const Vector<T>& vector) {
  return Matrix<T>(vector.data(), vector.size(), 1);
}

/// The first `count` elements.
template <class T>
Vector<T> head(const Vector<T>& vector, std::size_t count) {
  return Kokkos::subview(vector, Kokkos::pair<std::size_t, std::size_t>(0, count));
}

/// The first `count` rows.
template <class T>
Matrix<T> head(const Matrix<T>& matrix, std::size_t count) {
  return Kokkos::subview(matrix, Kokkos::pair<std::size_t, std::size_t>(0, count), Kokkos::ALL);
}

/// Copies between a contiguous view and as many elements in host memory, and waits.
template <class View>
void copy_to_host(const ExecSpace& exec, const View& from, typename View::non_const_value_type* to) {
  detail::copy_bytes(exec, to, from.data(), from.size() * sizeof(*to), detail::Direction::to_host);
}
template <class View>
void copy_to_device(const ExecSpace& exec, const typename View::value_type* from, const View& to) {
  detail::copy_bytes(exec, to.data(), from, to.size() * sizeof(*from), detail::Direction::to_device);
}

template <class View>
std::vector<typename View::non_const_value_type> to_host(const ExecSpace& exec, const View& view) {
  std::vector<typename View::non_const_value_type> values(view.size());
  copy_to_host(exec, view, values.data());
  return values;
}

template <class T>
Vector<T> to_device(const ExecSpace& exec, const std::string& label, const std::vector<T>& values) {
  const Vector<T> result = make_vector<T>(exec, label, values.size());
  copy_to_device(exec, values.data(), result);
  return result;
}

/// Row-major `values` as a matrix.
template <class T>
Matrix<T> to_device(const ExecSpace& exec, const std::string& label, const std::vector<T>& values,
                    std::size_t columns) {
  const Matrix<T> result = make_matrix<T>(exec, label, values.size() / columns, columns);
  copy_to_device(exec, values.data(), result);
  return result;
}

}  // namespace miniclust
