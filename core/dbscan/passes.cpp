#include "core/dbscan/passes.hpp"

#include "core/graph/union_find.hpp"
#include "core/neighbors/lane_walk.hpp"

namespace miniclust {
namespace {

/// Turns a Rule, which sees one lane at a time, into a visitor of the LaneWalk. A Rule has a `State` for each
/// lane, and:
/// - `bool starts(item, state)`, which says whether the item takes part;
/// - `bool needs(item, state, level, node)`, for a node within the radius;
/// - `bool meet(item, state, other, distance)`, for an item that may be; it returns false to end the lane's
/// walk;
/// - `void finish(item, state)`; and `earlier_only`, if each pair is to be met from its later item alone.
template <class Real, class Rule>
struct BallVisitor {
  const Rule& rule;
  LocalId first;
  Pack<Real> outer;
  std::uint32_t active = 0;
  int box_tests = 0;  ///< Of each lane.
  int met = 0;
  typename Rule::State states[pack_width<Real>] = {};

  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION static void for_lanes(std::uint32_t lanes, const Use& use) {
    if constexpr (pack_width<Real> == 1) {
      if (lanes != 0) use(0);
    } else {
      for (; lanes != 0; lanes &= lanes - 1) use(Kokkos::Experimental::countr_zero_builtin(lanes));
    }
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool considers(int level, int node) const {
    return active != 0 && (!Rule::earlier_only || node <= first >> node_bits(level));
  }
  KOKKOS_FORCEINLINE_FUNCTION bool opens(int level, int node, const Pack<Real>& distances) {
    ++box_tests;
    bool needed = false;
    for_lanes(lane_bits(distances <= outer) & active,
              [&](int lane) { needed = needed || rule.needs(states[lane], level, node); });
    return needed;
  }
  KOKKOS_FORCEINLINE_FUNCTION void meet(LocalId other, const Pack<Real>& distances) {
    ++met;
    const std::uint32_t lanes = lane_bits(distances <= outer) & active;
    if (lanes == 0) return;
    Real values[pack_width<Real>];
    store_pack<Real>(distances, values);
    for_lanes(lanes, [&](int lane) {
      if (!rule.meet(first + lane, states[lane], other, values[lane])) active &= ~(1U << lane);
    });
  }
};

template <int Width, class Real, class Rule>
void walk_balls_at(const Context& context, const char* label, const Domain<Real>& domain, const Rule& rule,
                   const Vector<std::int64_t>& counts) {
  const SearchTree<Real> tree = domain.tree;
  const Matrix<Real> parts = domain.parts;
  const Real outer = domain.ball.outer;
  const ExecSpace& exec = context.exec;
  const std::int64_t packs = ceil_div<std::int64_t>(tree.size, pack_width<Real>);
  const std::int64_t per_launch = on_gpu ? 1 << 26 : 2048 * std::int64_t{exec.concurrency()};
  for (std::int64_t start = 0; start < packs; start += per_launch) {
    const std::int64_t end = std::min(packs, start + per_launch);
    Kokkos::parallel_for(
        label, LanePolicy(exec, start, end, Kokkos::ChunkSize(64)), KOKKOS_LAMBDA(std::int64_t pack) {
          using Visitor = BallVisitor<Real, Rule>;
          const auto first = static_cast<LocalId>(pack * pack_width<Real>);
          Visitor visitor{rule, first, Pack<Real>(outer)};
          for (int lane = 0; lane < pack_width<Real> && first + lane < tree.size; ++lane)
            if (rule.starts(first + lane, visitor.states[lane])) visitor.active |= 1U << lane;
          const std::uint32_t started = visitor.active;
          if (started == 0) return;
          LaneWalk<Real, Width>(tree, parts, first).run(visitor);
          Visitor::for_lanes(started, [&](int lane) { rule.finish(first + lane, visitor.states[lane]); });
          // One pack counts the work of several.
          constexpr int stands_for = 32;
          if (pack % stands_for != 0) return;
          const std::int64_t items =
              Kokkos::min<std::int64_t>(stands_for * pack_width<Real>, tree.size - first);
          Kokkos::atomic_add(&counts(0), items * visitor.met);
          Kokkos::atomic_add(&counts(1), items * visitor.box_tests);
        });
    exec.fence(label);
    context.observer->progress(static_cast<double>(end) / static_cast<double>(packs));
  }
}

template <class Real, class Rule>
void walk_balls(const Context& context, const char* label, const Domain<Real>& domain, const Rule& rule,
                StageRecord& work) {
  const ExecSpace& exec = context.exec;
  const int width = domain.tree.width;
  const auto counts = make_filled<std::int64_t>(exec, "miniclust::dbscan::counts", 2, 0);
  if (width == 2)
    walk_balls_at<2>(context, label, domain, rule, counts);
  else if (width == 3)
    walk_balls_at<3>(context, label, domain, rule, counts);
  else
    walk_balls_at<0>(context, label, domain, rule, counts);

  // A dimension costs a subtraction and an FMA for a point, and two clamps more for a box.
  const std::vector<std::int64_t> totals = to_host(exec, counts);
  work.counts["distances"] += static_cast<double>(totals[0]);
  work.counts["box_tests"] += static_cast<double>(totals[1]);
  work.flops += static_cast<double>(3 * totals[0] + 5 * totals[1]) * width;
  work.bytes += static_cast<double>((domain.tree.tiles.size() + domain.parts.size()) * sizeof(Real) +
                                    domain.tree.size * sizeof(LocalId));
}

template <class Real>
struct CountNeighbors {
  using State = int;
  static constexpr bool earlier_only = false;
  Ball<Real> ball;
  int min_points;
  Vector<std::int32_t> core;

  KOKKOS_FUNCTION bool starts(LocalId item, int& /*count*/) const { return !ball.is_copy(item); }
  KOKKOS_FUNCTION static bool needs(int /*count*/, int /*level*/, int /*node*/) { return true; }
  KOKKOS_FORCEINLINE_FUNCTION bool meet(LocalId item, int& count, LocalId other, Real distance) const {
    if (distance <= ball.inner || (ball.holds(item, other, distance) && !is_second_image(item, other)))
      ++count;
    return count < min_points;
  }
  KOKKOS_FUNCTION void finish(LocalId item, int count) const { core(item) = count >= min_points ? 1 : 0; }

  /// Two images of one point are both neighbours only if they lie half the box away. The lower one then
  /// counts.
  [[nodiscard]] KOKKOS_FUNCTION bool is_second_image(LocalId item, LocalId other) const {
    for (int j = 0; j < ball.periods.extent_int(0); ++j) {
      const auto at = [&](LocalId i) { return tiles(i / leaf_size, j * leaf_size + i % leaf_size); };
      const double offset = 2 * (double{at(other)} - at(item));
      if (ball.periods(j) > 0 && (offset >= ball.periods(j) || offset < -ball.periods(j))) return true;
    }
    return false;
  }
  Matrix<const Real> tiles;
};

/// For each node of the tree, an item that is connected to all its core items, or one of these marks.
struct NodeSets {
  static constexpr LocalId no_core = -1;
  static constexpr LocalId mixed = -2;
  Vector<LocalId> sets;
  Kokkos::Array<int, max_tree_levels + 2> first{};  ///< Of each level, from that of the parts on.

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION LocalId of(int level, int node) const {
    return sets(first[level - part_level] + node);
  }
};

/// Every item's parent must be its root.
template <class Real>
NodeSets find_node_sets(const ExecSpace& exec, const SearchTree<Real>& tree,
                        const Vector<const LocalId>& roots) {
  NodeSets nodes;
  nodes.first[1] = tree.children[0] * parts_per_leaf;
  for (int level = 0; level < tree.levels; ++level)
    nodes.first[level + 2] = nodes.first[level + 1] + tree.children[level];
  nodes.sets = make_vector<LocalId>(exec, "miniclust::dbscan::node_sets", nodes.first[tree.levels + 1]);
  for (int i = 0; i <= tree.levels; ++i) {
    const LocalId* below = i == 0 ? roots.data() : nodes.sets.data() + nodes.first[i - 1];
    const std::int64_t count = i == 0 ? tree.size : nodes.first[i] - nodes.first[i - 1];
    const int children = i == 0 ? part_size : i == 1 ? parts_per_leaf : fan_out;
    LocalId* sets = nodes.sets.data() + nodes.first[i];
    Kokkos::parallel_for(
        "miniclust::dbscan::node_sets", range(exec, nodes.first[i + 1] - nodes.first[i]),
        KOKKOS_LAMBDA(std::int64_t node) {
          LocalId set = NodeSets::no_core;
          for (std::int64_t child = node * children; child < Kokkos::min(count, (node + 1) * children);
               ++child)
            if (below[child] != NodeSets::no_core && below[child] != set)
              set = set == NodeSets::no_core ? below[child] : NodeSets::mixed;
          sets[node] = set;
        });
  }
  return nodes;
}

/// Skips every node that already belongs to the item's set, which keeps a dense cusp from taking quadratic
/// time.
template <class Real>
struct JoinNeighbors {
  using State = LocalId;  ///< The root, when last seen.
  static constexpr bool earlier_only = true;
  Ball<Real> ball;
  UnionFind sets;
  NodeSets nodes;

  KOKKOS_FUNCTION bool starts(LocalId item, LocalId& root) const {
    root = Kokkos::atomic_load(&sets.parent(item));
    return root >= 0;
  }
  KOKKOS_FORCEINLINE_FUNCTION bool needs(LocalId& root, int level, int node) const {
    const LocalId set = nodes.of(level, node);
    if (set < 0 || set == root) return set == NodeSets::mixed;
    root = sets.find(root);
    return sets.find(set) != root;
  }
  KOKKOS_FORCEINLINE_FUNCTION bool meet(LocalId item, LocalId& root, LocalId other, Real distance) const {
    if (other >= item) return true;
    const LocalId up = Kokkos::atomic_load(&sets.parent(other));
    if (up >= 0 && up != root && ball.holds(item, other, distance)) root = sets.join(root, other);
    return true;
  }
  KOKKOS_FUNCTION static void finish(LocalId /*item*/, LocalId /*root*/) {}
};

template <class Real>
struct FindNearestCore {
  struct State {
    LocalId nearest;
    double distance;
  };
  static constexpr bool earlier_only = false;
  Ball<Real> ball;
  Vector<const std::int32_t> core;
  Vector<const GlobalId> rows;
  Vector<GlobalId> group;

  KOKKOS_FUNCTION bool starts(LocalId item, State& best) const {
    best = {-1, ball.squared_radius};
    return core(item) == 0 && !ball.is_copy(item);
  }
  KOKKOS_FUNCTION static bool needs(const State& /*best*/, int /*level*/, int /*node*/) { return true; }
  KOKKOS_FUNCTION bool meet(LocalId item, State& best, LocalId other, Real /*distance*/) const {
    if (core(other) == 0) return true;
    const double distance = ball.squared_distance(item, other);
    if (distance < best.distance ||
        (distance == best.distance && (best.nearest < 0 || rows(other) < rows(best.nearest))))
      best = {other, distance};
    return true;
  }
  KOKKOS_FUNCTION void finish(LocalId item, const State& best) const {
    if (best.nearest >= 0) group(item) = group(best.nearest);
  }
};

/// Hangs each core item on the last core item before it, among a few, that is surely a neighbour. Where the
/// points are dense, that joins whole nodes before the walk begins.
template <class Real>
Vector<LocalId> chain_items(const ExecSpace& exec, const Domain<Real>& domain,
                            const Vector<const std::int32_t>& core) {
  constexpr int most_steps = 6;
  const auto tiles = domain.tree.tiles;
  const int width = domain.tree.width;
  const Real inner = domain.ball.inner;
  return tabulate<LocalId>(
      exec, "miniclust::dbscan::chain", domain.tree.size, KOKKOS_LAMBDA(std::int64_t item)->std::int64_t {
        const auto is_core = [&](std::int64_t i) { return core.size() == 0 || core(i) != 0; };
        const auto point = [&](std::uint32_t i) { return &tiles(i / leaf_size, i % leaf_size); };
        if (!is_core(item)) return -1;
        for (std::int64_t other = item - 1; other >= Kokkos::max<std::int64_t>(0, item - most_steps); --other)
          if (is_core(other) &&
              add_squared_distance(Real{0}, width, point(item), leaf_size, point(other), leaf_size) <= inner)
            return other;
        return item;
      });
}

}  // namespace

template <class Real>
Vector<std::int32_t> mark_core(const Context& context, const Domain<Real>& domain, int min_points,
                               StageRecord& work) {
  const auto core = make_filled<std::int32_t>(context.exec, "miniclust::dbscan::core", domain.tree.size, 0);
  walk_balls(context, "miniclust::dbscan::count", domain,
             CountNeighbors<Real>{domain.ball, min_points, core, domain.tree.tiles}, work);
  return core;
}

template <class Real>
Vector<LocalId> link_core(const Context& context, const Domain<Real>& domain,
                          const Vector<const std::int32_t>& core, StageRecord& work) {
  const ExecSpace& exec = context.exec;
  const UnionFind sets{chain_items(exec, domain, core)};
  point_at_roots(exec, sets.parent);
  walk_balls(context, "miniclust::dbscan::link", domain,
             JoinNeighbors<Real>{domain.ball, sets, find_node_sets(exec, domain.tree, sets.parent)}, work);
  const auto copies = domain.copy_items;
  const auto originals = domain.originals;
  if (copies.size() > 0)
    Kokkos::parallel_for(
        "miniclust::dbscan::link_copies", range(exec, copies.size()), KOKKOS_LAMBDA(std::int64_t i) {
          if (originals(i) < sets.parent.extent_int(0) && Kokkos::atomic_load(&sets.parent(copies(i))) >= 0)
            sets.join(copies(i), originals(i));
        });
  point_at_roots(exec, sets.parent);
  return sets.parent;
}

template <class Real>
void attach_borders(const Context& context, const Domain<Real>& domain,
                    const Vector<const std::int32_t>& core, const Vector<GlobalId>& group,
                    StageRecord& work) {
  walk_balls(context, "miniclust::dbscan::borders", domain,
             FindNearestCore<Real>{domain.ball, core, domain.tree.rows, group}, work);
}

MINICLUST_INSTANTIATE(mark_core);
MINICLUST_INSTANTIATE(link_core);
MINICLUST_INSTANTIATE(attach_borders);

}  // namespace miniclust
