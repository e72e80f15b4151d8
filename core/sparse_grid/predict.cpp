#include "core/sparse_grid/predict.hpp"

#include "core/neighbors/nearest_labels.hpp"
#include "core/numerics/conditioning.hpp"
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
  const SparseGridModel& model = known.model;
  const auto in_graph = [&](const Matrix<const Real>& rows) {
    return model.columns.empty() ? apply_scaling(exec, rows, model.scaling)
                                 : apply_conditioning(exec, rows, model.columns);
  };
  // The columns' tails, and then the cube's scaling.
  std::vector<ColumnMap> to_cube = model.columns;
  for (std::size_t j = 0; j < to_cube.size(); ++j) {
    to_cube[j].origin = model.scaling.origin[j];
    to_cube[j].factor = model.scaling.factor[j];
  }
  const std::vector<double> zeros(points.extent(1));
  const Matrix<const Real> scaled =
      to_cube.empty() ? in_graph(points)
                      : apply_scaling<Real>(exec, apply_conditioning(exec, points, to_cube),
                                            {zeros, std::vector(zeros.size(), 1.0), model.scaling.shift});
  Vector<Real> density;
  {
    Stage stage(context, "evaluate");
    density = make_density<Real>(exec, known.model, {})
                  ->evaluate(exec, {project(exec, scaled, known.model.axes), {}}, stage.record);
  }

  const NearestLabels<Real> nearest =
      label_by_nearest<Real>(context, in_graph(known.points), known.labels, known.reach, in_graph(points));
  const auto labels = nearest.labels;
  const auto distances = flat(nearest.distances);
  const double threshold = known.threshold.value_or(-std::numeric_limits<double>::infinity());
  Kokkos::parallel_for(
      "miniclust::predict::mark_noise", range(exec, labels.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (distances(i) > 0 && density(i) < threshold) labels(i) = noise_label;
      });
  return {labels, density};
}

MINICLUST_INSTANTIATE(predict_sparse_grid);

}  // namespace miniclust
