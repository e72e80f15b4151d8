#include "core/hierarchy/group_graph.hpp"

#include "core/portable/atomics.hpp"

namespace miniclust {
namespace {

/// A link's flow above its border's density, as positive floats. The greater one is the stronger link.
KOKKOS_INLINE_FUNCTION std::int64_t strength_of(const Link& link, const GroupSums& sums) {
  const double density = Links::border_density(link, sums);
  return make_height(static_cast<float>(density * static_cast<double>(link.edges)),
                     Kokkos::bit_cast<std::int32_t>(static_cast<float>(density)));
}

/// For each group slot, the greatest of the `strengths` of its links.
Vector<std::int64_t> find_strongest(const Context& context, const Links& links,
                                    const Vector<const std::int64_t>& strengths) {
  const auto entries = links.entries;
  const auto strongest =
      make_filled<std::int64_t>(context.exec, "miniclust::hierarchy::strongest", links.groups.slots(), 0);
  Kokkos::parallel_for(
      "miniclust::hierarchy::strongest", range(context.exec, entries.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (strengths(i) == 0) return;
        raise_atomically(strongest(entries(i).lower()), strengths(i));
        raise_atomically(strongest(entries(i).higher()), strengths(i));
      });
  links.groups.push(context, strongest, Combine::max);
  return strongest;
}

/// For each owned group, the edges that cross any of its borders.
Vector<std::int64_t> count_crossings(const Context& context, const Links& links) {
  const auto entries = links.entries;
  const auto crossings =
      make_filled<std::int64_t>(context.exec, "miniclust::hierarchy::crossings", links.groups.slots(), 0);
  Kokkos::parallel_for(
      "miniclust::hierarchy::crossings", range(context.exec, entries.size()), KOKKOS_LAMBDA(std::int64_t i) {
        const Link link = entries(i);
        if (link.pair == 0) return;
        Kokkos::atomic_add(&crossings(link.lower()), link.edges);
        Kokkos::atomic_add(&crossings(link.higher()), link.edges);
      });
  links.groups.push(context, crossings, Combine::sum);
  return crossings;
}

/// Adds each owned group that has joined another to that one, whose slot of `groups` is `new_slot`.
GroupSums add_to_roots(const Context& context, const GroupSums& old, const Halo& groups,
                       const Vector<const LocalId>& new_slot) {
  const GroupSums sums = old.for_halo(context, groups);
  const LocalId owned = groups.owned();
  const Vector<GlobalId> added[] = {sums.size, sums.rows, sums.mass, sums.logs};
  for (const auto& values : added)
    if (groups.slots() > owned)
      fill(context.exec, Vector<GlobalId>(values.data() + owned, values.size() - owned), 0);
  Kokkos::parallel_for(
      "miniclust::hierarchy::add_to_roots", range(context.exec, owned), KOKKOS_LAMBDA(std::int64_t g) {
        const LocalId root = new_slot(g);
        if (root == g || sums.size(g) == 0) return;
        const double share = double{density_at(sums.peak(g))} / density_at(sums.peak(root));
        Kokkos::atomic_add(&sums.size(root), sums.size(g));
        Kokkos::atomic_add(&sums.rows(root), sums.rows(g));
        Kokkos::atomic_add(&sums.mass(root),
                           static_cast<GlobalId>(Kokkos::round(share * static_cast<double>(sums.mass(g)))));
        Kokkos::atomic_add(&sums.logs(root), sums.logs(g));
        sums.size(g) = sums.rows(g) = sums.mass(g) = sums.logs(g) = 0;
      });
  for (const auto& values : added) groups.combine(context, values, Combine::sum);
  return sums;
}

}  // namespace

GroupGraph::GroupGraph(const Context& context, const NeighborDensity& density, const Groups& groups,
                       const Vector<const GlobalId>& weights, Adjacency adjacency)
    : context_(context),
      density_(density),
      contacts_(list_contacts(context, density, groups, adjacency)),
      sums_(sum_groups(context, density, contacts_.groups, contacts_.group, weights)),
      roots_(
          make_sequence(context.exec, "miniclust::hierarchy::roots", groups.owned, contacts_.groups.first())),
      expected_links_(estimate_links(context.exec, contacts_)),
      links_(sum_links(context, density, contacts_, sums_, expected_links_, table_)) {}

Joins GroupGraph::choose_joins(const Evidence& evidence, double apart, GlobalId least_rows) {
  const ExecSpace& exec = context_.exec;
  const auto entries = links_.entries;
  const GroupSums sums = links_.sums;
  const auto lighter_side = KOKKOS_LAMBDA(const Link& link) {
    return Kokkos::min(sums.rows(link.lower()), sums.rows(link.higher()));
  };
  const auto crossings = count_crossings(context_, links_);
  const auto strengths = make_vector<std::int64_t>(exec, "miniclust::hierarchy::strengths", entries.size());
  expected_links_ = count_where(
      exec, "miniclust::hierarchy::test_links", entries.size(), KOKKOS_LAMBDA(std::int64_t i) {
        const Link link = entries(i);
        const bool weak =
            link.pair != 0 && (lighter_side(link) < least_rows || evidence(link, sums) < apart ||
                               evidence.leaks(crossings(link.lower()), sums.size(link.lower())));
        strengths(i) = weak ? strength_of(link, sums) : 0;
        return link.pair != 0;
      });
  const auto strongest = find_strongest(context_, links_, strengths);

  // Of equally strong links, a group takes the one to the highest peak.
  const LocalId owned = links_.groups.owned();
  const auto highest = make_filled<Height>(exec, "miniclust::hierarchy::highest", owned, 0);
  const GlobalId chosen = count_where(
      exec, "miniclust::hierarchy::choose_links", entries.size(), KOKKOS_LAMBDA(std::int64_t i) {
        if (strengths(i) == 0 || strengths(i) != strongest(entries(i).lower())) return false;
        raise_atomically(highest(entries(i).lower()), sums.peak(entries(i).higher()));
        return true;
      });
  if (!context_.comm.any(chosen > 0)) return {};

  const Halo::Numbers number = links_.groups.numbers();
  const Joins joins{make_sequence(exec, "miniclust::hierarchy::targets", owned, number.first),
                    make_vector<float>(exec, "miniclust::hierarchy::evidence", owned),
                    make_vector<float>(exec, "miniclust::hierarchy::border_densities", owned),
                    make_vector<GlobalId>(exec, "miniclust::hierarchy::lighter_sides", owned), true};
  Kokkos::parallel_for(
      "miniclust::hierarchy::joins", range(exec, entries.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (strengths(i) == 0) return;
        const Link link = entries(i);
        const LocalId g = link.lower();
        if (strengths(i) != strongest(g) || sums.peak(link.higher()) != highest(g)) return;
        joins.target(g) = number(link.higher());
        joins.evidence(g) = evidence(link, sums);
        joins.border_density(g) = static_cast<float>(Links::border_density(link, sums));
        joins.rows(g) = lighter_side(link);
      });
  return joins;
}

void GroupGraph::join(const Vector<const GlobalId>& target) {
  const ExecSpace& exec = context_.exec;
  const Halo old = contacts_.groups;
  roots_ = fetch_rows(context_, find_roots(context_, target, old.first()), roots_);
  const auto new_slot = make_vector<LocalId>(exec, "miniclust::hierarchy::new_slots", old.slots());
  contacts_.groups = Halo(context_, old.owned(), old.with_ghosts(context_, roots_), new_slot);
  sums_ = add_to_roots(context_, sums_, contacts_.groups, new_slot);
  rename_contacts(exec, contacts_, new_slot);
  // Merging leaves fewer links, and the table has room to spare.
  links_ = sum_links(context_, density_, contacts_, sums_, expected_links_ * 5 / 6, table_);
}

}  // namespace miniclust
