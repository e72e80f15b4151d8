#include "core/hierarchy/neighbor_density.hpp"

#include <algorithm>
#include <cmath>

#include "core/portable/atomics.hpp"
#include "core/portable/distinct.hpp"

namespace miniclust {
namespace {

/// Neighbours that the smallest clump's points share, and so the earliest place of a gap.
constexpr int least_neighbors = HierarchyRules::least_size - 1;

struct Geometry {
  double dimension = 1;
  double near_dimension = 1;  ///< Among the nearest neighbours, which lie within the smallest clumps.
  double squared_radius = 1;  ///< The geometric mean.
};

/// The maximum-likelihood dimension of Levina and Bickel, pooled over a sample.
template <class Real>
Geometry measure_geometry(const Context& context, const NeighborGraph<Real>& graph,
                          const Vector<const GlobalId>& hashes, int k, int columns) {
  constexpr double unit = 0x1p20;
  constexpr GlobalId sample = 1 << 15;
  const int near = std::min(k, least_neighbors + 2);
  const auto distances = graph.distances;
  const GlobalId total = graph.halo.total();
  const auto sums = make_filled<std::int64_t>(context.exec, "miniclust::hierarchy::geometry", 4, 0);
  add_by_key(
      context.exec, "miniclust::hierarchy::geometry", hashes.size(), Matrix<std::int64_t>(sums.data(), 1, 4),
      KOKKOS_LAMBDA(std::int64_t v, std::int64_t* terms) {
        if (!is_sampled(hashes(v), sample, total) || !Kokkos::isfinite(distances(v, k - 1))) return 0;
        const auto squared = [&](int j) { return Kokkos::max<double>(distances(v, j), 1e-300); };
        const auto sum_logs = [&](int count) {
          double product = 1;
          for (int j = 0; j + 1 < count; ++j) product *= Kokkos::min(squared(count - 1) / squared(j), 1e15);
          return static_cast<std::int64_t>(unit / 2 * Kokkos::log(product));
        };
        terms[0] = static_cast<std::int64_t>(unit);
        terms[1] = sum_logs(k);
        terms[2] = sum_logs(near);
        terms[3] = static_cast<std::int64_t>(unit * Kokkos::log(squared(k / 2)));
        return 0;
      });
  std::vector<std::int64_t> totals = to_host(context.exec, sums);
  context.comm.all_reduce(std::span(totals), Combine::sum);
  if (totals[0] == 0) return {};
  const auto mean = [&](int term) {
    return static_cast<double>(totals[term]) / static_cast<double>(totals[0]);
  };
  const auto dimension = [&](int count, int term) {
    return std::clamp<double>((count - 1) / std::max(mean(term), 1e-9), 1, std::max(columns, 1));
  };
  return {dimension(k, 1), std::max(dimension(k, 1), dimension(near, 2)), std::exp(mean(3))};
}

/// For a neighbourhood of j points: the ratio of squared distances that ends it, and the factor that
/// takes its sum of squares to the squared radius of a whole one, in units of the typical radius.
template <class Real>
struct Truncation {
  Kokkos::Array<Real, HierarchyRules::neighbors + 1> gap{};
  Kokkos::Array<double, HierarchyRules::neighbors + 1> scale{};
};

template <class Real>
Truncation<Real> plan_truncation(const Geometry& geometry, int k, double surprise) {
  Truncation<Real> truncation;
  for (int j = 1; j <= k; ++j) {
    // The j nearest points all lie within 1 / ratio of the next one's distance with the chance ratio^(-j m).
    truncation.gap[j] = static_cast<Real>(
        j < least_neighbors ? INFINITY
                            : std::exp(std::min(80.0, 2 * surprise / (j * geometry.near_dimension))));
    truncation.scale[j] = std::pow(1.0 * k / j, 2 / geometry.dimension) / j / geometry.squared_radius;
  }
  return truncation;
}

}  // namespace

template <class Real>
Vector<GlobalId> hash_vertices(const ExecSpace& exec, const PointSet<Real>& set) {
  const auto points = set.points;
  return tabulate<GlobalId>(
      exec, "miniclust::hierarchy::hashes", points.extent(0),
      KOKKOS_LAMBDA(std::int64_t v) { return hash_row(&points(v, 0), points.extent_int(1)) >> 1U; });
}

template <class Real>
NeighborDensity estimate_neighbor_density(const Context& context, const PointSet<Real>& set,
                                          const NeighborGraph<Real>& graph,
                                          const Vector<const GlobalId>& hashes, int columns,
                                          const HierarchyRules& rules) {
  const ExecSpace& exec = context.exec;
  const auto listed = graph.neighbors;
  const auto distances = graph.distances;
  const auto k = static_cast<int>(
      std::clamp<GlobalId>(graph.halo.total() - 1, 1, std::min(listed.extent_int(1), rules.neighbors)));
  const Geometry geometry = measure_geometry(context, graph, hashes, k, columns);
  const double m = geometry.dimension;
  const double log_count = std::log(static_cast<double>(graph.halo.total()));
  const int edges =
      std::min(k, std::max(rules.neighbors / 2, static_cast<int>(rules.line_edges * log_count / (m * m))));
  const Truncation<Real> truncation = plan_truncation<Real>(geometry, k, rules.gap + log_count);
  const double exponent = std::min(m, rules.most_exponent);
  const auto power = static_cast<float>(-exponent / 2);

  Vector<const GlobalId> multiplicity;
  if (set.total_multiplicity != set.total_vertices)
    multiplicity = graph.halo.with_ghosts(context, set.multiplicity);
  const auto per_mean = static_cast<float>(static_cast<double>(set.total_vertices) /
                                           static_cast<double>(set.total_multiplicity));
  // Twice the weight counts as half the volume.
  const auto weight_power = static_cast<float>(exponent / (columns <= 3 ? std::max(columns, 1) : m));

  const auto neighbors = make_matrix<LocalId>(exec, "miniclust::hierarchy::neighbors", hashes.size(), edges);
  const auto heights = make_vector<Height>(exec, "miniclust::hierarchy::heights", graph.halo.slots());
  const auto degrees = make_filled<LocalId>(exec, "miniclust::hierarchy::degrees", graph.halo.slots(), 0);
  Kokkos::parallel_for(
      "miniclust::hierarchy::density", range(exec, hashes.size()), KOKKOS_LAMBDA(std::int64_t v) {
        int length = 0;
        Real sum = 0;
        for (Real last = 0; length < k && Kokkos::isfinite(distances(v, length)); sum += last) {
          if (length > 0 && distances(v, length) > truncation.gap[length] * last) break;
          last = distances(v, length++);
        }
        const auto squared = static_cast<float>(length == 0 ? 1 : sum * truncation.scale[length]);
        float density = Kokkos::pow(squared, power);
        if (multiplicity.size() > 0) {
          GlobalId weight = multiplicity(v);
          for (int j = 0; j < length; ++j) weight += multiplicity(listed(v, j));
          density *= Kokkos::pow(static_cast<float>(weight) * per_mean / static_cast<float>(length + 1),
                                 weight_power);
        }
        heights(v) = make_height(Kokkos::clamp(density, 1e-25F, 1e25F), hashes(v));
        for (int j = 0; j < edges; ++j) {
          neighbors(v, j) = j < length ? listed(v, j) : no_neighbor;
          if (j < length) Kokkos::atomic_inc(&degrees(listed(v, j)));
        }
        Kokkos::atomic_add(&degrees(v), Kokkos::min(length, edges));
      });
  graph.halo.pull(context, heights);
  graph.halo.push(context, degrees, Combine::sum);
  return {graph.halo, neighbors, heights, degrees, m, exponent, std::sqrt(geometry.squared_radius), k};
}

template <class Real>
void blend_density(const Context& context, NeighborDensity& density, const Vector<const Real>& other,
                   double mean, int dimensions) {
  // A grid's estimate ripples, and may even be negative.
  const float most = std::log(1.2F);
  const float floor = 0.01F;
  const auto power = static_cast<float>(std::min(1.0, density.exponent / dimensions));
  const auto own = density.heights;
  const auto log_ratio = KOKKOS_LAMBDA(std::int64_t v) {
    return power * Kokkos::log(Kokkos::max(floor, static_cast<float>(other(v) / mean))) -
           Kokkos::log(density_at(own(v)));
  };
  constexpr float unit = 1024;
  std::int64_t sum = 0;
  Kokkos::parallel_reduce(
      "miniclust::hierarchy::compare", range(context.exec, other.size()),
      KOKKOS_LAMBDA(std::int64_t v, std::int64_t& total) { total += static_cast<int>(unit * log_ratio(v)); },
      sum);
  const auto usual = static_cast<float>(static_cast<double>(context.comm.sum(sum)) / unit /
                                        static_cast<double>(density.halo.total()));
  const auto heights = tabulate<Height>(
      context.exec, "miniclust::hierarchy::blend", other.size(), KOKKOS_LAMBDA(std::int64_t v) {
        const float change = usual + Kokkos::clamp(log_ratio(v) - usual, -most, most);
        return make_height(density_at(own(v)) * Kokkos::exp(change), own(v));
      });
  density.heights = density.halo.with_ghosts(context, heights);
}

Vector<float> list_densities(const ExecSpace& exec, const NeighborDensity& density) {
  const auto heights = density.heights;
  return tabulate<float>(
      exec, "miniclust::hierarchy::densities", density.halo.owned(),
      KOKKOS_LAMBDA(std::int64_t v) { return density_at(heights(v)); });
}

MINICLUST_INSTANTIATE(blend_density);
MINICLUST_INSTANTIATE(hash_vertices);
MINICLUST_INSTANTIATE(estimate_neighbor_density);

}  // namespace miniclust
