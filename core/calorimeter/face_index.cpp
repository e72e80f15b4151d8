#include "core/calorimeter/face_index.hpp"

namespace miniclust {

Vector<int> events_of_points(const ExecSpace& exec, const Vector<std::int64_t>& offsets, std::size_t count) {
  return tabulate<int>(
      exec, "miniclust::calorimeter::events_of_points", count,
      KOKKOS_LAMBDA(std::int64_t i) { return find_interval(offsets.data(), offsets.extent_int(0) - 1, i); });
}

template <class Real>
FaceIndex<Real> index_points(const ExecSpace& exec, const FacePoints<Real>& points, double band_height) {
  using Entry = typename FaceIndex<Real>::Entry;
  const std::size_t count = points.x.size();
  FaceIndex<Real> index{
      points, static_cast<Real>(band_height), {}, events_of_points(exec, points.offsets, count)};
  const Vector<Entry> entries = tabulate<Entry>(
      exec, "miniclust::calorimeter::index_points", count, KOKKOS_LAMBDA(std::int64_t i) {
        return Entry{index.band_of(index.points.y(i)), index.points.x(i), index.points.y(i), i};
      });
  index.entries = sort_within_events(exec, points.offsets, index.events, entries);
  return index;
}

MINICLUST_INSTANTIATE(index_points);

}  // namespace miniclust
