#include "core/fuzzy/assign.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

#include "core/fuzzy/distances.hpp"
#include "core/fuzzy/validity.hpp"
#include "core/graph/labels.hpp"
#include "core/numerics/scaling.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

template <class Real>
struct Score {
  using value_type = ValiditySums<double>;
  using Points = PointPacks<Real>;

  PointBlocks<Real> points;
  Vector<const PanelColumn<Real>> panels;
  Membership<Real> membership;
  int clusters;

  KOKKOS_FUNCTION void operator()(std::int64_t group, value_type& sums) const {
    const std::int64_t first = group * Points::size;
    const Points nearest = find_nearest(points, first, panels.data(), clusters).distance;
    auto total = Points::filled(0);
    auto squares = Points::filled(0);
    auto spread = Points::filled(0);
    for_each_center(points, first, panels.data(), clusters, [&](int /*k*/, const Points& distances) {
      const Points affinity = affinities(nearest, distances, membership);
      const Points square = affinity * affinity;
      total = total + affinity;
      squares = squares + square;
      spread = spread.add_product(square, distances);
    });
    const auto weight = Points::load(points.weights_at(first));
    MINICLUST_UNROLL
    for (int p = 0; p < Points::packs; ++p) {
      const Pack<Real> share = weight.pack[p] / (total.pack[p] * total.pack[p]);
      sums += {sum_lanes<Real>(weight.pack[p]),
               sum_lanes<Real>(weight.pack[p] * membership.normalizer(total.pack[p]) * total.pack[p] *
                               nearest.pack[p]),
               sum_lanes<Real>(share * squares.pack[p]), sum_lanes<Real>(share * spread.pack[p])};
    }
  }
};

/// (points, clusters)
template <class Real>
Matrix<Real> tabulate_memberships(const ExecSpace& exec, const PointBlocks<Real>& points,
                                  const std::vector<double>& centers, double fuzzifier) {
  const int clusters = static_cast<int>(centers.size()) / points.dimensions;
  const auto panels = upload_panels<Real>(exec, centers, points.dimensions);
  const auto memberships = make_matrix<Real>(exec, "miniclust::assign::memberships", points.count, clusters);
  const Membership<Real> membership(fuzzifier);
  Kokkos::parallel_for(
      "miniclust::assign::memberships", own_groups(exec, points), KOKKOS_LAMBDA(std::int64_t group) {
        using Points = PointPacks<Real>;
        const std::int64_t first = group * Points::size;
        const std::int64_t first_row = first - points.first_own;
        const auto begin = static_cast<int>(Kokkos::max<std::int64_t>(0, -first_row));
        const auto end = static_cast<int>(Kokkos::min<std::int64_t>(Points::size, points.count - first_row));
        const Points nearest = find_nearest(points, first, panels.data(), clusters).distance;
        auto total = Points::filled(0);
        for_each_center(points, first, panels.data(), clusters, [&](int k, const Points& distances) {
          const Points affinity = affinities(nearest, distances, membership);
          total = total + affinity;
          const auto lanes = affinity.values();
          for (int i = 0; i < Points::size; ++i)
            if (i >= begin && i < end) memberships(first_row + i, k) = lanes[i];
        });
        const auto totals = total.values();
        for (int i = begin; i < end; ++i) {
          Real* row = &memberships(first_row + i, 0);
          const Real sum = totals[i];
          for (int k = 0; k < clusters; ++k) row[k] /= sum;
        }
      });
  return memberships;
}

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
Vector<Label> label_points(const ExecSpace& exec, const PointBlocks<Real>& points,
                           const std::vector<double>& centers) {
  const std::size_t dimensions = points.dimensions;
  const auto clusters = static_cast<int>(centers.size() / dimensions);
  const auto row = [&](Label k) { return std::span(centers).subspan(k * dimensions, dimensions); };
  std::vector<Label> order(clusters);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::ranges::lexicographical_compare, row);
  std::vector<double> sorted;
  for (const Label k : order) std::ranges::copy(row(k), std::back_inserter(sorted));

  const auto panels = upload_panels<Real>(exec, sorted, points.dimensions);
  const auto names = to_device(exec, "miniclust::assign::order", order);
  const auto labels = make_vector<Label>(exec, "miniclust::assign::labels", points.count);
  Kokkos::parallel_for(
      "miniclust::assign::label", own_groups(exec, points), KOKKOS_LAMBDA(std::int64_t group) {
        const std::int64_t first = group * PointPacks<Real>::size;
        const auto nearest = find_nearest(points, first, panels.data(), clusters).center.values();
        for (int i = 0; i < PointPacks<Real>::size; ++i) {
          const std::int64_t own = first + i - points.first_own;
          if (own >= 0 && own < points.count) labels(own) = names(static_cast<int>(nearest[i]));
        }
      });
  return labels;
}

template <class Real>
FuzzyScores score_centers(const Context& context, const PointBlocks<Real>& points,
                          const std::vector<double>& centers, double fuzzifier, double unit) {
  const int clusters = static_cast<int>(centers.size()) / points.dimensions;
  ValiditySums<double> sums;
  Kokkos::parallel_reduce("miniclust::assign::score", summed_groups(context.exec, points),
                          Score<Real>{points, upload_panels<Real>(context.exec, centers, points.dimensions),
                                      Membership<Real>(fuzzifier), clusters},
                          sums);
  std::array all{sums.weight, sums.objective, sums.sharpness, sums.compactness};
  context.comm.all_reduce(std::span<double>(all), Combine::sum);
  sums = {all[0], all[1], all[2], all[3]};
  const double separation =
      std::ranges::min(measure_separations(centers, points.dimensions), {}, &Separation::distance).distance;
  const auto index = [&](Validity validity) { return sums.index(validity, clusters, separation); };
  return {.clusters = clusters,
          .objective = sums.objective / points.weight_scale / unit / unit,
          .xie_beni = index(Validity::xie_beni),
          .xie_beni_unsquared = index(Validity::xie_beni_unsquared) / unit,
          .partition_coefficient = index(Validity::partition_coefficient),
          .modified_partition_coefficient = index(Validity::modified_partition_coefficient)};
}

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

MINICLUST_INSTANTIATE(label_points);
MINICLUST_INSTANTIATE(score_centers);
MINICLUST_INSTANTIATE(find_memberships);
MINICLUST_INSTANTIATE(make_clustering);
MINICLUST_INSTANTIATE(predict_fuzzy);

}  // namespace miniclust
