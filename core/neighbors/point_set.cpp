#include "core/neighbors/point_set.hpp"

#include "core/neighbors/search_tree.hpp"
#include "core/numerics/weights.hpp"
#include "core/portable/distinct.hpp"

namespace miniclust {
namespace {

/// Points that each stand for some input rows. Their first rows rise.
template <class Real>
struct Items {
  Matrix<const Real> points;
  Vector<const GlobalId> rows;          ///< Empty if item i is input row `first_row + i` alone.
  Vector<const GlobalId> multiplicity;  ///< Empty if it is 1 for each.
  GlobalId first_row = 0;
};

enum class Order : std::uint8_t { by_row, by_tree };

/// Merges equal items. Fills the vertices' arrays and `arrived_vertex`.
template <class Real>
PointSet<Real> collapse(const ExecSpace& exec, const Items<Real>& items, Order sorted) {
  const DistinctRows distinct = find_distinct_rows(exec, items.points);
  const auto order = distinct.first;
  const auto group = distinct.group;
  if (sorted == Order::by_tree) sort_into_tree_order(exec, items.points, order);

  const auto rows = make_vector<GlobalId>(exec, "miniclust::point_set::rows", order.size());
  const auto multiplicity = make_vector<GlobalId>(exec, "miniclust::point_set::multiplicity", order.size());
  const auto vertex_of_group = make_vector<LocalId>(exec, "miniclust::point_set::vertex", order.size());
  const bool single = items.multiplicity.size() == 0;
  const bool plain = items.rows.size() == 0;
  Kokkos::parallel_for(
      "miniclust::point_set::first_items", range(exec, order.size()), KOKKOS_LAMBDA(std::int64_t v) {
        const LocalId item = order(v);
        vertex_of_group(group(item)) = static_cast<LocalId>(v);
        rows(v) = plain ? items.first_row + item : items.rows(item);
        multiplicity(v) = single ? 1 : items.multiplicity(item);
      });
  const bool repeats = order.size() < group.size();
  Kokkos::parallel_for(
      "miniclust::point_set::other_items", range(exec, group.size()), KOKKOS_LAMBDA(std::int64_t item) {
        const LocalId v = vertex_of_group(group(item));
        group(item) = v;
        if (repeats && order(v) != item)
          Kokkos::atomic_add(&multiplicity(v), single ? 1 : items.multiplicity(item));
      });

  PointSet<Real> set;
  set.points = gather(exec, "miniclust::point_set::points", items.points, order);
  set.rows = rows;
  set.multiplicity = multiplicity;
  set.arrived_vertex = group;
  return set;
}

}  // namespace

template <class Real>
PointSet<Real> make_point_set(const Context& context, Matrix<const Real> points,
                              const std::vector<double>& periods, const Vector<const GlobalId>& units) {
  const auto count = static_cast<GlobalId>(points.extent(0));
  check_local_count(context.comm, count);
  const std::vector<GlobalId> offsets = context.comm.offsets(count);
  Items<Real> items{std::exchange(points, {}), {}, units, offsets[context.comm.rank()]};

  Vector<LocalId> row_item;
  Router router;
  if (context.comm.size() > 1) {
    // Repeats merge before they travel, or one rank would receive them all.
    const PointSet<Real> mine = collapse(context.exec, std::exchange(items, {}), Order::by_row);
    row_item = mine.arrived_vertex;
    router = Router(context, partition_points<Real>(context, mine.points));
    items.points = router.forward(context, mine.points);
    items.rows = router.forward(context, mine.rows);
    items.multiplicity = router.forward(context, mine.multiplicity);
  }
  PointSet<Real> set = collapse(context.exec, items, Order::by_tree);
  set.row_item = row_item;
  set.router = router;
  set.total_vertices = context.comm.sum(static_cast<GlobalId>(set.rows.size()));
  set.total_rows = offsets.back();
  set.total_multiplicity = context.comm.any(units.size() > 0) ? sum_units(context, units) : set.total_rows;
  set.periods = periods;
  return set;
}

MINICLUST_INSTANTIATE(make_point_set);

}  // namespace miniclust
