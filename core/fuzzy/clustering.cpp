#include <algorithm>
#include <cmath>

#include "core/fuzzy/assign.hpp"
#include "core/fuzzy/params.hpp"
#include "core/graph/labels.hpp"
#include "core/numerics/scaling.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

/// Counts one sweep for the labels, two for the scores and two for the memberships.
template <class Real>
void count_work(StageRecord& record, const PointBlocks<Real>& points, int clusters, bool scores,
                bool memberships) {
  const auto rows = static_cast<double>(points.count);
  const double d = points.dimensions;
  record.flops = rows * clusters * (3 * d + (scores ? 6 * d + 12 : 0) + (memberships ? 6 * d + 13 : 0));
  record.bytes =
      rows * ((d + (scores ? d : 0) + (memberships ? d + clusters : 0)) * sizeof(Real) + sizeof(Label));
}

void check_model(const FuzzyModel& model, int dimensions) {
  const auto finite = [](const std::vector<double>& values) {
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  };
  const std::size_t width = model.frame.origin.size();
  if (width == 0 || model.frame.factor.size() != width || model.centers.size() % width != 0 ||
      model.clusters() < 2 || !finite(model.centers) || !finite(model.frame.origin) ||
      !finite(model.frame.factor) || !(model.fuzzifier > 1 && model.fuzzifier <= max_fuzzifier))
    throw InputError("the stored model is damaged: its centres, scaling and fuzzifier do not fit together");
  if (dimensions != model.dimensions())
    throw InputError(
        concat("the points have ", dimensions, " columns, but the model has ", model.dimensions()));
}

}  // namespace

template <class Real>
FuzzyClustering<Real> make_clustering(const Context& context, const PointBlocks<Real>& points,
                                      const Frame& frame, const std::vector<double>& centers,
                                      double fuzzifier, bool memberships) {
  Stage stage(context, "assign");
  const int clusters = static_cast<int>(centers.size()) / points.dimensions;
  // Labels come from the centres as they are stored, so that a prediction repeats them exactly.
  const std::vector<double> stored = out_of_frame(frame.map, centers);
  FuzzyClustering<Real> result;
  result.labels = label_points(context.exec, points, into_frame(frame.map, stored));
  std::vector<Label> order = number_by_first_row(context, result.labels, clusters);
  for (Label k = 0; k < clusters; ++k)
    if (std::ranges::find(order, k) == order.end()) order.push_back(k);
  result.model = {{}, fuzzifier, frame.map};
  for (const Label k : order)
    std::copy_n(&stored[k * points.dimensions], points.dimensions, std::back_inserter(result.model.centers));
  const std::vector<double> ordered = into_frame(frame.map, result.model.centers);
  result.scores = score_centers(context, points, ordered, fuzzifier, frame.unit);
  if (memberships) result.memberships = tabulate_memberships(context.exec, points, ordered, fuzzifier);
  count_work(stage.record, points, clusters, true, memberships);
  return result;
}

template <class Real>
FuzzyClustering<Real> predict_fuzzy(const Context& context, const FuzzyModel& model,
                                    const Matrix<const Real>& points, bool memberships) {
  check_model(model, points.extent_int(1));
  Stage stage(context, "assign");
  find_bounds(context, points);  // Refuses values that are not finite.
  const auto blocks = make_local_point_blocks<Real>(context.exec, points, model.frame);
  const std::vector<double> centers = into_frame(model.frame, model.centers);
  FuzzyClustering<Real> result;
  result.model = model;
  result.labels = label_points(context.exec, blocks, centers);
  if (memberships) result.memberships = tabulate_memberships(context.exec, blocks, centers, model.fuzzifier);
  count_work(stage.record, blocks, model.clusters(), false, memberships);
  return result;
}

template <class Real>
Matrix<Real> find_memberships(const ExecSpace& exec, const FuzzyModel& model,
                              const Matrix<const Real>& points) {
  return tabulate_memberships(exec, make_local_point_blocks<Real>(exec, points, model.frame),
                              into_frame(model.frame, model.centers), model.fuzzifier);
}

MINICLUST_INSTANTIATE(find_memberships);
MINICLUST_INSTANTIATE(make_clustering);
MINICLUST_INSTANTIATE(predict_fuzzy);

}  // namespace miniclust
