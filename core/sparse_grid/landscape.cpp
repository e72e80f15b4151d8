#include "core/sparse_grid/landscape.hpp"

#include <algorithm>

#include "core/graph/labels.hpp"
#include "core/portable/atomics.hpp"
#include "core/sparse_grid/contraction.hpp"

namespace miniclust {
namespace {

/// A vertex of an absorbed group joins the rest no higher than its group's edge.
template <class Real>
void lower_levels(const ExecSpace& exec, const Vector<const Real>& weight, const Vector<const LocalId>& group,
                  const Vector<Real>& levels) {
  Kokkos::parallel_for(
      "miniclust::components::lower_levels", range(exec, levels.size()), KOKKOS_LAMBDA(std::int64_t v) {
        if (weight(group(v)) > no_weight<Real>) levels(v) = Kokkos::min(levels(v), weight(group(v)));
      });
}

template <class Real>
std::vector<Saddle> describe_saddles(const ExecSpace& exec, const LazyGraph<Real>& graph,
                                     const Vector<const Label>& leaf, const Vector<const EdgeId>& edges) {
  const auto neighbors = graph.neighbors;
  const auto weights = graph.weights;
  const auto rows = graph.rows;
  const auto saddles = make_vector<Saddle>(exec, "miniclust::components::saddles", edges.size());
  Kokkos::parallel_for(
      "miniclust::components::saddles", range(exec, edges.size()), KOKKOS_LAMBDA(std::int64_t i) {
        const std::int64_t v = edges(i) / neighbors.extent_int(1);
        const std::int64_t j = edges(i) % neighbors.extent_int(1);
        saddles(i) = {weights(v, j), tie_key(rows(v), j), leaf(v), leaf(neighbors(v, j))};
      });
  return to_host(exec, saddles);
}

/// A node with a shortcut to a far ancestor, so that any ancestor is a logarithmic number of steps away.
struct AncestorLink {
  double height;
  int parent;
  int shortcut;
};

std::vector<AncestorLink> link_ancestors(const MergeTree& tree) {
  std::vector<AncestorLink> links(tree.nodes());
  std::vector<int> depth(tree.nodes(), 0);
  for (int node = tree.nodes() - 1; node >= 0; --node) {
    const int parent = tree.parent[node];
    links[node] = {tree.height[node], parent, parent < 0 ? node : parent};
    if (parent < 0) continue;
    depth[node] = depth[parent] + 1;
    const int far = links[parent].shortcut;
    if (depth[parent] - depth[far] == depth[far] - depth[links[far].shortcut])
      links[node].shortcut = links[far].shortcut;
  }
  return links;
}

}  // namespace

template <class Real>
void weigh_branches(const Context& context, const Vector<const Label>& leaf, const Vector<const Real>& levels,
                    const Masses& masses, MergeTree& tree) {
  const ExecSpace& exec = context.exec;
  const auto links = to_device(exec, "miniclust::components::links", link_ancestors(tree));
  const auto mass = masses.of_vertex;
  constexpr double share_scale = 0x1p16;
  const auto sums =
      make_matrix<std::int64_t>(exec, "miniclust::components::branch_sums", tree.nodes() + tree.leaves, 2);
  fill(exec, sums, 0);
  add_by_key(
      exec, "miniclust::components::weigh_branches", levels.size(), sums,
      KOKKOS_LAMBDA(std::int64_t v, std::int64_t* terms) {
        const double level = levels(v);
        int node = leaf(v);
        if (node < 0 || level <= 0) return -1;
        while (level <= links(node).height)
          node = level <= links(links(node).shortcut).height ? links(node).shortcut : links(node).parent;
        terms[0] = mass(v);
        terms[1] = mass(v) * static_cast<std::int64_t>(links(node).height / level * share_scale);
        return node;
      });
  const int nodes = tree.nodes();
  add_by_key(
      exec, "miniclust::components::weigh_leaves", levels.size(), sums,
      KOKKOS_LAMBDA(std::int64_t v, std::int64_t* terms) {
        terms[0] = mass(v);
        return leaf(v) < 0 ? -1 : nodes + leaf(v);
      });
  std::vector<std::int64_t> totals = to_host(exec, sums);
  context.comm.all_reduce(std::span(totals), Combine::sum);
  const auto total = [&](std::size_t row, int column) {
    return static_cast<double>(totals[2 * row + column]) / masses.per_point;
  };

  tree.mass.assign(nodes, 0.0);
  std::vector<double> below(nodes, 0.0);  // The mass that lies under the node's height.
  for (int node = 0; node < nodes; ++node) {
    tree.mass[node] += total(node, 0);
    below[node] += total(node, 1) / share_scale;
    tree.excess.push_back(tree.mass[node] - below[node]);
    if (node < tree.leaves) tree.leaf_mass.push_back(total(nodes + node, 0));
    const int parent = tree.parent[node];
    if (parent < 0) continue;
    tree.mass[parent] += tree.mass[node];
    if (tree.height[node] > 0) below[parent] += below[node] * tree.height[parent] / tree.height[node];
  }
}

template <class Real>
Landscape build_merge_tree(const Context& context, const LazyGraph<Real>& graph, const Groups& basins,
                           const Masses& masses) {
  const ExecSpace& exec = context.exec;
  const LocalId vertices = graph.halo.owned();
  Contraction<Real> contraction(context, graph, basins, masses.of_vertex,
                                std::numeric_limits<Real>::lowest());
  const auto levels = make_vector<Real>(exec, "miniclust::components::levels", vertices);
  copy(exec, levels, head(graph.heights, vertices));
  contraction.absorb(masses.least,
                     [&](const HeaviestEdges<Real>& chosen, const Vector<const LocalId>& group) {
                       lower_levels<Real>(exec, chosen.weight, group, levels);
                     });

  const auto leaves = contraction.number_groups(masses.least);
  const Vector<Label> leaf = head(leaves.labels, vertices);
  number_by_first_row(context, leaf, leaves.count, graph.rows);
  graph.halo.pull(context, leaves.labels);

  std::vector<Saddle> saddles;
  contraction.absorb(
      Contraction<Real>::any_mass, [&](const HeaviestEdges<Real>& chosen, const Vector<const LocalId>&) {
        const std::vector<Saddle> more = describe_saddles(exec, graph, leaves.labels, chosen.edges);
        saddles.insert(saddles.end(), more.begin(), more.end());
      });
  MergeTree tree(leaves.count, context.comm.all_gather(saddles));
  weigh_branches<Real>(context, leaf, levels, masses, tree);
  return {tree, leaf};
}

template <class Real>
Components components_above(const Context& context, const LazyGraph<Real>& graph, const Groups& basins,
                            double threshold, const Vector<const GlobalId>& multiplicity,
                            std::int64_t least) {
  const ExecSpace& exec = context.exec;
  constexpr double largest = std::numeric_limits<Real>::max();
  const auto floor = static_cast<Real>(std::clamp(threshold, -largest, largest));
  const auto heights = graph.heights;
  const auto masses = make_vector<GlobalId>(exec, "miniclust::components::remaining", multiplicity.size());
  Kokkos::parallel_for(
      "miniclust::components::prune", range(exec, masses.size()),
      KOKKOS_LAMBDA(std::int64_t v) { masses(v) = heights(v) < floor ? 0 : multiplicity(v); });
  Contraction<Real> contraction(context, graph, basins, masses, floor);
  contraction.absorb(Contraction<Real>::any_mass);
  const auto components = contraction.number_groups(least);
  const Vector<Label> labels = head(components.labels, masses.size());
  Kokkos::parallel_for(
      "miniclust::components::mark_noise", range(exec, masses.size()), KOKKOS_LAMBDA(std::int64_t v) {
        if (masses(v) == 0) labels(v) = noise_label;
      });
  return {labels, components.count};
}

MINICLUST_INSTANTIATE(weigh_branches);
MINICLUST_INSTANTIATE(build_merge_tree);
MINICLUST_INSTANTIATE(components_above);

}  // namespace miniclust
