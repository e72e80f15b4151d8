#include "core/neighbors/images.hpp"

#include "core/portable/periodic.hpp"

namespace miniclust {
namespace {

template <class Real>
struct Faces {
  int count = 0;
  Kokkos::Array<int, max_periodic_columns> column{};
  Kokkos::Array<Real, max_periodic_columns> period{};

  /// Calls `use(crossed)` for each image of `point`, with a bit for each column whose nearer face it crosses.
  template <class Use>
  KOKKOS_FUNCTION void for_images(const Real* point, Real radius, const Use& use) const {
    const auto squared_gap = [&](int f) {
      const Real gap = Kokkos::min(point[column[f]], period[f] - point[column[f]]);
      return gap * gap;
    };
    unsigned near = 0;
    for (int f = 0; f < count; ++f) near |= (squared_gap(f) <= radius ? 1U : 0U) << f;
    for (unsigned crossed = near; crossed != 0; crossed = (crossed - 1) & near) {
      Real sum = 0;
      for (int f = 0; f < count; ++f) sum += (crossed >> f & 1U) != 0 ? squared_gap(f) : 0;
      if (sum <= radius) use(crossed);
    }
  }
};

/// The slots in `joint` of the ghosts of two halos, one after the other.
Vector<LocalId> join_halos(const Context& context, const Halo& first, const Halo& second, Halo& joint) {
  const auto both = concatenate(context.exec, first.ghost_ids(), second.ghost_ids());
  const auto slots = make_vector<LocalId>(context.exec, "miniclust::images::slots", both.size());
  joint = Halo(context, first.owned(), both, slots);
  return slots;
}

void rename_ghosts(const ExecSpace& exec, const Vector<LocalId>& entries, LocalId owned,
                   const LocalId* slots) {
  Kokkos::parallel_for(
      "miniclust::images::rename", range(exec, entries.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (entries(i) >= owned) entries(i) = slots[entries(i) - owned];
      });
}

}  // namespace

template <class Real>
Images<Real> find_images(const Context& context, const Matrix<const Real>& points,
                         const Vector<const Real>& radii, const std::vector<double>& periods) {
  const ExecSpace& exec = context.exec;
  Faces<Real> faces;
  for (std::size_t j = 0; j < periods.size(); ++j) {
    if (periods[j] == 0) continue;
    faces.column[faces.count] = static_cast<int>(j);
    faces.period[faces.count++] = static_cast<Real>(periods[j]);
  }
  const auto count_images = KOKKOS_LAMBDA(std::int64_t i) {
    int count = 0;
    faces.for_images(&points(i, 0), radii(radii.size() > 1 ? i : 0), [&](unsigned) { ++count; });
    return count;
  };
  const auto near = select_indices(
      exec, "miniclust::images::near", points.extent(0),
      KOKKOS_LAMBDA(std::int64_t i) { return count_images(i) > 0; });
  const auto starts = tabulate<GlobalId>(
      exec, "miniclust::images::starts", near.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return count_images(near(i)); });
  const GlobalId total = exclusive_sum(exec, starts);
  check_local_count(context.comm, total + static_cast<GlobalId>(points.extent(0)));
  const Images<Real> images{make_vector<LocalId>(exec, "miniclust::images::sources", total),
                            make_like(exec, "miniclust::images::points", points, total)};
  Kokkos::parallel_for(
      "miniclust::images::list", range(exec, near.size()), KOKKOS_LAMBDA(std::int64_t n) {
        const LocalId i = near(n);
        GlobalId place = starts(n);
        faces.for_images(&points(i, 0), radii(radii.size() > 1 ? i : 0), [&](unsigned crossed) {
          images.source(place) = i;
          Real* image = &images.points(place++, 0);
          for (int j = 0; j < points.extent_int(1); ++j) image[j] = points(i, j);
          for (int f = 0; f < faces.count; ++f) {
            Real& x = image[faces.column[f]];
            if ((crossed >> f & 1U) != 0) x += 2 * x < faces.period[f] ? faces.period[f] : -faces.period[f];
          }
        });
      });
  return images;
}

template <class Real>
void merge_images(const Context& context, const Vector<const GlobalId>& rows, bool own_points,
                  const Vector<const LocalId>& source, const NeighborGraph<Real>& found,
                  NeighborGraph<Real>& graph) {
  const ExecSpace& exec = context.exec;
  if (context.comm.size() > 1) {
    const Halo before = graph.halo;
    const auto slots = join_halos(context, before, found.halo, graph.halo);
    rename_ghosts(exec, flat(graph.neighbors), before.owned(), slots.data());
    rename_ghosts(exec, flat(found.neighbors), before.owned(), slots.data() + before.ghost_ids().size());
    exec.fence("miniclust::images::rename");
  }
  const auto row = graph.halo.with_ghosts(context, rows);
  const auto neighbors = graph.neighbors;
  const auto distances = graph.distances;
  const auto offered = found.neighbors;
  const auto offered_distances = found.distances;
  const int k = neighbors.extent_int(1);
  const std::int64_t count = source.size();
  Kokkos::parallel_for(
      "miniclust::images::merge", range(exec, count), KOKKOS_LAMBDA(std::int64_t start) {
        const LocalId query = source(start);
        if (start > 0 && source(start - 1) == query) return;
        for (std::int64_t image = start; image < count && source(image) == query; ++image) {
          for (int j = 0; j < offered.extent_int(1) && offered(image, j) != no_neighbor; ++j) {
            const LocalId vertex = offered(image, j);
            if (own_points && vertex == query) continue;
            // A vertex that is in the list already can only move up, from its present place.
            int length = 1;
            while (length < k && neighbors(query, length - 1) != vertex) ++length;
            insert_neighbor(&distances(query, 0), &neighbors(query, 0), length, 1,
                            offered_distances(image, j), vertex, [&](LocalId slot) { return row(slot); });
          }
        }
      });
}

MINICLUST_INSTANTIATE(find_images);
MINICLUST_INSTANTIATE(merge_images);

}  // namespace miniclust
