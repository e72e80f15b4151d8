#pragma once

// Tabulation, reductions, compaction, prefix sums and gathers over device views.
//
// A function in a header that defines a KOKKOS_LAMBDA is static. nvcc keeps a lambda's copier in a variable
// of each object file, and calls a null one if the linker joins instances from two files.

#include <cstdint>
#include <string>

#include "core/portable/views.hpp"

namespace miniclust {

/// The vector of `value(i)` for the i in [0, count).
template <class T, class Value>
static Vector<T> tabulate(const ExecSpace& exec, const std::string& label, std::int64_t count,
                          const Value& value) {
  const Vector<T> values = make_vector<T>(exec, label, count);
  Kokkos::parallel_for(
      label, range(exec, count), KOKKOS_LAMBDA(std::int64_t i) { values(i) = static_cast<T>(value(i)); });
  return values;
}

/// A vector's values in another type.
template <class T, class From>
static Vector<T> convert(const ExecSpace& exec, const From& values) {
  return tabulate<T>(
      exec, "miniclust::select::convert", values.size(), KOKKOS_LAMBDA(std::int64_t i) { return values(i); });
}

/// How many of the i in [0, count) satisfy `holds(i)`.
template <class Holds>
static GlobalId count_where(const ExecSpace& exec, const std::string& label, std::int64_t count,
                            const Holds& holds) {
  GlobalId total = 0;
  Kokkos::parallel_reduce(
      label, range(exec, count), KOKKOS_LAMBDA(std::int64_t i, GlobalId& sum) { sum += holds(i) ? 1 : 0; },
      total);
  return total;
}

/// The greatest `value(i)` for the i in [0, count), or the lowest T if there are none.
template <class T, class Value>
static T max_of(const ExecSpace& exec, const std::string& label, std::int64_t count, const Value& value) {
  T greatest = 0;
  Kokkos::parallel_reduce(
      label, range(exec, count),
      KOKKOS_LAMBDA(std::int64_t i, T& most) { most = Kokkos::max<T>(most, value(i)); },
      Kokkos::Max<T>(greatest));
  return greatest;
}

/// Writes the i in [0, count) for which `keep(i)` holds, in order, to the start of `chosen`, and
/// returns how many there are. `keep` may be called twice for one i.
template <class Index, class Keep>
static std::int64_t select_into(const ExecSpace& exec, const std::string& label, std::int64_t count,
                                const Vector<Index>& chosen, const Keep& keep) {
  std::int64_t total = 0;
  Kokkos::parallel_scan(
      label, range(exec, count),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t& place, bool final) {
        if (!keep(i)) return;
        if (final) chosen(place) = static_cast<Index>(i);
        ++place;
      },
      total);
  return total;
}

/// As select_into, in a vector of just that length.
template <class Index = LocalId, class Keep>
Vector<Index> select_indices(const ExecSpace& exec, const std::string& label, std::int64_t count,
                             const Keep& keep) {
  const std::int64_t total = count_where(exec, label, count, keep);
  const Vector<Index> chosen = make_vector<Index>(exec, label, total);
  if (total > 0) select_into(exec, label, count, chosen, keep);
  return chosen;
}

/// Replaces each value by the sum of those before it, and returns the sum of all.
template <class T>
static T exclusive_sum(const ExecSpace& exec, const Vector<T>& values) {
  T total = 0;
  Kokkos::parallel_scan(
      "miniclust::select::exclusive_sum", range(exec, values.size()),
      KOKKOS_LAMBDA(std::int64_t i, T& sum, bool final) {
        const T value = values(i);
        if (final) values(i) = sum;
        sum += value;
      },
      total);
  return total;
}

/// A view with the rank, element type and width of `like`, and `rows` rows that are not yet set.
template <class View>
auto make_like(const ExecSpace& exec, const std::string& label, const View& like, std::size_t rows) {
  using T = typename View::non_const_value_type;
  if constexpr (View::rank == 1)
    return make_vector<T>(exec, label, rows);
  else
    return make_matrix<T>(exec, label, rows, like.extent(1));
}

/// Row i of `to` becomes row `indices(i)` of `from`. Both are contiguous vectors or matrices.
template <class From, class Indices, class To>
static void gather_into(const ExecSpace& exec, const From& from, const Indices& indices, const To& to) {
  const std::int64_t width = from.extent(1);
  const auto* source = from.data();
  auto* target = to.data();
  // A GPU thread copies one element, so that a row is read in one go; a CPU thread copies a row.
  const std::int64_t threads_per_row = on_gpu ? width : 1;
  Kokkos::parallel_for(
      "miniclust::select::gather", range(exec, indices.size() * threads_per_row),
      KOKKOS_LAMBDA(std::int64_t thread) {
        const std::int64_t step = on_gpu ? width : 1;
        const std::int64_t row = thread / step;
        for (std::int64_t column = thread % step; column < width; column += step)
          target[row * width + column] = source[indices(row) * width + column];
      });
}

template <class From, class Indices>
auto gather(const ExecSpace& exec, const std::string& label, const From& from, const Indices& indices) {
  const auto to = make_like(exec, label, from, indices.size());
  gather_into(exec, from, indices, to);
  return to;
}

/// `values(indices(i))`, or `absent` where that index is negative.
template <class T>
static Vector<T> gather_or(const ExecSpace& exec, const Vector<T>& values,
                           const Vector<const LocalId>& indices, T absent) {
  return tabulate<T>(
      exec, "miniclust::select::gather_or", indices.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return indices(i) < 0 ? absent : values(indices(i)); });
}

/// The rows of one contiguous vector or matrix, and then those of another.
template <class First, class Second>
auto concatenate(const ExecSpace& exec, const First& first, const Second& second) {
  const auto both =
      make_like(exec, "miniclust::select::concatenate", first, first.extent(0) + second.extent(0));
  copy(exec, both, first);
  copy(exec, decltype(flat(both))(both.data() + first.size(), second.size()), second);
  return both;
}

/// first, first + 1, ...
template <class T>
static Vector<T> make_sequence(const ExecSpace& exec, const std::string& label, std::size_t count,
                               T first = 0) {
  return tabulate<T>(exec, label, count, KOKKOS_LAMBDA(std::int64_t i) { return first + i; });
}

/// The place of each index in `order`, which is a permutation.
template <class Order>
static Vector<LocalId> inverse_permutation(const ExecSpace& exec, const Order& order) {
  const auto places = make_vector<LocalId>(exec, "miniclust::select::places", order.size());
  Kokkos::parallel_for(
      "miniclust::select::invert", range(exec, order.size()),
      KOKKOS_LAMBDA(std::int64_t i) { places(order(i)) = static_cast<LocalId>(i); });
  return places;
}

/// The last i with `starts[i] <= value`, among `count` rising starts of which the first qualifies.
template <class T>
KOKKOS_INLINE_FUNCTION int find_interval(const T* starts, int count, T value) {
  int low = 0;
  while (count > 1) {
    const int half = count / 2;
    if (starts[low + half] <= value) low += half;
    count -= half;
  }
  return low;
}

}  // namespace miniclust
