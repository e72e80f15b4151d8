#include "core/parallel/halo.hpp"

#include <algorithm>
#include <utility>

#include "core/portable/sort.hpp"

namespace miniclust {
namespace {

/// The distinct values of `ids`, rising. Reorders `ids`.
Vector<GlobalId> sort_distinct(const ExecSpace& exec, const Vector<GlobalId>& ids) {
  sort_by_key(exec, Vector<std::uint64_t>(reinterpret_cast<std::uint64_t*>(ids.data()), ids.size()));
  return gather(exec, "miniclust::halo::ghost_ids", ids,
                select_indices(
                    exec, "miniclust::halo::distinct", ids.size(),
                    KOKKOS_LAMBDA(std::int64_t i) { return i == 0 || ids(i) != ids(i - 1); }));
}

/// The distinct wanted items outside [first, end), rising. They repeat often, so each part of `wanted` loses
/// its repeats before the next is looked at.
Vector<GlobalId> find_ghosts(const ExecSpace& exec, GlobalId first, GlobalId end,
                             const Vector<const GlobalId>& wanted) {
  const std::size_t step = std::clamp<std::size_t>(ceil_div(wanted.size(), 4), 1U << 14U, 1U << 28U);
  Vector<GlobalId> ghosts;
  for (std::size_t start = 0; start < wanted.size(); start += step) {
    const Vector<const GlobalId> part(wanted.data() + start, std::min(step, wanted.size() - start));
    const auto places = select_indices(
        exec, "miniclust::halo::foreign", part.size(),
        KOKKOS_LAMBDA(std::int64_t i) { return part(i) >= 0 && (part(i) < first || part(i) >= end); });
    const std::size_t known = ghosts.size();
    const auto all = make_vector<GlobalId>(exec, "miniclust::halo::foreign", known + places.size());
    copy(exec, head(all, known), std::exchange(ghosts, {}));
    gather_into(exec, part, places, Vector<GlobalId>(all.data() + known, places.size()));
    if (all.size() > INT32_MAX) return all;  // Too many to sort; the caller refuses them on every rank.
    ghosts = sort_distinct(exec, all);
  }
  return ghosts;
}

void assign_slots(const ExecSpace& exec, GlobalId first, LocalId owned, const Vector<const GlobalId>& ghosts,
                  const Vector<const GlobalId>& wanted, const Vector<LocalId>& slots) {
  Kokkos::parallel_for(
      "miniclust::halo::slots", range(exec, wanted.size()), KOKKOS_LAMBDA(std::int64_t i) {
        const GlobalId id = wanted(i);
        if (id < 0)
          slots(i) = -1;
        else if (id >= first && id < first + owned)
          slots(i) = static_cast<LocalId>(id - first);
        else
          slots(i) = owned + find_interval(ghosts.data(), ghosts.extent_int(0), id);
      });
}

Vector<LocalId> to_local(const ExecSpace& exec, const Vector<const GlobalId>& ids, GlobalId first) {
  return tabulate<LocalId>(
      exec, "miniclust::halo::requested", ids.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return ids(i) - first; });
}

}  // namespace

Halo::Halo(const Context& context, std::size_t owned, const Vector<const GlobalId>& wanted,
           const Vector<LocalId>& slots)
    : owned_(static_cast<LocalId>(owned)) {
  const std::vector<GlobalId> offsets = context.comm.offsets(owned_);
  first_ = offsets[context.comm.rank()];
  total_ = offsets.back();
  if (context.comm.size() > 1) ghost_ids_ = find_ghosts(context.exec, first_, first_ + owned_, wanted);
  check_local_count(context.comm, owned_ + static_cast<GlobalId>(ghost_ids_.size()));
  assign_slots(context.exec, first_, owned_, ghost_ids_, wanted, slots);
  if (context.comm.size() == 1) return;
  router_ = route_to_owners(context, offsets, ghost_ids_);
  requested_ = to_local(context.exec, router_.forward(context, ghost_ids_), first_);
}

template <class T>
void Halo::push(const Context& context, const Matrix<T>& values, Combine how) const {
  if (context.comm.size() == 1) return;
  const std::int64_t width = values.extent(1);
  const auto arrived =
      router_.forward(context, Matrix<T>(ghost_part(values).data(), ghost_ids_.size(), width));
  const auto targets = requested_;
  Kokkos::parallel_for(
      "miniclust::halo::combine", range(context.exec, arrived.size()), KOKKOS_LAMBDA(std::int64_t i) {
        T* target = &values(targets(i / width), i % width);
        if (how == Combine::sum) Kokkos::atomic_add(target, arrived.data()[i]);
        if (how == Combine::min) Kokkos::atomic_min(target, arrived.data()[i]);
        if (how == Combine::max) Kokkos::atomic_max(target, arrived.data()[i]);
      });
}

template void Halo::push(const Context&, const Matrix<std::int32_t>&, Combine) const;
template void Halo::push(const Context&, const Matrix<std::int64_t>&, Combine) const;
template void Halo::push(const Context&, const Matrix<float>&, Combine) const;
template void Halo::push(const Context&, const Matrix<double>&, Combine) const;

}  // namespace miniclust
