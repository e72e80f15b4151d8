#include "core/hierarchy/tree.hpp"

#include <cmath>

namespace miniclust {
namespace {

struct Node {
  Label label;
  Label parent;
  float separation;
  float border_density;
};

GlobalId count_at_least(const Context& context, const Vector<const Height>& keys, Height least) {
  return context.comm.sum(count_where(
      context.exec, "miniclust::hierarchy::count_clusters", keys.size(),
      KOKKOS_LAMBDA(std::int64_t c) { return keys(c) >= least; }));
}

}  // namespace

MergeRecord record_merges(const Context& context, const NeighborDensity& density, const Groups& clusters,
                          const Vector<const GlobalId>& weights, const HierarchyRules& rules) {
  const ExecSpace& exec = context.exec;
  GroupGraph graph(context, density, clusters, weights);
  const GlobalId first = graph.links().groups.first();
  const LocalId owned = clusters.owned;
  const MergeRecord record{make_sequence(exec, "miniclust::hierarchy::parents", owned, first),
                           make_filled<float>(exec, "miniclust::hierarchy::separations", owned, INFINITY),
                           make_filled(exec, "miniclust::hierarchy::border_densities", owned, 0.0F),
                           head(graph.links().sums.peak, owned),
                           make_vector<float>(exec, "miniclust::hierarchy::excess", owned)};
  const Evidence evidence(density, rules);
  while (true) {
    const Joins joins = graph.choose_joins(evidence, INFINITY, 0);
    if (!joins.any) break;
    Kokkos::parallel_for(
        "miniclust::hierarchy::record_joins", range(exec, owned), KOKKOS_LAMBDA(std::int64_t c) {
          if (joins.target(c) == first + c) return;
          record.parent(c) = joins.target(c);
          record.separation(c) = joins.evidence(c);
          record.border_density(c) = joins.border_density(c);
          // The logistic function, which is positive also for the weak links that a wanted count may cut.
          record.excess(c) = static_cast<float>(joins.rows(c)) / (1 + Kokkos::exp(2 - 2 * joins.evidence(c)));
        });
    graph.join(joins.target);
  }
  const auto rows = graph.links().sums.rows;
  Kokkos::parallel_for(
      "miniclust::hierarchy::record_roots", range(exec, owned), KOKKOS_LAMBDA(std::int64_t c) {
        if (record.parent(c) == first + c) record.excess(c) = static_cast<float>(rows(c));
      });
  return record;
}

Vector<GlobalId> cut_tree(const Context& context, const MergeRecord& record, GlobalId wanted) {
  const ExecSpace& exec = context.exec;
  const std::size_t owned = record.parent.size();
  const auto keys = tabulate<Height>(
      exec, "miniclust::hierarchy::excess", owned,
      KOKKOS_LAMBDA(std::int64_t c) { return make_height(record.excess(c), record.peak(c)); });
  Height least = 1;
  if (count_at_least(context, keys, least) > wanted)
    for (Height bit = Height{1} << 62U; bit > 1; bit >>= 1U)
      if (count_at_least(context, keys, least | bit) >= wanted) least |= bit;

  const GlobalId first = context.comm.offsets(static_cast<GlobalId>(owned))[context.comm.rank()];
  const auto roots = find_roots(
      context,
      tabulate<GlobalId>(
          exec, "miniclust::hierarchy::parents", owned,
          KOKKOS_LAMBDA(std::int64_t c) { return keys(c) >= least ? first + c : record.parent(c); }),
      first);
  const auto root_keys = fetch_rows(context, keys, roots);
  return tabulate<GlobalId>(
      exec, "miniclust::hierarchy::merged", owned,
      KOKKOS_LAMBDA(std::int64_t c) { return root_keys(c) >= least ? roots(c) : -1; });
}

ClusterTree list_tree(const Context& context, const MergeRecord& record, const Vector<const GlobalId>& merged,
                      const Vector<const Label>& labels, Label count) {
  const ExecSpace& exec = context.exec;
  const GlobalId first = context.comm.offsets(static_cast<GlobalId>(merged.size()))[context.comm.rank()];
  const auto parents = fetch_rows(context, labels, record.parent);
  const auto listed = select_indices(
      exec, "miniclust::hierarchy::nodes", merged.size(),
      KOKKOS_LAMBDA(std::int64_t c) { return merged(c) == first + c; });
  const auto places = make_vector<GlobalId>(exec, "miniclust::hierarchy::node_labels", listed.size());
  auto nodes = tabulate<Node>(
      exec, "miniclust::hierarchy::nodes", listed.size(), KOKKOS_LAMBDA(std::int64_t i) {
        const LocalId c = listed(i);
        places(i) = labels(c);
        return Node{labels(c), parents(c) == labels(c) ? noise_label : parents(c), record.separation(c),
                    record.border_density(c)};
      });
  const RowRange mine = even_share(count, context.comm.rank(), context.comm.size());
  if (context.comm.size() > 1)
    nodes = route_to_owners(context, context.comm.offsets(mine.count), places).forward(context, nodes);

  const std::vector<double> zeros(mine.count);
  ClusterTree tree{std::vector<Label>(mine.count), zeros, zeros};
  for (const Node& node : to_host(exec, nodes)) {
    const GlobalId place = node.label - mine.first;
    tree.parent[place] = node.parent;
    tree.separation[place] = node.separation;
    tree.border_density[place] = node.border_density;
  }
  return tree;
}

}  // namespace miniclust
