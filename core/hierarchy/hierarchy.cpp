#include "core/hierarchy/hierarchy.hpp"

#include "core/graph/labels.hpp"
#include "core/hierarchy/noise.hpp"
#include "core/hierarchy/split.hpp"
#include "core/hierarchy/tree.hpp"
#include "core/parallel/stage.hpp"

namespace miniclust {
namespace {

/// What a vertex weighs toward a cluster's size, and the least such size.
struct Sizes {
  Vector<const GlobalId> weights;  ///< Empty if each weighs 1.
  GlobalId least = 1;
};

struct Clusters {
  Groups groups;
  Vector<std::uint8_t> kept;  ///< (vertices) 0 for noise.
};

/// Unless a least size is given, a vertex weighs at least the mean. Then a few light points are a cluster,
/// and so is one that is repeated far more often than the others, but repeating all changes nothing.
template <class Real>
Sizes choose_sizes(const ExecSpace& exec, const PointSet<Real>& set, const HierarchyParams& params) {
  if (params.min_cluster_size) return {set.multiplicity, *params.min_cluster_size};
  const GlobalId least = std::min<GlobalId>(HierarchyRules::least_size, set.total_vertices);
  if (set.total_multiplicity == set.total_vertices) return {{}, least};
  const auto multiplicity = set.multiplicity;
  const double mean = static_cast<double>(set.total_multiplicity) / static_cast<double>(set.total_vertices);
  return {tabulate<GlobalId>(
              exec, "miniclust::hierarchy::weights", multiplicity.size(),
              KOKKOS_LAMBDA(std::int64_t v) {
                return Kokkos::max(1.0, static_cast<double>(multiplicity(v)) / mean);
              }),
          least};
}

/// The trees in which each vertex hangs on its nearest denser neighbour.
Groups find_basins(const Context& context, const NeighborDensity& density) {
  const Stage stage(context, "merge");
  const auto neighbors = density.neighbors;
  const auto heights = density.heights;
  const Halo::Numbers number = density.halo.numbers();
  return find_trees(
      context, tabulate<GlobalId>(
                   context.exec, "miniclust::hierarchy::climb", number.owned, KOKKOS_LAMBDA(std::int64_t v) {
                     for (int j = 0; j < neighbors.extent_int(1) && neighbors(v, j) >= 0; ++j)
                       if (heights(neighbors(v, j)) > heights(v)) return number(neighbors(v, j));
                     return number(v);
                   }));
}

/// Merges basins, in rounds, until every link has the evidence `apart`. Then marks the noise.
Clusters merge_basins(const Context& context, const NeighborDensity& density, const Groups& basins,
                      const Sizes& sizes, const HierarchyRules& rules) {
  Stage stage(context, "merge");
  GroupGraph graph(context, density, basins, sizes.weights);
  const Evidence evidence(density, rules);
  for (;; ++stage.record.iterations) {
    const Joins joins = graph.choose_joins(evidence, rules.apart, sizes.least);
    if (!joins.any) break;
    graph.join(joins.target);
  }
  const auto kept =
      mark_kept(context, density, graph, fetch_rows(context, graph.roots(), basins.group), rules);
  const Groups merged = find_trees(context, graph.roots());
  return {{fetch_rows(context, merged.group, basins.group), merged.owned, merged.total}, kept};
}

/// Each vertex's commonest group among itself and its neighbours. Of equals it takes the nearest.
Vector<GlobalId> vote(const Context& context, const NeighborDensity& density, const Vector<GlobalId>& own) {
  const auto neighbors = density.neighbors;
  const auto group = density.halo.with_ghosts(context, own);
  return tabulate<GlobalId>(
      context.exec, "miniclust::hierarchy::vote", own.size(), KOKKOS_LAMBDA(std::int64_t v) {
        int voters = 0;
        const auto votes_for = [&](GlobalId candidate) {
          int votes = candidate == group(v) ? 1 : 0;
          for (voters = 0; voters < neighbors.extent_int(1) && neighbors(v, voters) >= 0; ++voters)
            votes += group(neighbors(v, voters)) == candidate ? 1 : 0;
          return votes;
        };
        GlobalId winner = group(v);
        int most = votes_for(winner);
        for (int j = 0; j < voters && 2 * most <= voters; ++j) {
          const GlobalId candidate = group(neighbors(v, j));
          const int votes = candidate == winner ? most : votes_for(candidate);
          if (votes > most) winner = candidate;
          most = Kokkos::max(most, votes);
        }
        return winner;
      });
}

/// Takes the vertices of clusters that keep too few out of their groups, and returns how many clusters
/// remain. Sets the vertices' strengths.
GlobalId drop_small(const Context& context, const NeighborDensity& density, const Sizes& sizes,
                    const Clusters& clusters, const Vector<float>& strengths) {
  const ExecSpace& exec = context.exec;
  const auto group = clusters.groups.group;
  const auto kept = clusters.kept;
  const auto slot = make_vector<LocalId>(exec, "miniclust::hierarchy::slots", group.size());
  const Halo halo(context, clusters.groups.owned, group, slot);
  const GroupSums sums =
      sum_groups(context, density, halo,
                 tabulate<LocalId>(
                     exec, "miniclust::hierarchy::kept_slots", slot.size(),
                     KOKKOS_LAMBDA(std::int64_t v) { return kept(v) != 0 ? slot(v) : -1; }),
                 sizes.weights);
  const GlobalId least = sizes.least;
  const auto heights = density.heights;
  const auto power = static_cast<float>(1 / density.exponent);
  Kokkos::parallel_for(
      "miniclust::hierarchy::strengths", range(exec, slot.size()), KOKKOS_LAMBDA(std::int64_t v) {
        if (sums.rows(slot(v)) < least) {
          group(v) = -1;
          kept(v) = 0;
        }
        const auto share =
            kept(v) != 0 ? static_cast<float>(density_at(heights(v)) / sums.mean_density(slot(v))) : 0;
        strengths(v) = share > 0 && share < 1 ? Kokkos::pow(share, power) : Kokkos::min(share, 1.0F);
      });
  return context.comm.sum(count_where(
      exec, "miniclust::hierarchy::count_clusters", halo.owned(),
      KOKKOS_LAMBDA(std::int64_t c) { return sums.rows(c) >= least; }));
}

/// Builds the tree, cuts it to the wanted count, and numbers what remains.
void label_clusters(const Context& context, const NeighborDensity& density,
                    const Vector<const GlobalId>& rows, const Sizes& sizes, const Clusters& clusters,
                    const HierarchyParams& params, Hierarchy& result) {
  const ExecSpace& exec = context.exec;
  const Stage stage(context, "tree");
  const Groups& groups = clusters.groups;
  const MergeRecord record = record_merges(context, density, groups, sizes.weights, params.rules);
  const Vector<const GlobalId> merged = cut_tree(context, record, params.clusters.value_or(INT32_MAX));
  const auto slot = make_vector<LocalId>(exec, "miniclust::hierarchy::slots", rows.size());
  const auto ends_in = Halo(context, groups.owned, groups.group, slot).with_ghosts(context, merged);
  const auto kept = clusters.kept;
  const auto strengths = result.strengths;
  const auto final_group = tabulate<GlobalId>(
      exec, "miniclust::hierarchy::final_groups", slot.size(), KOKKOS_LAMBDA(std::int64_t v) {
        const GlobalId group = kept(v) != 0 ? ends_in(slot(v)) : -1;
        if (group < 0) strengths(v) = 0;
        return group;
      });
  const GroupLabels labels = label_groups(context, {final_group, groups.owned, groups.total}, rows);
  result.labels = labels.of_vertex;
  result.clusters = labels.count;

  const GlobalId first = context.comm.offsets(groups.owned)[context.comm.rank()];
  const auto label_of_cluster =
      fetch_rows(context, labels.of_group,
                 tabulate<GlobalId>(
                     exec, "miniclust::hierarchy::merged", groups.owned,
                     KOKKOS_LAMBDA(std::int64_t c) { return merged(c) < 0 ? first + c : merged(c); }));
  result.tree = list_tree(context, record, merged, label_of_cluster, labels.count);
}

/// For each vertex, the global number of the densest one whose input row equals its own.
template <class Real>
Vector<GlobalId> find_densest_copies(const Context& context, const PointSet<Real>& set,
                                     const NeighborDensity& density, const RepeatedRows& repeats,
                                     const Vector<const float>& densities) {
  const auto vertex_of_row = set.to_rows(
      context,
      make_sequence(context.exec, "miniclust::hierarchy::vertices", set.rows.size(), density.halo.first()));
  const auto best_rows = repeats.best_copies(context, set.to_rows(context, densities));
  return fetch_rows(context, vertex_of_row, fetch_rows(context, best_rows, set.rows));
}

}  // namespace

template <class Real>
Hierarchy find_hierarchy(const Context& context, const PointSet<Real>& set, const NeighborDensity& density,
                         const std::optional<RepeatedRows>& repeats, const HierarchyParams& params) {
  const Sizes sizes = choose_sizes(context.exec, set, params);
  Hierarchy result;
  result.strengths = make_vector<float>(context.exec, "miniclust::hierarchy::strengths", set.rows.size());
  result.densities = list_densities(context.exec, density);
  if (repeats) result.densest_copies = find_densest_copies(context, set, density, *repeats, result.densities);
  const auto share_among_copies = [&](auto& values) {
    if (repeats) values = fetch_rows(context, values, result.densest_copies);
  };
  HierarchyRules rules = params.rules;
  // While there are fewer clusters than wanted, ever less evidence keeps groups apart.
  for (double relief = 0.15;; relief *= 1.5) {
    Groups basins = find_basins(context, density);
    share_among_copies(basins.group);
    Clusters clusters = merge_basins(context, density, std::exchange(basins, {}), sizes, rules);
    GlobalId found = 0;
    {
      Stage stage(context, "split");
      stage.record.iterations = split_clusters(context, density, set, clusters.kept, clusters.groups, rules);
      for (int round = 0; round < rules.votes; ++round)
        clusters.groups.group = vote(context, density, clusters.groups.group);
      share_among_copies(clusters.groups.group);
      share_among_copies(clusters.kept);
      found = drop_small(context, density, sizes, clusters, result.strengths);
    }
    if (found >= params.clusters.value_or(0) || relief > 1.5) {
      label_clusters(context, density, set.rows, sizes, clusters, params, result);
      share_among_copies(result.strengths);
      share_among_copies(result.densities);
      return result;
    }
    rules.apart -= relief;
    rules.dip /= 1.5;
  }
}

MINICLUST_INSTANTIATE(find_hierarchy);

}  // namespace miniclust
