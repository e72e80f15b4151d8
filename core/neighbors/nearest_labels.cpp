#include "core/neighbors/nearest_labels.hpp"

#include "core/neighbors/neighbor_graph.hpp"
#include "core/parallel/stage.hpp"

namespace miniclust {

template <class Real>
Vector<Real> find_reach(const ExecSpace& exec, const Vector<const Real>& radii,
                        const std::vector<ColumnMap>& columns) {
  double cell = 0;
  for (const ColumnMap& column : columns)
    cell += std::pow(column.step * column.factor / (column.tail_scale > 0 ? column.tail_scale : 1), 2);
  return tabulate<Real>(
      exec, "miniclust::predict::reach", radii.size(),
      KOKKOS_LAMBDA(std::int64_t v) { return static_cast<Real>(cell) + 9 * radii(v); });
}

template <class Real>
NearestLabels<Real> label_by_nearest(const Context& context, const Matrix<const Real>& known,
                                     const Vector<const Label>& labels, const Vector<const Real>& reach,
                                     const Matrix<const Real>& points, const std::vector<double>& periods) {
  Stage stage(context, "neighbors");
  const ExecSpace& exec = context.exec;
  const auto present = select_indices(
      exec, "miniclust::predict::present", reach.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return reach(i) >= 0; });
  const PointSet<Real> set =
      make_point_set<Real>(context, gather(exec, "miniclust::predict::known", known, present), periods);
  const NeighborGraph<Real> nearest = find_nearest(context, set, points, 1, stage.record);
  const GlobalId first = context.comm.offsets(static_cast<GlobalId>(reach.size()))[context.comm.rank()];
  const auto rows = fetch_rows(context,
                               tabulate<GlobalId>(
                                   exec, "miniclust::predict::rows", present.size(),
                                   KOKKOS_LAMBDA(std::int64_t i) { return first + present(i); }),
                               flat(neighbor_rows(context, set, nearest)));
  const Vector<Label> found = fetch_rows(context, labels, rows);
  const Vector<Real> limits = fetch_rows(context, reach, rows);
  const auto distances = nearest.distances;
  Kokkos::parallel_for(
      "miniclust::predict::mark_far", range(context.exec, found.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (distances(i, 0) > limits(i)) found(i) = noise_label;
      });
  return {found, rows, distances};
}

MINICLUST_INSTANTIATE(find_reach);
MINICLUST_INSTANTIATE(label_by_nearest);

}  // namespace miniclust
