#include "core/fuzzy/assign.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <span>

#include "core/fuzzy/distances.hpp"
#include "core/fuzzy/separations.hpp"
#include "core/fuzzy/validity.hpp"

namespace miniclust {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The values of a group, one for each point.
template <class Real>
struct Lanes {
  KOKKOS_FORCEINLINE_FUNCTION explicit Lanes(const Group<Real>& group) {
    MINICLUST_UNROLL
    for (int p = 0; p < Group<Real>::packs; ++p)
      store_pack<Real>(group.pack[p], value + p * pack_width<Real>);
  }
  Real value[Group<Real>::points];
};

template <class Real>
auto upload_panels(const ExecSpace& exec, const std::vector<double>& centers, int dimensions) {
  return to_device(exec, "miniclust::assign::centers", make_panels<Real>(centers, dimensions));
}

template <class Real>
struct Score {
  using value_type = ValiditySums<double>;
  using Points = Group<Real>;

  PointBlocks<Real> points;
  Vector<const PanelColumn<Real>> panels;
  Membership<Real> membership;
  int clusters;

  KOKKOS_FUNCTION void operator()(std::int64_t group, value_type& sums) const {
    const std::int64_t first = group * Points::points;
    const Points nearest = find_nearest(points, first, panels.data(), clusters).distance;
    auto total = Points::filled(0);
    auto squares = Points::filled(0);
    auto spread = Points::filled(0);
    for_each_center(points, first, panels.data(), clusters, [&](int /*k*/, const Points& distances) {
      MINICLUST_UNROLL
      for (int p = 0; p < Points::packs; ++p) {
        const Pack<Real> affinity =
            membership.affinity(Membership<Real>::ratio(nearest.pack[p], distances.pack[p]));
        const Pack<Real> square = affinity * affinity;
        total.pack[p] = total.pack[p] + affinity;
        squares.pack[p] = squares.pack[p] + square;
        spread.pack[p] = Kokkos::fma(square, distances.pack[p], spread.pack[p]);
      }
    });
    const auto weight = Points::load(points.weights_at(first));
    MINICLUST_UNROLL
    for (int p = 0; p < Points::packs; ++p) {
      const Pack<Real> share = weight.pack[p] / (total.pack[p] * total.pack[p]);
      sums += {fold_lanes<Real>(weight.pack[p]),
               fold_lanes<Real>(weight.pack[p] * membership.normalizer(total.pack[p]) * total.pack[p] *
                                nearest.pack[p]),
               fold_lanes<Real>(share * squares.pack[p]), fold_lanes<Real>(share * spread.pack[p])};
    }
  }
};

template <class Real>
struct Tabulate {
  using Points = Group<Real>;

  PointBlocks<Real> points;
  Vector<const PanelColumn<Real>> panels;
  Matrix<Real> memberships;
  Membership<Real> membership;

  KOKKOS_FUNCTION void operator()(std::int64_t group) const {
    const std::int64_t first = group * Points::points;
    const std::int64_t first_row = first - points.first_own;
    const auto begin = static_cast<int>(Kokkos::max<std::int64_t>(0, -first_row));
    const auto end = static_cast<int>(Kokkos::min<std::int64_t>(Points::points, points.count - first_row));
    const int clusters = memberships.extent_int(1);
    const Points nearest = find_nearest(points, first, panels.data(), clusters).distance;
    auto total = Points::filled(0);
    for_each_center(points, first, panels.data(), clusters, [&](int k, const Points& distances) {
      Points affinity;
      MINICLUST_UNROLL
      for (int p = 0; p < Points::packs; ++p) {
        affinity.pack[p] = membership.affinity(Membership<Real>::ratio(nearest.pack[p], distances.pack[p]));
        total.pack[p] = total.pack[p] + affinity.pack[p];
      }
      const Lanes<Real> lanes(affinity);
      for (int i = 0; i < Points::points; ++i)
        if (i >= begin && i < end) memberships(first_row + i, k) = lanes.value[i];
    });
    const Lanes<Real> totals(total);
    for (int i = begin; i < end; ++i) {
      Real* row = &memberships(first_row + i, 0);
      const Real sum = totals.value[i];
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
        const std::int64_t first = group * Group<Real>::points;
        const Lanes<Real> nearest(find_nearest(points, first, panels.data(), clusters).center);
        for (int i = 0; i < Group<Real>::points; ++i) {
          const std::int64_t own = first + i - points.first_own;
          if (own >= 0 && own < points.count) labels(own) = names(static_cast<int>(nearest.value[i]));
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
        const std::int64_t first = group * Group<Real>::points;
        const Nearest<Real> nearest = find_nearest(points, first, panels.data(), clusters);
        const Lanes<Real> center(nearest.center);
        const Lanes<Real> distance(nearest.distance);
        for (int i = 0; i < Group<Real>::points; ++i) {
          const double weight = points.weights_at(first)[i];
          double* sum = &sums(2 * static_cast<int>(center.value[i]));
          Kokkos::atomic_add(sum, weight);
          Kokkos::atomic_add(sum + 1, weight * distance.value[i]);
        }
      });
  all_reduce(context, sums, Combine::sum);
  const std::vector<double> host = to_host(context.exec, sums);
  std::vector<double> spreads;
  for (std::size_t at = 0; at < host.size(); at += 2)
    spreads.push_back(host[at] > 0 ? host[at + 1] / host[at] : infinity);
  return spreads;
}

template Vector<Label> label_points(const ExecSpace&, const PointBlocks<float>&, const std::vector<double>&);
template Vector<Label> label_points(const ExecSpace&, const PointBlocks<double>&, const std::vector<double>&);
template FuzzyScores score_centers(const Context&, const PointBlocks<float>&, const std::vector<double>&,
                                   double, double);
template FuzzyScores score_centers(const Context&, const PointBlocks<double>&, const std::vector<double>&,
                                   double, double);
template Matrix<float> tabulate_memberships(const ExecSpace&, const PointBlocks<float>&,
                                            const std::vector<double>&, double);
template Matrix<double> tabulate_memberships(const ExecSpace&, const PointBlocks<double>&,
                                             const std::vector<double>&, double);
template std::vector<double> measure_spreads(const Context&, const PointBlocks<float>&,
                                             const std::vector<double>&);
template std::vector<double> measure_spreads(const Context&, const PointBlocks<double>&,
                                             const std::vector<double>&);

}  // namespace miniclust
