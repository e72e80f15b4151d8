// Aggregation of a sparse graph. The coarse graph is the Galerkin one: an aggregate's degree and edges
// are the sums of its members'.

#include <cmath>
#include <limits>

#include "core/graph/components.hpp"
#include "core/pic/sparse_affinity.hpp"
#include "core/portable/atomics.hpp"
#include "core/portable/random.hpp"

namespace miniclust {
namespace {

/// The share of a vertex's degree that leaves it, averaged over the vertices that have edges.
template <class Real>
double mean_outflow(const Context& context, const SparseAffinity<Real>& graph) {
  const auto starts = graph.starts;
  const auto values = graph.values;
  double outflow = 0;
  double linked = 0;
  Kokkos::parallel_reduce(
      "miniclust::coarsen::outflow", range(context.exec, graph.owned()),
      KOKKOS_LAMBDA(std::int64_t v, double& sum, double& count) {
        for (LocalId entry = starts(v); entry < starts(v + 1); ++entry) sum += values(entry);
        count += starts(v + 1) > starts(v) ? 1 : 0;
      },
      outflow, linked);
  return context.comm.sum(outflow) / Kokkos::max(1.0, context.comm.sum(linked));
}

/// Each vertex joins its strongest neighbour among the strong ones that outrank it in a random order,
/// so there are no cycles. One that is nearly cut off may be a whole cluster by now, and stays alone.
template <class Real>
Vector<GlobalId> choose_parents(const Context& context, const SparseAffinity<Real>& graph) {
  const auto nearly_cut_off = static_cast<Real>(0.2 * mean_outflow(context, graph));
  const auto keys = graph.halo.with_ghosts(context, graph.keys);
  const Halo::Numbers number = graph.halo.numbers();
  const auto starts = graph.starts;
  const auto columns = graph.columns;
  const auto values = graph.values;
  return tabulate<GlobalId>(
      context.exec, "miniclust::coarsen::parent", graph.owned(), KOKKOS_LAMBDA(std::int64_t v) {
        const std::uint64_t rank = mix_bits(keys(v));
        Real outflow = 0;
        Real strongest = 0;
        Real chosen_value = 0;
        std::int64_t chosen = v;
        for (LocalId entry = starts(v); entry < starts(v + 1); ++entry) {
          outflow += values(entry);
          strongest = Kokkos::max(strongest, values(entry));
          if (values(entry) <= chosen_value || mix_bits(keys(columns(entry))) <= rank) continue;
          chosen_value = values(entry);
          chosen = columns(entry);
        }
        return number(outflow > nearly_cut_off && 2 * chosen_value >= strongest ? chosen : v);
      });
}

template <class Real>
Arcs arcs_between(const Context& context, const SparseAffinity<Real>& graph,
                  const Vector<GlobalId>& owned_group) {
  const ExecSpace& exec = context.exec;
  const auto group = graph.halo.with_ghosts(context, owned_group);
  const auto starts = graph.starts;
  const auto columns = graph.columns;
  const auto values = graph.values;
  const auto degree = graph.degree;
  const auto places = tabulate<LocalId>(
      exec, "miniclust::coarsen::count_arcs", graph.owned(), KOKKOS_LAMBDA(std::int64_t v) {
        LocalId count = 0;
        for (LocalId entry = starts(v); entry < starts(v + 1); ++entry)
          count += group(columns(entry)) != group(v) ? 1 : 0;
        return count;
      });
  const Arcs arcs(exec, exclusive_sum(exec, places));
  Kokkos::parallel_for(
      "miniclust::coarsen::arcs", range(exec, graph.owned()), KOKKOS_LAMBDA(std::int64_t v) {
        LocalId place = places(v);
        for (LocalId entry = starts(v); entry < starts(v + 1); ++entry)
          if (group(columns(entry)) != group(v))
            arcs.set(place++, group(v), group(columns(entry)), values(entry) * degree(v));
      });
  return arcs;
}

/// The aggregates' degrees, the same in any order of adding: each member's is rounded up to whole units,
/// which the aggregate's largest member sets. `slot` is each member's aggregate in `halo`, and `members`
/// counts all.
Vector<double> add_degrees(const Context& context, const Halo& halo, const Vector<const LocalId>& slot,
                           const Vector<const double>& member_degree, GlobalId members) {
  const ExecSpace& exec = context.exec;
  const auto degree = make_filled(exec, "miniclust::coarsen::degree", halo.slots(), 0.0);
  Kokkos::parallel_for(
      "miniclust::coarsen::largest_member", range(exec, slot.size()),
      KOKKOS_LAMBDA(std::int64_t v) { raise_atomically(degree(slot(v)), member_degree(v)); });
  halo.combine(context, degree, Combine::max);
  const double steps = std::ldexp(1.0, 61 - std::ilogb(members));
  const auto units = make_filled<std::int64_t>(exec, "miniclust::coarsen::units", halo.slots(), 0);
  Kokkos::parallel_for(
      "miniclust::coarsen::add_members", range(exec, slot.size()), KOKKOS_LAMBDA(std::int64_t v) {
        if (member_degree(v) <= 0) return;
        const double share = member_degree(v) / degree(slot(v));
        Kokkos::atomic_add(&units(slot(v)), static_cast<std::int64_t>(Kokkos::ceil(share * steps)));
      });
  halo.push(context, units, Combine::sum);
  Kokkos::parallel_for(
      "miniclust::coarsen::degree", range(exec, halo.owned()),
      KOKKOS_LAMBDA(std::int64_t i) { degree(i) *= static_cast<double>(units(i)) / steps; });
  return head(degree, halo.owned());
}

}  // namespace

template <class Real>
std::unique_ptr<CoarseLevel<Real>> SparseAffinity<Real>::coarsen(const Context& context) const {
  const ExecSpace& exec = context.exec;
  const Groups groups = find_trees(context, choose_parents(context, *this));
  if (groups.total > halo.total() * 3 / 4) return nullptr;

  auto level = std::make_unique<CoarseLevel<Real>>();
  const auto slot = level->aggregate =
      make_vector<LocalId>(exec, "miniclust::coarsen::aggregate", this->owned());
  const Halo& coarse = level->halo = Halo(context, groups.owned, groups.group, slot);
  const auto least_keys =
      make_filled(exec, "miniclust::coarsen::keys", coarse.slots(), std::numeric_limits<GlobalId>::max());
  const auto member_keys = this->keys;
  Kokkos::parallel_for(
      "miniclust::coarsen::least_key", range(exec, this->owned()),
      KOKKOS_LAMBDA(std::int64_t v) { lower_atomically(least_keys(slot(v)), member_keys(v)); });
  coarse.push(context, least_keys, Combine::min);
  const Vector<double> degrees = add_degrees(context, coarse, slot, this->degree, halo.total());
  level->affinity = std::make_unique<SparseAffinity<Real>>(
      context, head(least_keys, groups.owned), arcs_between(context, *this, groups.group), degrees);
  return level;
}

template std::unique_ptr<CoarseLevel<float>> SparseAffinity<float>::coarsen(const Context&) const;
template std::unique_ptr<CoarseLevel<double>> SparseAffinity<double>::coarsen(const Context&) const;

}  // namespace miniclust
