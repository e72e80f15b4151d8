#include "core/sparse_grid/assign.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/sparse_grid/cluster_sums.hpp"
#include "core/sparse_grid/defaults.hpp"
#include "core/sparse_grid/unit_cube.hpp"

namespace miniclust {
namespace {

/// The log_spacing of the radii that `count` points would have if they were spread evenly over the cube.
template <class Real>
double even_spacing(const Problem<Real>& problem, GlobalId count) {
  const double dimensions = problem.coordinates.extent_int(1);
  const double ball = std::pow(Kokkos::numbers::pi, dimensions / 2) / std::tgamma(dimensions / 2 + 1);
  const double share = problem.neighbors.extent_int(1) / static_cast<double>(count);
  const double radius = (1 - 2 * cube_margin) * std::pow(share / ball, 1 / dimensions);
  return static_cast<double>(log_spacing(radius * radius));
}

/// The log_spacing at the cube's median place, which is the background's if there is one. Each point stands
/// for its share of its neighbourhood, and the rest is empty. Strays outside the cube do not count.
template <class Real>
double background_spacing(const Context& context, const Problem<Real>& problem) {
  constexpr int bin_width = 1 << 12;
  constexpr Label bins = 1 << 11;
  const auto radii = problem.radii;
  const auto coordinates = problem.coordinates;
  const auto bin = make_vector<Label>(context.exec, "miniclust::components::spacing_bins", radii.size());
  Kokkos::parallel_for(
      "miniclust::components::spacing_bins", range(context.exec, bin.size()), KOKKOS_LAMBDA(std::int64_t v) {
        bin(v) = static_cast<Label>(log_spacing(radii(v)) / bin_width);
        for (int j = 0; j < coordinates.extent_int(1); ++j)
          if (coordinates(v, j) < 0 || coordinates(v, j) > 1) bin(v) = noise_label;
      });
  const auto counts =
      sum_by_cluster(context, bin, bins, KOKKOS_LAMBDA(std::int64_t, std::int64_t* terms) { terms[0] = 1; });
  const auto middle = [](std::int64_t b) { return (static_cast<double>(b) + 0.5) * bin_width; };
  const double whole_cube = even_spacing(problem, 1);
  std::vector<double> volumes(bins);
  for (Label b = 0; b < bins; ++b)
    volumes[b] = counts[b][0] * std::exp(coordinates.extent_int(1) * spacing_step * (middle(b) - whole_cube));
  std::partial_sum(volumes.begin(), volumes.end(), volumes.begin());
  if (volumes.back() < 0.5) return INFINITY;
  return middle(std::ranges::lower_bound(volumes, std::max(1.0, volumes.back()) / 2) - volumes.begin());
}

}  // namespace

template <class Real>
Masses weigh_vertices(const ExecSpace& exec, const Problem<Real>& problem) {
  const PointSet<Real>& set = problem.set;
  const double mean = static_cast<double>(set.total_rows) / static_cast<double>(set.total_vertices);
  if (problem.params.min_cluster_size) return {set.multiplicity, mean, *problem.params.min_cluster_size};
  const double least =
      std::min(default_min_cluster_size(set.total_vertices), static_cast<double>(set.total_vertices));
  if (set.total_rows == set.total_vertices)
    return {set.multiplicity, 1, static_cast<std::int64_t>(std::ceil(least))};

  constexpr double unit = 64;
  const auto multiplicity = set.multiplicity;
  const auto masses =
      make_vector<GlobalId>(exec, "miniclust::components::vertex_masses", multiplicity.size());
  Kokkos::parallel_for(
      "miniclust::components::vertex_masses", range(exec, masses.size()), KOKKOS_LAMBDA(std::int64_t v) {
        masses(v) = static_cast<GlobalId>(
            Kokkos::round(unit * Kokkos::max(1.0, static_cast<double>(multiplicity(v)) / mean)));
      });
  return {masses, unit, static_cast<std::int64_t>(unit * std::ceil(least))};
}

template <class Real>
Vector<Label> assign_vertices(const Context& context, const Problem<Real>& problem,
                              const Vector<const Real>& density, const Vector<const Label>& leaf,
                              const std::vector<Label>& cluster_of_leaf) {
  const ExecSpace& exec = context.exec;
  const auto count = static_cast<Label>(cluster_of_leaf.size());
  const auto clusters = to_device(exec, "miniclust::components::clusters", cluster_of_leaf);
  const auto labels = make_vector<Label>(exec, "miniclust::components::labels", leaf.size());
  Kokkos::parallel_for(
      "miniclust::components::assign", range(exec, leaf.size()),
      KOKKOS_LAMBDA(std::int64_t v) { labels(v) = leaf(v) < 0 ? noise_label : clusters(leaf(v)); });

  const auto radii = problem.radii;
  const double mean = problem.estimate.mean;
  const auto sums = sum_by_cluster(
      context, labels, count, KOKKOS_LAMBDA(std::int64_t v, std::int64_t* terms) {
        // Noise that hangs on to a cluster has little say in its typical radius.
        terms[0] = 1 + static_cast<int>(Kokkos::min(Kokkos::max(0.0, 256 * density(v) / mean), 31.0));
        terms[1] = terms[0] * log_spacing(radii(v));
      });
  const auto typical = [&](Label c) { return sums[c][1] / sums[c][0]; };
  const auto times = [](double factor) { return std::log(factor) / spacing_step; };
  const int axes = problem.coordinates.extent_int(1);
  std::vector<double> variances;
  const auto is_background = [&](Label c) {
    if (problem.params.clusters || typical(c) <= typical(count) + times(2)) return false;
    if (problem.estimate.model.axes.center.empty() &&
        typical(c) > even_spacing(problem, problem.set.total_vertices) + times(5) / axes)
      return true;
    if (variances.empty()) variances = find_variances(context, problem.coordinates, labels, count);
    return variances[c] > std::min(variances[count] / 2, 0.01 * axes);
  };
  // In few dimensions near_radii are not much sparser, and a cluster's tail goes on beyond them.
  const double near = times(near_radii);
  const double far = problem.estimate.model.axes.lossy ? near : std::max(near, times(1000) / axes);
  const double above_background = far > near ? background_spacing(context, problem) - times(3) / axes : 0;
  std::vector<double> limits(count, -1.0);
  for (Label c = 0; c < count; ++c)
    if (sums[c][0] > 0 && !is_background(c))
      limits[c] = std::clamp(above_background, typical(c) + near, typical(c) + far);
  const auto limit = to_device(exec, "miniclust::components::limits", limits);
  Kokkos::parallel_for(
      "miniclust::components::mark_sparse", range(exec, leaf.size()), KOKKOS_LAMBDA(std::int64_t v) {
        if (labels(v) >= 0 && static_cast<double>(log_spacing(radii(v))) > limit(labels(v)))
          labels(v) = noise_label;
      });
  return labels;
}

MINICLUST_INSTANTIATE(weigh_vertices);
MINICLUST_INSTANTIATE(assign_vertices);

}  // namespace miniclust
