#include "core/sparse_grid/contraction.hpp"

#include "core/portable/atomics.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

Vector<GlobalId> sum_masses(const ExecSpace& exec, std::size_t groups, const Vector<const LocalId>& group,
                            const Vector<const GlobalId>& masses) {
  const auto sums = make_filled<GlobalId>(exec, "miniclust::components::masses", groups, 0);
  add_by_key(
      exec, "miniclust::components::sum_masses", masses.size(), as_column(sums),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t* terms) {
        terms[0] = masses(i);
        return group(i);
      });
  return sums;
}

Vector<std::uint8_t> lighter_than(const ExecSpace& exec, const Vector<const GlobalId>& masses,
                                  std::int64_t mass) {
  return tabulate<std::uint8_t>(
      exec, "miniclust::components::seeking", masses.size(),
      KOKKOS_LAMBDA(std::int64_t g) { return masses(g) < mass; });
}

}  // namespace

template <class Real>
Contraction<Real>::Contraction(const Context& context, const LazyGraph<Real>& graph, const Groups& basins,
                               const Vector<const GlobalId>& masses, Real floor)
    : context_(context), graph_(graph), floor_(floor) {
  regroup(graph.halo, basins, masses, {});
}

template <class Real>
void Contraction<Real>::regroup(const Halo& items, const Groups& merged,
                                const Vector<const GlobalId>& item_masses,
                                const Vector<const LocalId>& item) {
  const ExecSpace& exec = context_.exec;
  const auto slots = make_vector<LocalId>(exec, "miniclust::components::group", items.slots());
  Halo groups(context_, merged.owned, items.with_ghosts(context_, merged.group), slots);
  masses_ = sum_masses(exec, groups.slots(), slots, head(item_masses, items.owned()));
  groups.combine(context_, masses_, Combine::sum);
  if (item.size() == 0)
    group_ = slots;
  else
    gather_into(exec, slots, item, group_);
  groups_ = std::move(groups);
}

template <class Real>
void Contraction<Real>::absorb(std::int64_t mass, const Listener& listener) {
  const ExecSpace& exec = context_.exec;
  EdgeSearch<Real> search{
      {},
      {},
      floor_,
      make_filled<std::uint8_t>(exec, "miniclust::components::live", graph_.halo.owned(), 1),
      {}};
  search.contenders.items =
      make_vector<EdgeId>(exec, "miniclust::components::contenders", std::size_t{4} * groups_.slots() + 1024);
  while (true) {
    search.group = group_;
    search.seeking = lighter_than(exec, masses_, mass);
    const HeaviestEdges<Real> heaviest = find_heaviest_edges(context_, graph_, groups_, search);
    if (!context_.comm.any(heaviest.edges.size() > 0)) return;
    if (listener) listener(heaviest, group_);
    regroup(groups_, find_trees(context_, heaviest.target), masses_, group_);
  }
}

template <class Real>
typename Contraction<Real>::Numbering Contraction<Real>::number_groups(std::int64_t mass) const {
  const ExecSpace& exec = context_.exec;
  const auto masses = masses_;
  const auto kept = select_indices(
      exec, "miniclust::components::kept", groups_.owned(),
      KOKKOS_LAMBDA(std::int64_t g) { return masses(g) >= mass; });
  const std::vector<GlobalId> offsets = context_.comm.offsets(static_cast<GlobalId>(kept.size()));
  if (offsets.back() > std::numeric_limits<Label>::max())
    throw InputError(
        concat("there would be ", offsets.back(), " clusters; raise sparse_grid.min_cluster_size"));
  const auto first = static_cast<Label>(offsets[context_.comm.rank()]);
  const auto numbers = make_filled(exec, "miniclust::components::numbers", groups_.slots(), noise_label);
  Kokkos::parallel_for(
      "miniclust::components::number_groups", range(exec, kept.size()),
      KOKKOS_LAMBDA(std::int64_t i) { numbers(kept(i)) = first + static_cast<Label>(i); });
  groups_.pull(context_, numbers);
  return {gather(exec, "miniclust::components::labels", numbers, group_), static_cast<Label>(offsets.back())};
}

template class Contraction<float>;
template class Contraction<double>;

}  // namespace miniclust
