#include <algorithm>
#include <numeric>

#include "core/fuzzy/assign.hpp"
#include "core/fuzzy/distances.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

/// Two centres have fallen together if their distance is under this share of their clusters' rms radius.
constexpr double collapse_distance = 0.02;

/// For each centre, the weighted mean squared distance of the points that it is nearest to, or infinity.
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
    spreads.push_back(host[at] > 0 ? host[at + 1] / host[at] : std::numeric_limits<double>::infinity());
  return spreads;
}

}  // namespace

std::vector<Separation> measure_separations(const std::vector<double>& centers, int dimensions,
                                            double reach) {
  const int clusters = static_cast<int>(centers.size()) / dimensions;
  const auto squared_gap = [&](int a, int b, int j) {
    const double gap = centers[a * dimensions + j] - centers[b * dimensions + j];
    return gap * gap;
  };
  // In the order of the widest column, the centres within reach of one stand next to it.
  std::vector<double> widths(dimensions);
  for (int k = 1; k < clusters; ++k)
    for (int j = 0; j < dimensions; ++j) widths[j] += squared_gap(k, k - 1, j);
  const auto axis = static_cast<int>(std::ranges::max_element(widths) - widths.begin());
  std::vector<int> order(clusters);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int k) { return centers[k * dimensions + axis]; });

  std::vector<Separation> nearest(clusters);
  for (auto a = order.begin(); a != order.end(); ++a) {
    for (auto b = a + 1; b != order.end() && squared_gap(*a, *b, axis) <= reach; ++b) {
      const double distance =
          squared_distance(dimensions, &centers[*a * dimensions], &centers[*b * dimensions]);
      if (distance < nearest[*a].distance) nearest[*a] = {*b, distance};
      if (distance < nearest[*b].distance) nearest[*b] = {*a, distance};
    }
  }
  return nearest;
}

template <class Real>
std::vector<int> find_collapsed_centers(const Context& context, const PointBlocks<Real>& points,
                                        const std::vector<double>& centers, std::vector<double>& spreads) {
  constexpr double share = collapse_distance * collapse_distance;
  const auto separations = measure_separations(centers, points.dimensions, share * std::ranges::max(spreads));
  const auto close_pairs = [&] {
    std::vector<int> collapsed;
    for (int k = 0; k < std::ssize(separations); ++k) {
      const auto [other, distance] = separations[k];
      const double spread = std::max(spreads[k], spreads[other]);
      if (distance <= share * spread) collapsed.push_back(std::max(k, other));
    }
    std::ranges::sort(collapsed);
    collapsed.erase(std::ranges::unique(collapsed).begin(), collapsed.end());
    return collapsed;
  };
  if (close_pairs().empty()) return {};
  // Two small clusters may lie closer than the radius of a wide one elsewhere.
  std::ranges::transform(spreads, measure_spreads(context, points, centers), spreads.begin(),
                         std::ranges::min);
  return close_pairs();
}

double lower_fuzzifier(Observer& observer, const FuzzyParams& params, double fuzzifier, const char* section) {
  constexpr double least = 1.02;
  const double lower = (1 + fuzzifier) / 2;
  const std::string problem = concat("the centres fall together at a fuzzifier of ", fuzzifier);
  if (params.fuzzifier || lower < least)
    throw InputError(concat(problem, "; use a ", section, ".fuzzifier nearer to 1 or fewer clusters, or ",
                            "precision: double if some rows lie very far from the rest"));
  observer.warn(concat(problem, "; trying ", lower));
  return lower;
}

MINICLUST_INSTANTIATE(find_collapsed_centers);

}  // namespace miniclust
