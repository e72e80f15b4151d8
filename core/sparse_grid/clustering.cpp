#include "core/sparse_grid/clustering.hpp"

#include <algorithm>
#include <numeric>

#include "core/graph/labels.hpp"
#include "core/hierarchy/hierarchy.hpp"
#include "core/neighbors/nearest_labels.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/buffer_pool.hpp"
#include "core/portable/errors.hpp"
#include "core/sparse_grid/defaults.hpp"
#include "core/sparse_grid/kernels.hpp"
#include "core/sparse_grid/landscape.hpp"
#include "core/sparse_grid/problem.hpp"

namespace miniclust {
namespace {

/// With `min_cluster_size`, a vertex weighs its rows. Without, it weighs its rows over the mean, and
/// at least one point: then repeating all rows changes nothing, and one crowded point outweighs no leaf.
template <class Real>
Masses weigh_vertices(const ExecSpace& exec, const Problem<Real>& problem) {
  const PointSet<Real>& set = problem.set;
  const double mean = static_cast<double>(set.total_multiplicity) / static_cast<double>(set.total_vertices);
  if (problem.params.min_cluster_size) return {set.multiplicity, mean, problem.least_component()};
  const auto least = std::min(default_leaf_size(set.total_vertices), set.total_vertices);
  if (set.total_multiplicity == set.total_vertices) return {set.multiplicity, 1, least};
  constexpr std::int64_t unit = 64;
  const auto multiplicity = set.multiplicity;
  return {tabulate<GlobalId>(
              exec, "miniclust::components::vertex_masses", multiplicity.size(),
              KOKKOS_LAMBDA(std::int64_t v) {
                return Kokkos::round(unit * Kokkos::max(1.0, static_cast<double>(multiplicity(v)) / mean));
              }),
          unit, unit * least};
}

/// The size of a leaf falls while it would drop over a quarter of the points, as it does with
/// thousands of small clusters that no edge joins.
template <class Real>
Landscape build_density_tree(const Context& context, const Problem<Real>& problem,
                             const DensityGraph<Real>& weighted) {
  Masses masses = weigh_vertices(context.exec, problem);
  const auto neighborhood = static_cast<std::int64_t>(masses.per_point * problem.neighbors.extent_int(1));
  while (true) {
    Landscape landscape = build_merge_tree(context, weighted.graph, weighted.basins, masses);
    const std::vector<double>& kept = landscape.tree.leaf_mass;
    if (problem.params.min_cluster_size || masses.least <= neighborhood ||
        std::accumulate(kept.begin(), kept.end(), 0.0) >=
            0.75 * static_cast<double>(problem.set.total_vertices))
      return landscape;
    masses.least = std::max(neighborhood, masses.least / 4);
  }
}

/// The paper's clusters. The result's arrays are still by vertex.
template <class Real>
SparseGridResult<Real> cut_at_threshold(const Context& context, const Problem<Real>& problem) {
  const ExecSpace& exec = context.exec;
  const double threshold = problem.params.threshold.value;
  DensityGraph<Real> weighted(context, problem);
  Stage stage(context, "components");
  const Landscape landscape = build_density_tree(context, problem, weighted);
  const Components clusters = components_above(context, weighted.graph, weighted.basins, threshold,
                                               problem.set.multiplicity, problem.least_component());
  weighted.report(stage.record);

  SparseGridResult<Real> result;
  result.clusters = static_cast<Label>(
      number_by_first_row(context, clusters.labels, clusters.count, problem.set.rows).size());
  const auto labels = result.labels = clusters.labels;
  const auto heights = weighted.graph.heights;
  result.density = convert<Real>(exec, head(heights, labels.size()));
  result.strengths = tabulate<float>(
      exec, "miniclust::components::strengths", labels.size(), KOKKOS_LAMBDA(std::int64_t v) {
        return labels(v) == noise_label ? 0
               : threshold > 0          ? Kokkos::max(0.0, 1 - threshold / heights(v))
                                        : 1;
      });
  result.leaf = landscape.leaf;
  result.tree = landscape.tree;
  if (result.clusters > 0) return result;
  const Real peak = context.comm.max(max_of<Real>(
      exec, "miniclust::components::peak", labels.size(),
      KOKKOS_LAMBDA(std::int64_t v) { return heights(v); }));
  if (threshold > peak)
    context.observer->warn(concat("sparse_grid.threshold is ", threshold, ", but the density's peak is ",
                                  peak, ", so every point is noise; lower it, or use auto"));
  return result;
}

/// The merges of a hierarchy's clusters, with each at `scale` times its border's density.
MergeTree join_clusters(const Context& context, const Hierarchy& hierarchy, double scale) {
  const std::vector<Label> parents = context.comm.all_gather(hierarchy.tree.parent);
  const std::vector<double> borders = context.comm.all_gather(hierarchy.tree.border_density);
  std::vector<Saddle> saddles;
  for (Label c = 0; c < hierarchy.clusters; ++c)
    if (parents[c] >= 0) saddles.push_back({scale * borders[c], c, c, parents[c]});
  return {hierarchy.clusters, saddles};
}

/// The clusters of `threshold: auto`. The result's arrays are still by vertex.
template <class Real>
SparseGridResult<Real> select_by_hierarchy(const Context& context, Problem<Real>& problem) {
  const ExecSpace& exec = context.exec;
  const SparseGridParams& params = problem.params;
  const double mean = problem.estimate.mean > 0 ? problem.estimate.mean : 1;
  SparseGridResult<Real> result;
  {
    Stage stage(context, "evaluate");
    result.density = make_density<Real>(exec, problem.estimate.model, params)
                         ->evaluate(exec, {std::exchange(problem.coordinates, {}), {}}, stage.record);
    blend_density<Real>(context, problem.neighbor_density, result.density, mean,
                        problem.estimate.model.grid.dimensions());
  }
  const Hierarchy hierarchy =
      find_hierarchy(context, problem.set, problem.neighbor_density, problem.repeats,
                     {params.clusters, problem.rows.in_units(params.min_cluster_size), {}});
  if (hierarchy.clusters < params.clusters.value_or(0))
    context.observer->warn(concat("sparse_grid.clusters is ", *params.clusters, ", but the density has only ",
                                  hierarchy.clusters, " peaks"));
  const Stage stage(context, "tree");
  if (problem.repeats) result.density = fetch_rows(context, result.density, hierarchy.densest_copies);
  result.labels = result.leaf = hierarchy.labels;
  result.strengths = hierarchy.strengths;
  result.clusters = hierarchy.clusters;
  result.tree = join_clusters(context, hierarchy, mean);
  const auto densities = hierarchy.densities;
  weigh_branches<Real>(context, result.leaf,
                       tabulate<Real>(
                           exec, "miniclust::components::levels", densities.size(),
                           KOKKOS_LAMBDA(std::int64_t v) { return mean * densities(v); }),
                       weigh_vertices(exec, problem), result.tree);
  return result;
}

}  // namespace

template <class Real>
SparseGridResult<Real> find_clusters(const Context& context, Problem<Real> problem) {
  SparseGridParams& params = problem.params;
  if (params.threshold.kind == Threshold::Kind::max_surplus_fraction)
    params.threshold = {Threshold::Kind::density,
                        params.threshold.value * std::ranges::max(problem.estimate.model.alpha)};
  const bool automatic = params.threshold.kind == Threshold::Kind::automatic;
  SparseGridResult<Real> result =
      automatic ? select_by_hierarchy(context, problem) : cut_at_threshold(context, problem);

  const Stage stage(context, "labels");
  problem.neighbors = {};
  problem.neighbor_density = {};
  result.labels = problem.to_rows(context, result.labels, noise_label);
  result.leaf = automatic ? result.labels : problem.to_rows(context, result.leaf, noise_label);
  result.density = problem.to_rows(context, result.density, Real{0});
  result.strengths = problem.to_rows(context, result.strengths, 0.0F);
  if (params.keep_reach)
    result.reach = problem.to_rows(
        context, find_reach(context.exec, problem.radii, problem.estimate.model.columns), Real{-1});
  result.converged = problem.estimate.converged;
  result.used = params;
  result.recall = problem.recall;
  result.model = std::move(problem.estimate.model);
  return result;
}

template <class Real>
SparseGridResult<Real> cluster_sparse_grid(const Context& context, const Matrix<const Real>& points,
                                           const SparseGridParams& params,
                                           const Vector<const double>& weights) {
  const BufferPool pool(context.exec);
  return find_clusters(context, prepare_problem(context, points, params, weights));
}

MINICLUST_INSTANTIATE(find_clusters);
MINICLUST_INSTANTIATE(cluster_sparse_grid);

}  // namespace miniclust
