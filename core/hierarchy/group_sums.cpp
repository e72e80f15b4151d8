#include "core/hierarchy/group_sums.hpp"

#include "core/portable/atomics.hpp"

namespace miniclust {

GroupSums GroupSums::for_halo(const Context& context, const Halo& halo) const {
  const auto spread = [&](const Vector<GlobalId>& values) {
    return halo.with_ghosts(context, head(values, halo.owned()));
  };
  return {spread(peak), spread(size), spread(rows), spread(mass), spread(logs)};
}

GroupSums sum_groups(const Context& context, const NeighborDensity& density, const Halo& groups,
                     const Vector<const LocalId>& slot, const Vector<const GlobalId>& weights) {
  const ExecSpace& exec = context.exec;
  const auto heights = density.heights;
  const auto peak = make_filled<Height>(exec, "miniclust::hierarchy::peaks", groups.slots(), 0);
  Kokkos::parallel_for(
      "miniclust::hierarchy::peaks", range(exec, density.halo.owned()), KOKKOS_LAMBDA(std::int64_t v) {
        if (slot(v) >= 0) raise_atomically(peak(slot(v)), heights(v));
      });
  groups.combine(context, peak, Combine::max);

  const auto sums = make_matrix<GlobalId>(exec, "miniclust::hierarchy::sums", groups.slots(), 4);
  fill(exec, sums, 0);
  add_by_key(
      exec, "miniclust::hierarchy::sums", density.halo.owned(), sums,
      KOKKOS_LAMBDA(std::int64_t v, std::int64_t* terms) {
        if (slot(v) < 0) return -1;
        terms[0] = 1;
        terms[1] = weights.size() > 0 ? weights(v) : 1;
        terms[2] = nearest_whole(density_at(heights(v)) / density_at(peak(slot(v))) * parts_of_peak);
        terms[3] = heights(v) >> (32 + dropped_bits);
        return slot(v);
      });
  groups.combine(context, sums, Combine::sum);
  Vector<GlobalId> columns[4];
  for (int term = 0; term < 4; ++term) {
    columns[term] = tabulate<GlobalId>(
        exec, "miniclust::hierarchy::sums", groups.slots(),
        KOKKOS_LAMBDA(std::int64_t g) { return sums(g, term); });
  }
  return {peak, columns[0], columns[1], columns[2], columns[3]};
}

}  // namespace miniclust
