#pragma once

#include <vector>

#include "core/graph/components.hpp"

namespace miniclust {

/// Renumbers labels in [0, count) by their first rows, in place; `noise_label` stays. `labels` is
/// for this rank's block of rows or, if they are given, for `rows`.
/// Returns the old label of each new one; unused labels are left out.
std::vector<Label> number_by_first_row(const Context& context, const Vector<Label>& labels, Label count,
                                       const Vector<const GlobalId>& rows = {});

struct GroupLabels {
  Vector<Label> of_vertex;
  Vector<Label> of_group;  ///< (owned groups) `noise_label` for one without vertices.
  Label count = 0;
};

/// The same for groups that are dealt out over the ranks, of which no rank sees all. A vertex whose group is
/// negative is noise.
GroupLabels label_groups(const Context& context, const Groups& groups, const Vector<const GlobalId>& rows);

}  // namespace miniclust
