#pragma once

#include "core/hierarchy/contacts.hpp"

namespace miniclust {

/// What each owned group does in one round of merging.
struct Joins {
  Vector<GlobalId> target;       ///< The group that it joins, or its own number.
  Vector<float> evidence;        ///< Against that merge, and
  Vector<float> border_density;  ///< the density that it crosses, and
  Vector<GlobalId> rows;  ///< the weight of the lighter side. These are set only for a group that joins.
  bool any = false;       ///< On any rank.
};

/// Groups of vertices and the links between them. A merged group lives on under the number of the member
/// with the highest peak. Nothing here depends on the ranks or threads but those numbers.
class GroupGraph {
 public:
  GroupGraph(const Context& context, const NeighborDensity& density, const Groups& groups,
             const Vector<const GlobalId>& weights, Adjacency adjacency = Adjacency::all);

  [[nodiscard]] const Links& links() const { return links_; }
  /// (owned groups) The number under which each lives on.
  [[nodiscard]] Vector<const GlobalId> roots() const { return roots_; }

  /// A link is *weak* if its evidence is below `apart`, or a side weighs less than `least_rows`. Each group
  /// looks at its weak link of greatest flow, and joins along it if it leads to a higher peak.
  [[nodiscard]] Joins choose_joins(const Evidence& evidence, double apart, GlobalId least_rows);
  void join(const Vector<const GlobalId>& target);

 private:
  const Context& context_;
  const NeighborDensity& density_;
  Contacts contacts_;
  GroupSums sums_;
  Vector<GlobalId> roots_;
  LinkTable table_;
  std::int64_t expected_links_;
  Links links_;
};

}  // namespace miniclust
