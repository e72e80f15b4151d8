#include "core/neighbors/search.hpp"

#include "core/neighbors/cells.hpp"
#include "core/neighbors/packet_walk.hpp"
#include "core/portable/device.hpp"
#include "core/portable/select.hpp"

namespace miniclust {
namespace {

/// For each packet, the leaf reached by always taking the child nearest to its middle query.
template <class Real>
Vector<int> find_homes(const ExecSpace& exec, const SearchTree<Real>& tree, const Matrix<const Real>& queries,
                       int packet_size) {
  const std::int64_t count = queries.extent(0);
  return tabulate<int>(
      exec, "miniclust::neighbors::homes", ceil_div(count, packet_size), KOKKOS_LAMBDA(std::int64_t packet) {
        const Real* query = &queries(Kokkos::min(packet * packet_size + packet_size / 2, count - 1), 0);
        int node = 0;
        for (int level = tree.levels - 1; level >= 0; --level) {
          const Real* low = &tree.boxes(tree.first_node[level] + node, 0);
          int nearest = 0;
          Real least = 0;
          for (int child = 0; child < Kokkos::min(+fan_out, tree.children[level] - node * fan_out); ++child) {
            const Real distance = box_distance(query, queries.extent_int(1), low + child,
                                               low + tree.width * fan_out + child, fan_out);
            if (child > 0 && distance >= least) continue;
            nearest = child;
            least = distance;
          }
          node = node * fan_out + nearest;
        }
        return node;
      });
}

/// The one width at which a CPU compiles the cooperative walk.
constexpr int tested_width = least_width_with_norms;

template <class Real>
struct Launch {
  SearchTree<Real> tree;
  Search<Real> search;
  Vector<const int> homes;
  Vector<std::int64_t> counts;  ///< Leaf visits, query-leaf pairs, query-node pairs.
  Vector<const LocalId> outliers{};
  std::int64_t first_packet = 0;
  int packets = 0;
};

template <class Real, int Width, bool cooperative = on_gpu>
void walk_packets(const ExecSpace& exec, const Launch<Real>& launch) {
  using Walk = detail::PacketWalk<Real, Width, cooperative>;
  const std::size_t list_bytes = Walk::list_bytes(launch.search.neighbors.extent_int(1));
  const std::size_t room = std::min<std::size_t>(32'000, scratch_share(exec, 2));
  const int list_level = Walk::state_bytes() + list_bytes <= room ? 0 : 1;
  Kokkos::TeamPolicy<ExecSpace, Kokkos::Schedule<Kokkos::Dynamic>> policy(exec, launch.packets,
                                                                          detail::search_lanes);
  policy.set_chunk_size(4);
  policy.set_scratch_size(0, Kokkos::PerTeam(Walk::state_bytes() + (list_level == 0 ? list_bytes : 0)));
  if (list_level == 1) policy.set_scratch_size(1, Kokkos::PerTeam(list_bytes));
  Kokkos::parallel_for(
      "miniclust::neighbors::search", policy, KOKKOS_LAMBDA(const Team& team) {
        const std::int64_t packet = launch.first_packet + team.league_rank();
        Walk walk(team, launch.tree, launch.search, launch.outliers, packet, list_level);
        walk.run(launch.homes.size() == 0 ? static_cast<int>(packet) : launch.homes(packet));
        if (team.team_rank() > 0) return;
        Kokkos::atomic_add(&launch.counts(0), walk.leaf_visits);
        Kokkos::atomic_add(&launch.counts(1), walk.query_leaf_pairs);
        Kokkos::atomic_add(&launch.counts(2), walk.query_node_pairs);
      });
}

template <class Real, std::size_t Choice = 0>
void walk_at_tree_width(const ExecSpace& exec, const Launch<Real>& launch) {
  if constexpr (Choice == std::size(search_widths))
    walk_packets<Real, 0>(exec, launch);
  else if (launch.tree.width == search_widths[Choice])
    walk_packets<Real, search_widths[Choice]>(exec, launch);
  else
    walk_at_tree_width<Real, Choice + 1>(exec, launch);
}

template <class Real>
void walk_all(const ExecSpace& exec, Launch<Real>& launch, std::int64_t queries, Observer* observer) {
  const std::int64_t packets = ceil_div(queries, launch.search.packet_queries);
  const std::int64_t per_launch = on_gpu ? 1 << 18 : 2048 * std::int64_t{exec.concurrency()};
  for (launch.first_packet = 0; launch.first_packet < packets; launch.first_packet += per_launch) {
    launch.packets = static_cast<int>(std::min(per_launch, packets - launch.first_packet));
    if (!on_gpu && launch.search.cooperative && launch.tree.width == tested_width)
      walk_packets<Real, tested_width, true>(exec, launch);
    else
      walk_at_tree_width(exec, launch);
    exec.fence("miniclust::neighbors::search");
    if (observer != nullptr)
      observer->progress(static_cast<double>(launch.first_packet + launch.packets) /
                         static_cast<double>(packets));
  }
}

/// The second pass, for the tree's points that the first one deferred.
template <class Real>
void walk_outliers(const ExecSpace& exec, Launch<Real>& launch) {
  const auto neighbors = launch.search.neighbors;
  const auto outliers = select_indices(
      exec, "miniclust::neighbors::outliers", neighbors.extent(0),
      KOKKOS_LAMBDA(std::int64_t v) { return neighbors(v, 0) == deferred_mark; });
  if (outliers.size() == 0) return;
  const auto count = static_cast<std::int64_t>(outliers.size());
  // A GPU needs many teams more than it needs full ones.
  const int size = launch.search.packet_queries =
      on_gpu ? static_cast<int>(std::clamp<std::int64_t>(count / 4096, 1, detail::packet_size))
             : detail::packet_size;
  launch.homes = tabulate<int>(
      exec, "miniclust::neighbors::homes", ceil_div(count, size), KOKKOS_LAMBDA(std::int64_t packet) {
        return outliers(Kokkos::min(packet * size + size / 2, count - 1)) / leaf_size;
      });
  launch.outliers = outliers;
  walk_all(exec, launch, count, nullptr);
}

template <class Real>
void search_wide(const ExecSpace& exec, const SearchIndex<Real>& index, const Search<Real>& search,
                 StageRecord& work, Observer* observer) {
  if (search.queries.extent(0) == 0) return;
  const Cells<Real> queries = search.own_points ? index.cells : group_like(exec, index.cells, search.queries);
  const auto distances =
      static_cast<double>(search_cells(exec, index.cells, index.rows, queries, search, observer));
  work.counts["distances"] += distances;
  work.flops += 2 * distances * index.width;
  work.bytes += static_cast<double>((index.cells.tiles.size() + queries.tiles.size()) * sizeof(Real) +
                                    search.neighbors.size() * (sizeof(Real) + sizeof(LocalId)));
}

}  // namespace

template <class Real>
void search_tree(const ExecSpace& exec, const SearchIndex<Real>& tree, const Search<Real>& search,
                 StageRecord& work, Observer* observer) {
  if (tree.size == 0) {
    fill(exec, search.neighbors, no_neighbor);
    fill(exec, search.distances, std::numeric_limits<Real>::infinity());
    return;
  }
  if (tree.cells.tiles.size() > 0) return search_wide(exec, tree, search, work, observer);
  Launch<Real> launch{
      tree, search, {}, make_filled<std::int64_t>(exec, "miniclust::neighbors::counts", 3, 0)};
  if (!search.own_points) launch.homes = find_homes(exec, tree, search.queries, search.packet_queries);
  const bool by_lanes = search.own_points && tree.width <= 3 && search.spans.size() == 0 &&
                        search.radii.size() == 0 && search.neighbors.extent_int(1) <= most_lane_neighbors;
  if (by_lanes)
    search_by_lanes(exec, tree, search, launch.counts, observer);
  else
    walk_all(exec, launch, search.queries.extent(0), observer);
  if (by_lanes || (!on_gpu && search.own_points)) walk_outliers(exec, launch);

  // A dimension costs an FMA for a wide point, a subtraction more for a narrow one, and two clamps more for a
  // box.
  const std::vector<std::int64_t> counts = to_host(exec, launch.counts);
  const double distances = static_cast<double>(counts[1]) * leaf_size;
  const double box_tests = static_cast<double>(counts[2]) * fan_out;
  work.counts["distances"] += distances;
  work.counts["box_tests"] += box_tests;
  work.counts["leaf_reads"] += static_cast<double>(counts[0]);
  work.flops += ((tree.width < least_width_with_norms ? 3 : 2) * distances + 5 * box_tests) *
                search.queries.extent_int(1);
  work.bytes += static_cast<double>((tree.tiles.size() + search.queries.size()) * sizeof(Real) +
                                    search.neighbors.size() * (sizeof(Real) + sizeof(LocalId)));
}

MINICLUST_INSTANTIATE(search_tree);

}  // namespace miniclust
