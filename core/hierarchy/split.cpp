#include "core/hierarchy/split.hpp"

#include <bit>

#include "core/hierarchy/dip.hpp"
#include "core/portable/atomics.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {
namespace {

constexpr GlobalId sample_size = 2048;
/// A side is at least as large as a point's list of edges, or the graph could not confirm the cut.
constexpr GlobalId least_side = HierarchyRules::neighbors / 2;
constexpr int most_rounds = 32;

/// The state of one round. `slot` has each vertex's slot of `clusters`.
struct Round {
  Halo clusters;
  Vector<const LocalId> slot;
  Vector<const std::uint8_t> kept;
  Vector<LocalId> open;  ///< (cluster slots) 1 while a cut is still in question.
};

/// Samples of the owned clusters, each in an order that the ranks do not change.
template <class Real>
struct Samples {
  Matrix<Real> points;
  Vector<const LocalId> starts;  ///< (owned clusters + 1)
};

Vector<LocalId> choose_samples(const Context& context, const NeighborDensity& density, const Round& round) {
  const ExecSpace& exec = context.exec;
  const auto slot = round.slot;
  const auto kept = round.kept;
  const auto open = round.open;
  const auto heights = density.heights;
  const auto sizes = make_filled<GlobalId>(exec, "miniclust::split::sizes", open.size(), 0);
  add_by_key(
      exec, "miniclust::split::sizes", slot.size(), as_column(sizes),
      KOKKOS_LAMBDA(std::int64_t v, std::int64_t* terms) {
        terms[0] = open(slot(v)) * kept(v);
        return slot(v);
      });
  round.clusters.combine(context, sizes, Combine::sum);
  return select_indices(
      exec, "miniclust::split::sample", slot.size(), KOKKOS_LAMBDA(std::int64_t v) {
        const GlobalId size = sizes(slot(v));
        return size >= 2 * least_side && kept(v) != 0 && is_sampled(heights(v), sample_size, size);
      });
}

template <class Real>
Samples<Real> draw_samples(const Context& context, const NeighborDensity& density,
                           const Matrix<const Real>& points, const Groups& clusters, const Round& round) {
  const ExecSpace& exec = context.exec;
  Vector<LocalId> order = choose_samples(context, density, round);
  auto cluster = gather(exec, "miniclust::split::clusters", clusters.group, order);
  auto heights = gather(exec, "miniclust::split::heights", density.heights, order);
  Matrix<const Real> source = points;
  if (context.comm.size() > 1) {
    const Router router = route_to_owners(context, context.comm.offsets(clusters.owned), cluster);
    source = router.forward(context, gather(exec, "miniclust::split::points", points, order));
    cluster = router.forward(context, cluster);
    heights = router.forward(context, heights);
    order = make_sequence<LocalId>(exec, "miniclust::split::order", cluster.size());
  }
  const GlobalId first = round.clusters.first();
  const int cluster_bits = std::bit_width(static_cast<std::uint32_t>(clusters.owned) | 1U);
  const auto keys = tabulate<std::uint64_t>(
      exec, "miniclust::split::keys", order.size(), KOKKOS_LAMBDA(std::int64_t i) {
        return static_cast<std::uint64_t>(cluster(i) - first) << (64 - cluster_bits) |
               mix_bits(heights(i)) >> cluster_bits;
      });
  sort_by_key(exec, keys, order);
  const int count = keys.extent_int(0);
  return {gather(exec, "miniclust::split::points", source, order),
          tabulate<LocalId>(
              exec, "miniclust::split::starts", clusters.owned + 1, KOKKOS_LAMBDA(std::int64_t c) {
                const std::uint64_t least = static_cast<std::uint64_t>(c) << (64 - cluster_bits);
                return count == 0 || keys(0) >= least ? 0 : find_interval(keys.data(), count, least - 1) + 1;
              })};
}

/// The plane of each owned cluster. Closes those that have none.
template <class Real>
Matrix<Real> find_planes(const ExecSpace& exec, const Samples<Real>& samples,
                         const Vector<const Real>& periods, const Vector<LocalId>& open, Real sigmas) {
  const int width = samples.points.extent_int(1);
  const int clusters = samples.starts.extent_int(0) - 1;
  const auto planes =
      make_matrix<Real>(exec, "miniclust::split::planes", clusters, Plane<Real>::values(width));
  const auto places = make_vector<Real>(exec, "miniclust::split::places", samples.points.extent(0));
  Kokkos::parallel_for(
      "miniclust::split::find_planes",
      Kokkos::TeamPolicy<ExecSpace, Kokkos::Schedule<Kokkos::Dynamic>>(exec, clusters,
                                                                       TeamThreads::launch_size()),
      KOKKOS_LAMBDA(const Team& team) {
        const TeamThreads threads{team};
        const int c = team.league_rank();
        const LocalId first = samples.starts(c);
        const int count = samples.starts(c + 1) - first;
        // In a periodic box, each point moves to its image nearest to the first.
        for (int i = 1 + threads.rank(); i < count && periods.size() > 0; i += threads.size())
          for (int j = 0; j < width; ++j)
            samples.points(first + i, j) =
                samples.points(first, j) +
                wrap_offset(samples.points(first + i, j) - samples.points(first, j), periods(j));
        threads.sync();
        const bool dips = count > 0 && DipSearch<Real>(threads, &samples.points(first, 0), count,
                                                       &places(first), {&planes(c, 0), width})
                                           .run(sigmas);
        if (threads.rank() == 0) open(c) = dips ? 1 : 0;
      });
  return planes;
}

/// For each vertex of an open cluster, 1 if it lies beyond the plane.
template <class Real>
Vector<std::uint8_t> find_sides(const ExecSpace& exec, const Matrix<const Real>& points,
                                const Vector<const Real>& periods, const Round& round,
                                const Matrix<Real>& planes) {
  const auto slot = round.slot;
  const auto open = round.open;
  return tabulate<std::uint8_t>(
      exec, "miniclust::split::sides", slot.size(), KOKKOS_LAMBDA(std::int64_t v) {
        if (open(slot(v)) == 0) return false;
        const Plane<Real> plane(&planes(slot(v), 0), points.extent_int(1));
        return plane.project(&points(v, 0), periods.size() > 0 ? periods.data() : nullptr) > *plane.offset;
      });
}

/// Closes the owned clusters whose cuts the graph does not confirm.
template <class Real>
void confirm_cuts(const Context& context, const NeighborDensity& density, const Groups& clusters,
                  const Round& round, const Vector<const std::uint8_t>& side, const Matrix<Real>& planes,
                  const HierarchyRules& rules) {
  const auto slot = round.slot;
  const auto kept = round.kept;
  const auto open = round.open;
  const auto cluster = clusters.group;
  const auto half = tabulate<GlobalId>(
      context.exec, "miniclust::split::halves", slot.size(), KOKKOS_LAMBDA(std::int64_t v) {
        return open(slot(v)) != 0 && kept(v) != 0 ? 2 * cluster(v) + side(v) : -1;
      });
  const GroupGraph halves(context, density, {half, 2 * clusters.owned, 2 * clusters.total}, {},
                          Adjacency::halves);
  const auto entries = halves.links().entries;
  const GroupSums sums = halves.links().sums;
  const Evidence evidence(density, rules);
  const std::int64_t owned = clusters.owned;
  Kokkos::parallel_for(
      "miniclust::split::confirm", range(context.exec, owned + entries.size()),
      KOKKOS_LAMBDA(std::int64_t i) {
        if (i < owned) {
          if (Kokkos::min(sums.size(2 * i), sums.size(2 * i + 1)) < least_side)
            Kokkos::atomic_store(&open(i), 0);
        } else if (const Link link = entries(i - owned); link.pair != 0) {
          const LocalId c = link.lower() / 2;
          const Real depth = planes(c, planes.extent(1) - 1);
          if (evidence(link, sums) + rules.depth * depth <= rules.apart) Kokkos::atomic_store(&open(c), 0);
        }
      });
}

/// Makes two clusters of each open one, and returns which of the new owned clusters came of a cut.
Vector<LocalId> apply_cuts(const Context& context, const Round& round, const Vector<const std::uint8_t>& side,
                           Groups& clusters) {
  const ExecSpace& exec = context.exec;
  const auto slot = round.slot;
  const auto open = round.open;
  const auto places = tabulate<GlobalId>(
      exec, "miniclust::split::numbers", clusters.owned,
      KOKKOS_LAMBDA(std::int64_t c) { return 1 + open(c); });
  const std::vector<GlobalId> offsets = context.comm.offsets(exclusive_sum(exec, places));
  const GlobalId first = offsets[context.comm.rank()];
  clusters.owned = static_cast<LocalId>(offsets[context.comm.rank() + 1] - first);
  clusters.total = offsets.back();
  const auto fresh = make_vector<LocalId>(exec, "miniclust::split::open", clusters.owned);
  Kokkos::parallel_for(
      "miniclust::split::number", range(exec, places.size()), KOKKOS_LAMBDA(std::int64_t c) {
        fresh(places(c)) = fresh(places(c) + open(c)) = open(c);
        places(c) += first;
      });
  const auto numbers = round.clusters.with_ghosts(context, places);
  const auto cluster = clusters.group;
  Kokkos::parallel_for(
      "miniclust::split::apply", range(exec, slot.size()),
      KOKKOS_LAMBDA(std::int64_t v) { cluster(v) = numbers(slot(v)) + open(slot(v)) * side(v); });
  return fresh;
}

bool any_open(const Context& context, const Round& round) {
  const auto open = round.open;
  round.clusters.pull(context, open);
  return context.comm.any(count_where(
                              context.exec, "miniclust::split::count_open", round.clusters.owned(),
                              KOKKOS_LAMBDA(std::int64_t c) { return open(c) != 0; }) > 0);
}

}  // namespace

template <class Real>
int split_clusters(const Context& context, const NeighborDensity& density, const PointSet<Real>& set,
                   const Vector<const std::uint8_t>& kept, Groups& clusters, const HierarchyRules& rules) {
  const ExecSpace& exec = context.exec;
  const auto slot = make_vector<LocalId>(exec, "miniclust::split::slots", kept.size());
  const Matrix<const Real> points = set.points;
  const Vector<const Real> periods =
      to_device(exec, "miniclust::split::periods", std::vector<Real>(set.periods.begin(), set.periods.end()));
  auto open = make_filled<LocalId>(exec, "miniclust::split::open", clusters.owned, 1);
  for (int rounds = 1; rounds < most_rounds; ++rounds) {
    const Halo halo(context, clusters.owned, clusters.group, slot);
    const Round round{halo, slot, kept, halo.with_ghosts(context, open)};
    const Matrix<Real> planes = find_planes(exec, draw_samples(context, density, points, clusters, round),
                                            periods, round.open, static_cast<Real>(rules.dip));
    if (!any_open(context, round)) return rounds;
    const auto side = find_sides(exec, points, periods, round, halo.with_ghosts(context, planes));
    confirm_cuts(context, density, clusters, round, side, planes, rules);
    if (!any_open(context, round)) return rounds;
    open = apply_cuts(context, round, side, clusters);
  }
  return most_rounds;
}

MINICLUST_INSTANTIATE(split_clusters);

}  // namespace miniclust
