#pragma once

#include "core/hierarchy/links.hpp"

namespace miniclust {

/// For each vertex, the other groups to or from which it has edges. Once these are listed, merging groups
/// needs no more look at the graph, and costs less in each round.
struct Contacts {
  struct Entry {
    LocalId group;
    /// Of the edges that leave the vertex for that group: their count, above the sum of their densities as
    /// shares of the vertex's. Adding two of these adds both.
    std::uint32_t edges;
  };

  Halo groups;
  Vector<LocalId> group;       ///< (vertices) A slot of `groups`, or -1. Kept up only while it has entries.
  Vector<std::int64_t> start;  ///< (vertices) In `entries`.
  Vector<LocalId> count;       ///< (vertices)
  Vector<Entry> entries;
};

enum class Adjacency : std::uint8_t {
  all,
  halves,  ///< Only the groups 2 i and 2 i + 1 touch each other.
};

/// A vertex whose group is negative has no edges.
Contacts list_contacts(const Context& context, const NeighborDensity& density, const Groups& groups,
                       Adjacency adjacency);

/// Gives the contacts their groups' new slots, and joins or drops those that then coincide.
void rename_contacts(const ExecSpace& exec, const Contacts& contacts, const Vector<const LocalId>& new_slot);

/// About how many pairs of groups touch on this rank.
std::int64_t estimate_links(const ExecSpace& exec, const Contacts& contacts);

/// Adds up the contacts of all ranks. `table` keeps its room from one call to the next.
Links sum_links(const Context& context, const NeighborDensity& density, const Contacts& contacts,
                const GroupSums& sums, std::int64_t expected_links, LinkTable& table);

}  // namespace miniclust
