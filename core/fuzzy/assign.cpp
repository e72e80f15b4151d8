#include "core/fuzzy/assign.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "core/fuzzy/distances.hpp"
#include "core/fuzzy/validity.hpp"

namespace miniclust {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class Real>
auto upload_panels(const ExecSpace& exec, const std::vector<double>& centers, int dimensions) {
  return to_device(exec, "miniclust::assign::centers", make_panels<Real>(centers, dimensions));
}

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

template <class Real>
struct Tabulate {
  using Points = PointPacks<Real>;

  PointBlocks<Real> points;
  Vector<const PanelColumn<Real>> panels;
  Matrix<Real> memberships;
  Membership<Real> membership;

  KOKKOS_FUNCTION void operator()(std::int64_t group) const {
    const std::int64_t first = group * Points::size;
    const std::int64_t first_row = first - points.first_own;
    const auto begin = static_cast<int>(Kokkos::max<std::int64_t>(0, -first_row));
    const auto end = static_cast<int>(Kokkos::min<std::int64_t>(Points::size, points.count - first_row));
    const int clusters = memberships.extent_int(1);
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
  }
};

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
Matrix<Real> tabulate_memberships(const ExecSpace& exec, const PointBlocks<Real>& points,
                                  const std::vector<double>& centers, double fuzzifier) {
  const int clusters = static_cast<int>(centers.size()) / points.dimensions;
  const auto panels = upload_panels<Real>(exec, centers, points.dimensions);
  const auto memberships = make_matrix<Real>(exec, "miniclust::assign::memberships", points.count, clusters);
  Kokkos::parallel_for("miniclust::assign::memberships", own_groups(exec, points),
                       Tabulate<Real>{points, panels, memberships, Membership<Real>(fuzzifier)});
  return memberships;
}

template <class Real>
std::vector<double> measure_spreads(const Context& context, const PointBlocks<Real>& points,
                                    const std::vector<double>& centers) {
  const int clusters = static_cast<int>(centers.size()) / points.dimensions;
  const auto panels = upload_panels<Real>(context.exec, centers, points.dimensions);
  const auto sums = make_filled(context.exec, "miniclust::assign::spreads", 2 * clusters, 0.0);
  Kokkos::parallel_for(
      "miniclust::assign::spreads", summed_groups(context.exec, points), KOKKOS_LAMBDA(std::int64_t group) {
        const std::int64_t first = group * PointPacks<Real>::size;
        const Nearest<Real> nearest = find_nearest(points, first, panels.data(), clusters);
        const auto center = nearest.center.values();
        const auto distance = nearest.distance.values();
        for (int i = 0; i < PointPacks<Real>::size; ++i) {
          const double weight = points.weights_at(first)[i];
          double* sum = &sums(2 * static_cast<int>(center[i]));
          Kokkos::atomic_add(sum, weight);
          Kokkos::atomic_add(sum + 1, weight * distance[i]);
        }
      });
  const std::vector<double> host = all_reduce_to_host(context, sums, Combine::sum);
  std::vector<double> spreads;
  for (std::size_t at = 0; at < host.size(); at += 2)
    spreads.push_back(host[at] > 0 ? host[at + 1] / host[at] : infinity);
  return spreads;
}

MINICLUST_INSTANTIATE(label_points);
MINICLUST_INSTANTIATE(score_centers);
MINICLUST_INSTANTIATE(tabulate_memberships);
MINICLUST_INSTANTIATE(measure_spreads);

}  // namespace miniclust
