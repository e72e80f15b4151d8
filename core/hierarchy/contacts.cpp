#include "core/hierarchy/contacts.hpp"

#include <cmath>

namespace miniclust {
namespace {

constexpr unsigned count_shift = 27;
/// A share of 1 in Contacts::Entry::edges. The shares of all a vertex's edges stay below its count.
constexpr float whole_share = 0x1p22F;
static_assert(HierarchyRules::neighbors * whole_share < 1U << count_shift);

/// Tells whether the edge between two vertex slots joins adjacent groups.
struct Crosses {
  Vector<const GlobalId> group;
  GlobalId most_different;

  KOKKOS_FORCEINLINE_FUNCTION bool operator()(GlobalId own_group, LocalId neighbor) const {
    if (neighbor < 0) return false;
    const GlobalId other = group(neighbor);
    return other != own_group && other >= 0 && (other ^ own_group) <= most_different;
  }
};

/// (edges, 2) For each crossing edge from another rank's vertex, its end here and the group at its start.
Matrix<GlobalId> receive_edges(const Context& context, const NeighborDensity& density,
                               const Crosses& crosses) {
  if (context.comm.size() == 1) return {};
  const ExecSpace& exec = context.exec;
  const auto neighbors = flat(density.neighbors);
  const int k = density.neighbors.extent_int(1);
  const Halo::Numbers number = density.halo.numbers();
  const auto leaving = select_indices<std::int64_t>(
      exec, "miniclust::hierarchy::leaving_edges", neighbors.size(), KOKKOS_LAMBDA(std::int64_t e) {
        return neighbors(e) >= number.owned && crosses.group(e / k) >= 0 &&
               crosses(crosses.group(e / k), neighbors(e));
      });
  const auto ends = make_vector<GlobalId>(exec, "miniclust::hierarchy::edge_ends", leaving.size());
  const auto edges = make_matrix<GlobalId>(exec, "miniclust::hierarchy::leaving_edges", leaving.size(), 2);
  Kokkos::parallel_for(
      "miniclust::hierarchy::pack_edges", range(exec, leaving.size()), KOKKOS_LAMBDA(std::int64_t i) {
        ends(i) = edges(i, 0) = number(neighbors(leaving(i)));
        edges(i, 1) = crosses.group(leaving(i) / k);
      });
  return route_to_owners(context, context.comm.offsets(number.owned), ends).forward(context, edges);
}

/// Counts each vertex's entries or, once there is room for them, writes them too. `slots` has the group of
/// each vertex slot, and then that of each `received` edge.
void add_entries(const ExecSpace& exec, const NeighborDensity& density, const Crosses& crosses,
                 const Matrix<const GlobalId>& received, const Vector<const LocalId>& slots,
                 const Contacts& contacts) {
  const auto neighbors = density.neighbors;
  const auto heights = density.heights;
  const auto start = contacts.start;
  const auto count = contacts.count;
  const auto entries = contacts.entries;
  const GlobalId first = density.halo.first();
  const std::int64_t owned = neighbors.extent(0);
  const bool writes = entries.size() > 0;
  fill(exec, count, 0);
  Kokkos::parallel_for(
      "miniclust::hierarchy::list_contacts", range(exec, owned + received.extent(0)),
      KOKKOS_LAMBDA(std::int64_t v) {
        const auto add_incoming = [&](std::int64_t vertex, LocalId group) {
          const LocalId place = Kokkos::atomic_fetch_inc(&count(vertex));
          if (writes) entries(start(vertex) + place) = {group, 0};
        };
        if (v >= owned)
          return add_incoming(received(v - owned, 0) - first, slots(heights.size() + v - owned));
        const GlobalId group = crosses.group(v);
        std::uint32_t crossing = 0;
        for (int j = 0; j < neighbors.extent_int(1) && group >= 0; ++j)
          crossing |= (crosses(group, neighbors(v, j)) ? 1U : 0U) << j;
        if (crossing == 0) return;
        LocalId place = Kokkos::atomic_fetch_add(&count(v), Kokkos::Experimental::popcount_builtin(crossing));
        for (; crossing != 0; crossing &= crossing - 1) {
          const LocalId other = neighbors(v, Kokkos::Experimental::countr_zero_builtin(crossing));
          if (other < owned) add_incoming(other, slots(v));
          if (!writes) continue;
          const float share = Kokkos::min(1.0F, density_at(heights(other)) / density_at(heights(v)));
          entries(start(v) + place++) = {
              slots(other),
              1U << count_shift | static_cast<std::uint32_t>(nearest_whole(share * whole_share))};
        }
      });
}

/// Fills the table by `add(table)`, in ever more room until that suffices.
template <class Add>
Vector<const Link> fill_table(const ExecSpace& exec, LinkTable& room, std::int64_t links, LocalId groups,
                              const Add& add) {
  if (room.overflowed.size() == 0) room.overflowed = make_vector<int>(exec, "miniclust::hierarchy::links", 1);
  for (std::size_t size = links * 7 / 4 + 64;; size *= 2) {
    if (room.entries.size() < size) {
      room.entries = {};
      room.entries = make_vector<Link>(exec, "miniclust::hierarchy::links", size);
    }
    const LinkTable table{head(room.entries, size), room.overflowed,
                          static_cast<double>(size) / (groups + 1)};
    fill(exec, Vector<std::int64_t>(&table.entries.data()->pair, size * sizeof(Link) / 8), 0);
    fill(exec, table.overflowed, 0);
    add(table);
    if (to_host(exec, table.overflowed)[0] == 0) return table.entries;
  }
}

void add_contacts(const ExecSpace& exec, const NeighborDensity& density, const Contacts& contacts,
                  const Vector<const Height>& peak, const LinkTable& table) {
  const auto heights = density.heights;
  const auto degrees = density.degrees;
  const auto group = contacts.group;
  const auto start = contacts.start;
  const auto count = contacts.count;
  const auto entries = contacts.entries;
  Kokkos::parallel_for(
      "miniclust::hierarchy::sum_links", range(exec, count.size()), KOKKOS_LAMBDA(std::int64_t v) {
        for (int i = 0; i < count(v); ++i) {
          const Contacts::Entry entry = entries(start(v) + i);
          const bool rises = peak(group(v)) < peak(entry.group);
          const LocalId lower = rises ? group(v) : entry.group;
          const auto shares = static_cast<float>(entry.edges % (1U << count_shift));
          const float flow =
              Kokkos::min(density_at(heights(v)) / density_at(peak(lower)), +whole_share) * shares;
          table.add(lower, rises ? entry.group : group(v),
                    {0, entry.edges >> count_shift, nearest_whole(flow * (parts_of_peak / whole_share)), 1,
                     degrees(v)});
        }
      });
}

void add_links(const ExecSpace& exec, const Vector<const Link>& links, const Matrix<const LocalId>& slots,
               const LinkTable& table) {
  Kokkos::parallel_for(
      "miniclust::hierarchy::join_links", range(exec, links.size()),
      KOKKOS_LAMBDA(std::int64_t i) { table.add(slots(i, 0), slots(i, 1), links(i)); });
}

/// Sends each rank's part of a link to the owner of its lower group.
Links join_ranks(const Context& context, const Links& parts, LinkTable& table) {
  const ExecSpace& exec = context.exec;
  const auto entries = parts.entries;
  const auto mine = gather(exec, "miniclust::hierarchy::links", entries,
                           select_indices(
                               exec, "miniclust::hierarchy::used_links", entries.size(),
                               KOKKOS_LAMBDA(std::int64_t i) { return entries(i).pair != 0; }));
  const Halo::Numbers number = parts.groups.numbers();
  const auto lower = make_vector<GlobalId>(exec, "miniclust::hierarchy::lower_groups", mine.size());
  const auto pairs = make_matrix<GlobalId>(exec, "miniclust::hierarchy::pairs", mine.size(), 2);
  Kokkos::parallel_for(
      "miniclust::hierarchy::pack_links", range(exec, mine.size()), KOKKOS_LAMBDA(std::int64_t i) {
        lower(i) = pairs(i, 0) = number(mine(i).lower());
        pairs(i, 1) = number(mine(i).higher());
      });
  const Router router = route_to_owners(context, context.comm.offsets(number.owned), lower);
  const auto arrived = router.forward(context, mine);
  const auto slots = make_matrix<LocalId>(exec, "miniclust::hierarchy::pairs", arrived.size(), 2);
  const Halo groups(context, number.owned, flat(router.forward(context, pairs)), flat(slots));
  return {groups, parts.sums.for_halo(context, groups),
          fill_table(exec, table, arrived.size(), groups.owned(),
                     [&](const LinkTable& into) { add_links(exec, arrived, slots, into); })};
}

}  // namespace

Contacts list_contacts(const Context& context, const NeighborDensity& density, const Groups& groups,
                       Adjacency adjacency) {
  const ExecSpace& exec = context.exec;
  const Crosses crosses{density.halo.with_ghosts(context, groups.group),
                        adjacency == Adjacency::halves ? 1 : INT64_MAX};
  const Matrix<const GlobalId> received = receive_edges(context, density, crosses);
  const std::int64_t vertex_slots = density.halo.slots();
  Vector<const GlobalId> wanted = crosses.group;
  if (received.size() > 0)
    wanted = tabulate<GlobalId>(
        exec, "miniclust::hierarchy::wanted", vertex_slots + received.extent(0),
        KOKKOS_LAMBDA(std::int64_t i) {
          return i < vertex_slots ? crosses.group(i) : received(i - vertex_slots, 1);
        });
  const auto slots = make_vector<LocalId>(exec, "miniclust::hierarchy::slots", wanted.size());
  const LocalId owned = density.halo.owned();
  Contacts contacts{Halo(context, groups.owned, wanted, slots),
                    head(slots, owned),
                    {},
                    make_vector<LocalId>(exec, "miniclust::hierarchy::counts", owned),
                    {}};
  add_entries(exec, density, crosses, received, slots, contacts);
  const auto count = contacts.count;
  contacts.start = tabulate<std::int64_t>(
      exec, "miniclust::hierarchy::starts", owned, KOKKOS_LAMBDA(std::int64_t v) { return count(v); });
  contacts.entries = make_vector<Contacts::Entry>(exec, "miniclust::hierarchy::contacts",
                                                  exclusive_sum(exec, contacts.start));
  if (contacts.entries.size() > 0) add_entries(exec, density, crosses, received, slots, contacts);
  rename_contacts(exec, contacts, {});
  return contacts;
}

void rename_contacts(const ExecSpace& exec, const Contacts& contacts, const Vector<const LocalId>& new_slot) {
  const auto group = contacts.group;
  const auto start = contacts.start;
  const auto count = contacts.count;
  const auto entries = contacts.entries;
  const bool renames = new_slot.size() > 0;
  Kokkos::parallel_for(
      "miniclust::hierarchy::rename_contacts", range(exec, count.size()), KOKKOS_LAMBDA(std::int64_t v) {
        const int length = count(v);
        if (length == 0) return;
        const LocalId own = group(v) = renames ? new_slot(group(v)) : group(v);
        Contacts::Entry* list = &entries(start(v));
        int kept = 0;
        for (int i = 0; i < length; ++i) {
          const Contacts::Entry entry{renames ? new_slot(list[i].group) : list[i].group, list[i].edges};
          if (entry.group == own) continue;
          int place = 0;
          while (place < kept && list[place].group != entry.group) ++place;
          if (place < kept)
            list[place].edges += entry.edges;
          else
            list[kept++] = entry;
        }
        count(v) = kept;
      });
}

std::int64_t estimate_links(const ExecSpace& exec, const Contacts& contacts) {
  const auto entries = contacts.entries;
  if (entries.size() < 1024) return static_cast<std::int64_t>(entries.size());
  // A sample of the pairs marks cells by their hashes, and the share of empty cells tells how many differ.
  constexpr std::uint64_t one_in = 16;
  const std::uint64_t cells = entries.size() / one_in;
  const auto marks = make_filled<std::uint8_t>(exec, "miniclust::hierarchy::marks", cells, 0);
  const auto group = contacts.group;
  const auto start = contacts.start;
  const auto count = contacts.count;
  Kokkos::parallel_for(
      "miniclust::hierarchy::mark_links", range(exec, count.size()), KOKKOS_LAMBDA(std::int64_t v) {
        for (int i = 0; i < count(v); ++i) {
          const std::uint64_t a = group(v);
          const std::uint64_t b = entries(start(v) + i).group;
          const std::uint64_t hash = mix_bits(a < b ? a << 32U | b : b << 32U | a);
          if (hash % one_in == 0) marks((hash >> 32U) * cells >> 32U) = 1;
        }
      });
  const GlobalId marked = count_where(
      exec, "miniclust::hierarchy::count_marks", cells,
      KOKKOS_LAMBDA(std::int64_t i) { return marks(i) != 0; });
  const auto all = static_cast<double>(cells + 1);
  return static_cast<std::int64_t>(one_in * (4 - all * std::log(1 - static_cast<double>(marked) / all)));
}

Links sum_links(const Context& context, const NeighborDensity& density, const Contacts& contacts,
                const GroupSums& sums, std::int64_t expected_links, LinkTable& table) {
  const Links parts{
      contacts.groups, sums,
      fill_table(context.exec, table, expected_links, contacts.groups.slots(), [&](const LinkTable& into) {
        add_contacts(context.exec, density, contacts, sums.peak, into);
      })};
  return context.comm.size() == 1 ? parts : join_ranks(context, parts, table);
}

}  // namespace miniclust
