#pragma once

// Finds the points of an event that lie near one of them, in a time that does not grow with the event's area.

#include "core/calorimeter/batch.hpp"

namespace miniclust {

/// The event of each of `count` points, where event i has those from offsets(i).
Vector<int> events_of_points(const ExecSpace& exec, const Vector<std::int64_t>& offsets, std::size_t count);

/// Sorts each event's `items` by their operator <, under which no two are equal. It merges four runs at a
/// time with a thread for each item, so one large event fills a device as many small ones do.
template <class Item>
static Vector<Item> sort_within_events(const ExecSpace& exec, const Vector<std::int64_t>& offsets,
                                       const Vector<int>& events, Vector<Item> items) {
  const char* label = "miniclust::calorimeter::sort_within_events";
  const auto longest = max_of<std::int64_t>(
      exec, label, offsets.extent(0) - 1,
      KOKKOS_LAMBDA(std::int64_t event) { return offsets(event + 1) - offsets(event); });
  Vector<Item> merged = make_vector<Item>(exec, label, items.size());
  for (int run = 1; run < longest; run *= 4) {
    Kokkos::parallel_for(
        label, range(exec, items.size()), KOKKOS_LAMBDA(std::int64_t i) {
          const Item item = items(i);
          const auto own = static_cast<int>(i - offsets(events(i)));
          const std::int64_t group = i - (own & (4 * run - 1));
          const std::int64_t end = Kokkos::min(group + std::int64_t{4} * run, offsets(events(i) + 1));
          std::int64_t place = group;
          for (std::int64_t first = group; first < end; first += run) {
            std::int64_t low = first;
            for (std::int64_t left = Kokkos::min(first + run, end) - first; left > 0; left /= 2)
              if (items(low + left / 2) < item) low += left - left / 2;
            place += low - first;
          }
          merged(place) = item;
        });
    std::swap(items, merged);
  }
  return items;
}

/// Each event's points in horizontal bands, and by x within a band.
template <class Real>
struct FaceIndex {
  struct Entry {
    std::int64_t band;
    Real x;
    Real y;
    std::int64_t point;

    KOKKOS_FUNCTION bool operator<(const Entry& other) const {
      if (band != other.band) return band < other.band;
      return x != other.x ? x < other.x : point < other.point;
    }
  };

  FacePoints<Real> points;
  Real band_height;
  Vector<Entry> entries;
  Vector<int> events;  ///< Of each point.

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t band_of(Real y) const {
    return static_cast<std::int64_t>(Kokkos::floor(Kokkos::clamp(y / band_height, Real(-1e15), Real(1e15))));
  }

  /// Calls `visit(other, squared distance)` for the points within `radius` of `point`, itself included.
  template <class Visit>
  KOKKOS_FUNCTION void for_each_near(std::int64_t point, Real radius, const Visit& visit) const {
    const Real x = points.x(point);
    const Real y = points.y(point);
    const std::int64_t end = points.offsets(events(point) + 1);
    const auto skip_to = [&](std::int64_t low, std::int64_t band) {
      for (std::int64_t left = end - low; left > 0; left /= 2) {
        const Entry& entry = entries(low + left / 2);
        if (entry.band < band || (entry.band == band && entry.x < x - radius)) low += left - left / 2;
      }
      return low;
    };
    const std::int64_t last_band = band_of(y + radius);
    std::int64_t i = skip_to(points.offsets(events(point)), band_of(y - radius));
    while (i < end && entries(i).band <= last_band) {
      const Entry entry = entries(i++);
      if (entry.x < x - radius || entry.x > x + radius) {
        i = skip_to(i, entry.x < x ? entry.band : entry.band + 1);
        continue;
      }
      const Real dy = entry.y - y;
      const Real distance = (entry.x - x) * (entry.x - x) + dy * dy;
      if (distance <= radius * radius) visit(entry.point, distance);
    }
  }
};

/// Searches are quickest if their radius is about `band_height`.
template <class Real>
FaceIndex<Real> index_points(const ExecSpace& exec, const FacePoints<Real>& points, double band_height);

/// Point i has the neighbours from items(starts(i)) up to items(starts(i + 1)).
struct NeighborLists {
  Vector<std::int64_t> starts;
  Vector<std::int64_t> items;
};

/// For each point a, the points b within `radius(a)` for which `keep(a, b)` holds.
template <class Real, class Radius, class Keep>
static NeighborLists list_neighbors(const ExecSpace& exec, const FaceIndex<Real>& index, const Radius& radius,
                                    const Keep& keep) {
  const std::int64_t count = index.entries.size();
  NeighborLists lists{make_vector<std::int64_t>(exec, "miniclust::calorimeter::neighbor_starts", count + 1),
                      {}};
  for (const bool counting : {true, false}) {
    if (!counting)
      lists.items = make_vector<std::int64_t>(exec, "miniclust::calorimeter::neighbors",
                                              exclusive_sum(exec, lists.starts));
    Kokkos::parallel_for(
        "miniclust::calorimeter::list_neighbors", range(exec, count + 1), KOKKOS_LAMBDA(std::int64_t a) {
          std::int64_t place = counting ? 0 : lists.starts(a);
          if (a < count)
            index.for_each_near(a, radius(a), [&](std::int64_t b, Real /*distance*/) {
              if (!keep(a, b)) return;
              if (!counting) lists.items(place) = b;
              ++place;
            });
          if (counting) lists.starts(a) = place;
        });
  }
  return lists;
}

}  // namespace miniclust
