#pragma once

#include <cstdint>
#include <string>

#include "core/portable/views.hpp"

namespace miniclust {

/// A list to which threads add in no fixed order. It counts what does not fit.
template <class T>
struct Collector {
  Vector<T> items;
  Vector<std::int64_t> count;  ///< (1)

  KOKKOS_FUNCTION void add(const T& item) const {
    const std::int64_t place = Kokkos::atomic_fetch_add(&count(0), 1);
    if (place < static_cast<std::int64_t>(items.size())) items(place) = item;
  }
};

/// What `find(i, collector)` adds for the i in [0, count), in one pass if there is room from an earlier
/// call, and otherwise in two. The result lies in `collector`, until its next use.
template <class T, class Find>
static Vector<T> collect(const ExecSpace& exec, const std::string& label, std::int64_t count,
                         Collector<T>& collector, const Find& find) {
  if (collector.count.size() == 0) collector.count = make_vector<std::int64_t>(exec, label, 1);
  while (true) {
    const Collector<T> into = collector;
    fill(exec, into.count, 0);
    Kokkos::parallel_for(label, range(exec, count), KOKKOS_LAMBDA(std::int64_t i) { find(i, into); });
    const auto found = static_cast<std::size_t>(to_host(exec, into.count)[0]);
    if (found <= into.items.size()) return head(into.items, found);
    collector.items = make_vector<T>(exec, label, found + found / 2);
  }
}

}  // namespace miniclust
