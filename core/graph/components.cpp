#include "core/graph/components.hpp"

#include <limits>

#include "core/graph/union_find.hpp"
#include "core/portable/atomics.hpp"

namespace miniclust {
namespace {

/// Each group's least neighbouring group, or itself if it has none. `group` is for every slot of the edges.
Vector<GlobalId> hook_groups(const Context& context, const Halo& groups, const Vector<const LocalId>& group,
                             const Matrix<const LocalId>& edges) {
  const ExecSpace& exec = context.exec;
  constexpr GlobalId none = std::numeric_limits<GlobalId>::max();
  const GlobalId first = groups.first();
  const auto ids =
      groups.with_ghosts(context, make_sequence(exec, "miniclust::components::ids", groups.owned(), first));
  const auto least = make_filled(exec, "miniclust::components::least", groups.slots(), none);
  Kokkos::parallel_for(
      "miniclust::components::hook", range(exec, edges.extent(0)), KOKKOS_LAMBDA(std::int64_t e) {
        if (edges(e, 0) < 0 || edges(e, 1) < 0) return;
        const LocalId a = group(edges(e, 0));
        const LocalId b = group(edges(e, 1));
        if (a == b) return;
        lower_atomically(least(a), ids(b));
        lower_atomically(least(b), ids(a));
      });
  groups.push(context, least, Combine::min);
  Kokkos::parallel_for(
      "miniclust::components::keep_alone", range(exec, groups.owned()), KOKKOS_LAMBDA(std::int64_t g) {
        if (least(g) == none) least(g) = first + g;
      });
  return head(least, groups.owned());
}

}  // namespace

Vector<GlobalId> find_roots(const Context& context, const Vector<const GlobalId>& parent, GlobalId first) {
  const ExecSpace& exec = context.exec;
  Vector<GlobalId> up = fetch_rows(context, parent, parent);
  Kokkos::parallel_for(
      "miniclust::components::break_pairs", range(exec, up.size()), KOKKOS_LAMBDA(std::int64_t v) {
        up(v) = up(v) == first + v ? Kokkos::min(first + v, parent(v)) : parent(v);
      });
  while (true) {
    point_at_roots(exec, up, first);
    if (context.comm.size() == 1) return up;
    const Vector<GlobalId> next = fetch_rows(context, up, up);
    const GlobalId moved = count_where(
        exec, "miniclust::components::count_moved", up.size(),
        KOKKOS_LAMBDA(std::int64_t v) { return next(v) != up(v); });
    if (!context.comm.any(moved > 0)) return up;
    up = next;
  }
}

Groups find_trees(const Context& context, const Vector<const GlobalId>& parent) {
  const ExecSpace& exec = context.exec;
  const GlobalId first = context.comm.offsets(static_cast<GlobalId>(parent.size()))[context.comm.rank()];
  const Vector<GlobalId> root = find_roots(context, parent, first);
  const auto roots = select_indices(
      exec, "miniclust::components::roots", root.size(),
      KOKKOS_LAMBDA(std::int64_t v) { return root(v) == first + v; });
  const std::vector<GlobalId> offsets = context.comm.offsets(static_cast<GlobalId>(roots.size()));
  const GlobalId first_group = offsets[context.comm.rank()];
  const auto number = make_filled<GlobalId>(exec, "miniclust::components::number", root.size(), -1);
  Kokkos::parallel_for(
      "miniclust::components::number", range(exec, roots.size()),
      KOKKOS_LAMBDA(std::int64_t g) { number(roots(g)) = first_group + g; });
  return {fetch_rows(context, number, root), roots.extent_int(0), offsets.back()};
}

Groups find_components(const Context& context, const Halo& halo, const Matrix<const LocalId>& edges) {
  const ExecSpace& exec = context.exec;
  Groups groups{halo.with_ghosts(
                    context, make_sequence(exec, "miniclust::components::group", halo.owned(), halo.first())),
                halo.owned(), halo.total()};
  const auto slots = make_vector<LocalId>(exec, "miniclust::components::slots", halo.slots());
  // Every group with a neighbour joins one, so each round at least halves their number.
  while (true) {
    const Halo owners(context, groups.owned, groups.group, slots);
    const Groups merged = find_trees(context, hook_groups(context, owners, slots, edges));
    if (merged.total == groups.total) return {head(groups.group, halo.owned()), groups.owned, groups.total};
    gather_into(exec, owners.with_ghosts(context, merged.group), slots, groups.group);
    groups.owned = merged.owned;
    groups.total = merged.total;
  }
}

}  // namespace miniclust
