#include "core/pic/pieces.hpp"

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

/// The components that are not tiny, largest first, on every rank; and the size of a minor one.
std::pair<std::vector<Component>, GlobalId> list_components(const Context& context, const Halo& halo,
                                                            const Vector<const GlobalId>& rows,
                                                            const Vector<const GlobalId>& keys,
                                                            int clusters) {
  const ExecSpace& exec = context.exec;
  GlobalId linked = 0;
  GlobalId largest = 0;
  Kokkos::parallel_reduce(
      "miniclust::pieces::linked_rows", range(exec, halo.owned()),
      KOKKOS_LAMBDA(std::int64_t i, GlobalId& sum, GlobalId& most) {
        sum += rows(i) > 1 ? rows(i) : 0;
        most = Kokkos::max(most, rows(i));
      },
      linked, Kokkos::Max<GlobalId>(largest));
  const GlobalId minor =
      std::min(context.comm.max(largest), ceil_div(context.comm.sum(linked), minor_divisor * clusters));
  const GlobalId least = std::clamp<GlobalId>(minor, 2, tiny_rows + 1);
  const auto chosen = select_indices(
      exec, "miniclust::pieces::chosen", halo.owned(),
      KOKKOS_LAMBDA(std::int64_t i) { return rows(i) >= least; });
  const auto mine = make_vector<Component>(exec, "miniclust::pieces::components", chosen.size());
  const GlobalId first = halo.first();
  Kokkos::parallel_for(
      "miniclust::pieces::describe", range(exec, chosen.size()),
      KOKKOS_LAMBDA(std::int64_t i) { mine(i) = {rows(chosen(i)), keys(chosen(i)), first + chosen(i)}; });
  std::vector<Component> all = context.comm.all_gather(to_host(exec, mine));
  std::sort(all.begin(), all.end(), [](const Component& a, const Component& b) {
    return std::tie(b.rows, a.key) < std::tie(a.rows, b.key);
  });
  return {all, minor};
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
  // Neighbouring vertices mostly share a component, so each stretch of them costs one atomic.
  constexpr std::int64_t stretch = 64;
  const std::int64_t vertices = slot.size();
  GlobalId total_rows = 0;
  Kokkos::parallel_reduce(
      "miniclust::pieces::measure", range(exec, ceil_div(vertices, stretch)),
      KOKKOS_LAMBDA(std::int64_t item, GlobalId& total) {
        const std::int64_t end = Kokkos::min(vertices, (item + 1) * stretch);
        GlobalId sum = 0;
        for (std::int64_t v = item * stretch; v < end; ++v) {
          sum += copies.extent(0) > 0 ? copies(v) : 1;
          lower_atomically(least_key(slot(v)), keys(v));
          if (v + 1 < end && slot(v + 1) == slot(v)) continue;
          Kokkos::atomic_add(&rows(slot(v)), sum);
          total += sum;
          sum = 0;
        }
      },
      total_rows);
  groups.push(context, rows, Combine::sum);
  groups.push(context, least_key, Combine::min);

  auto [kept, minor] = list_components(context, groups, rows, least_key, clusters);
  if (std::ssize(kept) > clusters)
    while (kept.back().rows < minor) kept.pop_back();
  pieces.surplus = std::max<GlobalId>(0, std::ssize(kept) - clusters);
  kept.resize(kept.size() - pieces.surplus);
  pieces.kept = static_cast<int>(kept.size());
  pieces.rows_aside = context.comm.sum(total_rows);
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
