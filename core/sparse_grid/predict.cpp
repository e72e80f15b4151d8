#include "core/sparse_grid/predict.hpp"

#include "core/neighbors/neighbor_graph.hpp"
#include "core/numerics/scaling.hpp"
#include "core/parallel/stage.hpp"
#include "core/sparse_grid/kernels.hpp"
#include "core/sparse_grid/unit_cube.hpp"

namespace miniclust {

template <class Real>
SparseGridPrediction<Real> predict_sparse_grid(const Context& context, const SparseGridPredictor<Real>& known,
                                               const Matrix<const Real>& points) {
  const ExecSpace& exec = context.exec;
  find_bounds(context, points);  // Refuses values that are not finite.
  const Matrix<const Real> scaled = apply_scaling(exec, points, known.model.scaling);
  Vector<Real> density;
  {
    Stage stage(context, "evaluate");
    density = make_density<Real>(exec, known.model, {})
                  ->evaluate(exec, {project(exec, scaled, known.model.axes), {}}, stage.record);
  }

  Stage stage(context, "neighbors");
  const PointSet<Real> set =
      make_point_set<Real>(context, apply_scaling(exec, known.points, known.model.scaling));
  const NeighborGraph<Real> nearest = find_nearest(context, set, scaled, 1, stage.record);
  const Matrix<GlobalId> rows = neighbor_rows(context, set, nearest);
  const Vector<Label> labels = fetch_rows(context, known.labels, flat(rows));
  const Vector<Real> reach = fetch_rows(context, known.reach, flat(rows));
  const auto distances = flat(nearest.distances);
  const double threshold = known.threshold.value_or(-std::numeric_limits<double>::infinity());
  Kokkos::parallel_for(
      "miniclust::predict::mark_noise", range(exec, labels.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (distances(i) > 0 && (distances(i) > reach(i) || density(i) < threshold)) labels(i) = noise_label;
      });
  return {labels, density};
}

MINICLUST_INSTANTIATE(predict_sparse_grid);

}  // namespace miniclust
