#include "core/neighbors/neighbor_graph.hpp"

#include <algorithm>
#include <cmath>

#include "core/portable/random.hpp"

namespace miniclust {
namespace {

/// Radii are wider during a search of the tree than at its end, which adds about a percent to this.
constexpr double tree_recall = 0.955;
constexpr double bucket_recall = 0.96;
constexpr int max_rounds = 256;
/// Over all ranks. The even ones steer the search, and the odd ones measure its recall.
constexpr GlobalId sample_size = 1024;

Vector<LocalId> draw_sample(const Context& context, GlobalId count) {
  const GlobalId size = std::min(count, std::max<GlobalId>(16, sample_size / context.comm.size()));
  std::vector<LocalId> sample;
  for (GlobalId i = 0; i < size; ++i)
    sample.push_back(
        static_cast<LocalId>(count * i / size + static_cast<GlobalId>(mix_bits(i) % (count / size))));
  return to_device(context.exec, "miniclust::neighbors::sample", sample);
}

/// The least slack at which the wanted share of the even sample queries' neighbours is found.
/// Column 0 of `exact` is the query itself.
template <class Real>
Real choose_slack(const Context& context, const SearchIndex<Real>& tree, const Search<Real>& exact) {
  const auto queries = exact.queries;
  const auto neighbors = exact.neighbors;
  const auto distances = exact.distances;
  const int k = neighbors.extent_int(1) - 1;
  const auto needs = tabulate<Real>(
      context.exec, "miniclust::neighbors::needed_slack", ceil_div(queries.extent(0), 2) * k,
      KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t query = item / k * 2;
        const LocalId point = neighbors(query, 1 + item % k);
        if (point < 0 || point >= tree.size) return Real{-1};
        const int leaf = point / leaf_size;
        const Real* low = &tree.boxes(leaf / fan_out, leaf % fan_out);
        return box_distance(&queries(query, 0), queries.extent_int(1), low, low + tree.width * fan_out,
                            fan_out) /
               distances(query, k);
      });
  std::vector<Real> all = context.comm.all_gather(to_host(context.exec, needs));
  std::erase_if(all, [](Real need) { return !(need >= 0); });
  if (all.empty()) return 1;
  std::sort(all.begin(), all.end());
  return std::clamp(all[static_cast<std::size_t>(tree_recall * static_cast<double>(all.size()))], Real{1e-6},
                    Real{1});
}

/// Some vertices, and the squared distances to themselves and their exact neighbours.
template <class Real>
struct Sample {
  Vector<LocalId> vertices;
  std::vector<Real> exact;

  /// Over the queries of that `parity`, the share of the neighbours found that lie within the exact radius.
  [[nodiscard]] double recall(const Context& context, const Matrix<Real>& distances,
                              std::size_t parity) const {
    const std::vector<Real> found =
        to_host(context.exec, gather(context.exec, "miniclust::neighbors::sample", distances, vertices));
    const std::size_t k = distances.extent(1);
    GlobalId right = 0;
    GlobalId all = 0;
    for (std::size_t query = parity; query < vertices.size(); query += 2)
      for (std::size_t j = 0; j < k; ++j, ++all)
        right += found[query * k + j] <= exact[query * (k + 1) + k] ? 1 : 0;
    all = context.comm.sum(all);
    return all == 0 ? 1 : static_cast<double>(context.comm.sum(right)) / static_cast<double>(all);
  }
};

/// Searches buckets on every rank until the sample has its local neighbours. Gives up, and returns false,
/// once the rounds have cost more than `budget` distances.
template <class Real>
bool search_in_rounds(const Context& context, const PointSet<Real>& set, const Search<Real>& search,
                      const Sample<Real>& sample, double budget, StageRecord& work) {
  const double before = work.counts["distances"];
  for (int round = 0; round < max_rounds; ++round) {
    if (set.rows.size() > 0) search_buckets<Real>(context.exec, search, set.rows, round, work);
    ++work.iterations;
    const double recall = sample.recall(context, search.distances, 0);
    if (recall >= bucket_recall) return true;
    context.observer->progress(std::log(1 - recall) / std::log(1 - bucket_recall));
    if (context.comm.sum(work.counts["distances"] - before) > budget) break;
  }
  return false;
}

}  // namespace

template <class Real>
NeighborGraph<Real> find_approximate_neighbors(const Context& context, const PointSet<Real>& set, int k,
                                               StageRecord& work, double costly) {
  if (!set.periods.empty()) return find_neighbors(context, set, k, work);
  check_neighbors(k);
  const ExecSpace& exec = context.exec;
  SearchIndex<Real> tree = build_search_index<Real>(exec, set.points, set.rows);
  const Vector<LocalId> drawn = draw_sample(context, tree.size);
  Search<Real> exact{.queries = gather(exec, "miniclust::neighbors::sample", set.points, drawn),
                     .packet_queries = on_gpu ? 1 : leaf_size};
  exact.make_lists(exec, k + 1);
  const double before = work.counts["distances"];
  search_tree(exec, tree, exact, work);
  const double exact_cost = context.comm.sum(work.counts["distances"] - before) /
                            context.comm.sum(static_cast<double>(drawn.size()));
  const Sample<Real> local{drawn, to_host(exec, exact.distances)};
  search_other_ranks(context, tree, exact, work);

  Search<Real> search{.queries = set.points, .own_points = true, .slack = choose_slack(context, tree, exact)};
  search.make_lists(exec, k);
  const double budget = exact_cost * static_cast<double>(set.total_vertices) / 2;
  bool found = false;
  if (exact_cost > costly) {
    tree = {};  // Each round needs as much room.
    found = search_in_rounds(context, set, search, local, budget, work);
    tree.size = set.rows.extent_int(0);
    if (!found || context.comm.size() > 1) tree = build_search_index<Real>(exec, set.points, set.rows);
  }
  if (!found) search_tree(exec, tree, search, work, context.observer.get());
  NeighborGraph<Real> graph{search.neighbors, search.distances,
                            search_other_ranks(context, tree, search, work)};
  graph.recall = Sample<Real>{drawn, to_host(exec, exact.distances)}.recall(context, graph.distances, 1);
  context.observer->note(concat("approximate neighbours: recall ", *graph.recall, " on a sample"));
  return graph;
}

MINICLUST_INSTANTIATE(find_approximate_neighbors);

}  // namespace miniclust
