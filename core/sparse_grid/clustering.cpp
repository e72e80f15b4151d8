#include "core/sparse_grid/clustering.hpp"

#include <algorithm>
#include <numeric>

#include "core/graph/labels.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"
#include "core/sparse_grid/assign.hpp"
#include "core/sparse_grid/merge_tree.hpp"
#include "core/sparse_grid/seams.hpp"

namespace miniclust {
namespace {

template <class Real>
Vector<Real> widen(const ExecSpace& exec, const Vector<const Real>& radii) {
  return tabulate<Real>(
      exec, "miniclust::components::reach", radii.size(),
      KOKKOS_LAMBDA(std::int64_t v) { return static_cast<Real>(near_radii * near_radii) * radii(v); });
}

/// An automatic least size falls while it would drop over a quarter of the points, as it does with
/// thousands of small clusters that no edge joins.
template <class Real>
Landscape build_density_tree(const Context& context, const Problem<Real>& problem,
                             const DensityGraph<Real>& weighted) {
  Masses masses = weigh_vertices(context.exec, problem);
  const auto neighborhood = static_cast<std::int64_t>(masses.per_point * problem.neighbors.extent_int(1));
  while (true) {
    Landscape landscape = build_merge_tree(context, weighted.graph, weighted.basins, masses, problem.radii);
    const std::vector<double>& kept = landscape.tree.leaf_mass;
    if (problem.params.min_cluster_size || masses.least <= neighborhood ||
        std::accumulate(kept.begin(), kept.end(), 0.0) >=
            0.75 * static_cast<double>(problem.set.total_vertices))
      return landscape;
    masses.least = std::max(neighborhood, masses.least / 4);
  }
}

}  // namespace

template <class Real>
SparseGridResult<Real> find_clusters(const Context& context, Problem<Real> problem) {
  SparseGridParams& params = problem.params;
  const PointSet<Real>& set = problem.set;
  if (params.threshold.kind == Threshold::Kind::max_surplus_fraction)
    params.threshold = {Threshold::Kind::density,
                        params.threshold.value * std::ranges::max(problem.estimate.model.alpha)};

  DensityGraph<Real> weighted(context, problem);
  problem.far_edges = {};
  Stage stage(context, "components");
  const Landscape landscape = build_density_tree(context, problem, weighted);
  Components clusters{{}, landscape.tree.leaves};
  if (params.threshold.kind == Threshold::Kind::density) {
    clusters = components_above(context, weighted.graph, weighted.basins, params.threshold.value,
                                set.multiplicity, params.min_cluster_size.value_or(paper_min_cluster_size));
  } else {
    const auto filled =
        problem.estimate.model.axes.lossy ? std::nullopt : std::optional(problem.coordinates.extent_int(1));
    const std::vector<Label> selection = params.clusters ? select_count(landscape.tree, *params.clusters)
                                                         : select_prominent(landscape.tree, filled);
    clusters.labels = assign_vertices(context, problem, weighted.graph.heights, landscape.leaf, selection);
    if (!params.clusters && filled && *filled <= max_seam_axes)
      join_curve_pieces<Real>(context, problem, weighted.graph.heights, clusters.labels, clusters.count);
  }
  weighted.report(stage.record);

  SparseGridResult<Real> result;
  result.clusters =
      static_cast<Label>(number_by_first_row(context, clusters.labels, clusters.count, set.rows).size());
  if (params.clusters && result.clusters < *params.clusters)
    context.observer->warn(concat("sparse_grid.clusters is ", *params.clusters, ", but the density has only ",
                                  result.clusters,
                                  " peaks; lower sparse_grid.min_cluster_size or sparse_grid.lambda"));
  result.labels = set.to_rows(context, clusters.labels);
  result.density = set.to_rows(context, weighted.graph.heights);
  result.leaf = set.to_rows(context, landscape.leaf);
  if (params.keep_reach) result.reach = set.to_rows(context, widen(context.exec, problem.radii));
  result.converged = problem.estimate.converged;
  result.used = params;
  result.recall = problem.recall;
  result.model = std::move(problem.estimate.model);
  result.tree = landscape.tree;
  return result;
}

template <class Real>
SparseGridResult<Real> cluster_sparse_grid(const Context& context, const Matrix<const Real>& points,
                                           const SparseGridParams& params) {
  return find_clusters(context, prepare_problem(context, points, params));
}

MINICLUST_INSTANTIATE(find_clusters);
MINICLUST_INSTANTIATE(cluster_sparse_grid);

}  // namespace miniclust
