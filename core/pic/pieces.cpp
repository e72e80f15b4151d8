#include "core/pic/graphs.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "core/portable/atomics.hpp"

namespace miniclust {
namespace {

constexpr GlobalId tiny_rows = 20;
constexpr GlobalId minor_divisor = 100;

struct Component {
  GlobalId rows;
  GlobalId key;
  GlobalId number;
};

struct ComponentList {
  std::vector<Component> kept;  ///< Those that are not tiny, largest first.
  GlobalId minor;               ///< Components of fewer rows give way if there are too many.
  GlobalId rows;                ///< Of all components.
};

/// The same on every rank.
ComponentList list_components(const Context& context, const Halo& halo, const Vector<const GlobalId>& rows,
                              const Vector<const GlobalId>& keys, int clusters) {
  const ExecSpace& exec = context.exec;
  GlobalId all_rows = 0;
  GlobalId linked = 0;
  GlobalId largest = 0;
  Kokkos::parallel_reduce(
      "miniclust::pieces::linked_rows", range(exec, halo.owned()),
      KOKKOS_LAMBDA(std::int64_t i, GlobalId& total, GlobalId& sum, GlobalId& most) {
        total += rows(i);
        sum += rows(i) > 1 ? rows(i) : 0;
        most = Kokkos::max(most, rows(i));
      },
      all_rows, linked, Kokkos::Max<GlobalId>(largest));
  const GlobalId minor =
      std::min(context.comm.max(largest), ceil_div(context.comm.sum(linked), minor_divisor * clusters));
  const GlobalId least = std::clamp<GlobalId>(minor, 2, tiny_rows + 1);
  const auto chosen = select_indices(
      exec, "miniclust::pieces::chosen", halo.owned(),
      KOKKOS_LAMBDA(std::int64_t i) { return rows(i) >= least; });
  const GlobalId first = halo.first();
  const auto mine = tabulate<Component>(
      exec, "miniclust::pieces::describe", chosen.size(), KOKKOS_LAMBDA(std::int64_t i) {
        return Component{rows(chosen(i)), keys(chosen(i)), first + chosen(i)};
      });
  std::vector<Component> all = context.comm.all_gather(to_host(exec, mine));
  std::sort(all.begin(), all.end(), [](const Component& a, const Component& b) {
    return std::tie(b.rows, a.key) < std::tie(a.rows, b.key);
  });
  return {all, minor, context.comm.sum(all_rows)};
}

}  // namespace

Pieces find_pieces(const Context& context, const Halo& halo, const Matrix<const LocalId>& edges,
                   const Vector<const GlobalId>& keys, const Vector<const GlobalId>& copies, int clusters) {
  const ExecSpace& exec = context.exec;
  Pieces pieces;
  pieces.components = find_components(context, halo, edges);
  const auto slot = make_vector<LocalId>(exec, "miniclust::pieces::slots", halo.owned());
  const Halo groups(context, pieces.components.owned, pieces.components.group, slot);
  const auto rows = make_filled<GlobalId>(exec, "miniclust::pieces::rows", groups.slots(), 0);
  const auto least_key =
      make_filled(exec, "miniclust::pieces::keys", groups.slots(), std::numeric_limits<GlobalId>::max());
  add_by_key(
      exec, "miniclust::pieces::measure", slot.size(), as_column(rows),
      KOKKOS_LAMBDA(std::int64_t v, std::int64_t* terms) {
        terms[0] = copies.extent(0) > 0 ? copies(v) : 1;
        lower_atomically(least_key(slot(v)), keys(v));
        return slot(v);
      });
  groups.push(context, rows, Combine::sum);
  groups.push(context, least_key, Combine::min);

  auto [kept, minor, total_rows] = list_components(context, groups, rows, least_key, clusters);
  if (std::ssize(kept) > clusters)
    while (kept.back().rows < minor) kept.pop_back();
  pieces.surplus = std::max<GlobalId>(0, std::ssize(kept) - clusters);
  kept.resize(kept.size() - pieces.surplus);
  pieces.kept = static_cast<int>(kept.size());
  pieces.rows_aside = total_rows;
  for (const Component& component : kept) pieces.rows_aside -= component.rows;

  const auto numbered = to_device(exec, "miniclust::pieces::kept", kept);
  const auto group_piece = make_filled(exec, "miniclust::pieces::group_piece", groups.slots(), noise_label);
  const GlobalId first = groups.first();
  const GlobalId owned = groups.owned();
  Kokkos::parallel_for(
      "miniclust::pieces::number", range(exec, kept.size()), KOKKOS_LAMBDA(std::int64_t i) {
        const GlobalId local = numbered(i).number - first;
        if (local >= 0 && local < owned) group_piece(local) = static_cast<Label>(i);
      });
  groups.pull(context, group_piece);
  pieces.piece = gather(exec, "miniclust::pieces::piece", group_piece, slot);
  return pieces;
}

}  // namespace miniclust
