#pragma once

// The three walks of DBSCAN over one rank's tree. None keeps a list of edges.

#include "core/dbscan/domain.hpp"

namespace miniclust {

/// (items) 1 for those with `min_points` items within the radius. A copy may lack some of its neighbours.
template <class Real>
Vector<std::int32_t> mark_core(const Context& context, const Domain<Real>& domain, int min_points,
                               StageRecord& work);

/// (items) The first item of each one's set of connected core items, or -1. A copy is connected to its
/// original if that is on this rank. `core` is empty if all are.
template <class Real>
Vector<LocalId> link_core(const Context& context, const Domain<Real>& domain,
                          const Vector<const std::int32_t>& core, StageRecord& work);

/// Gives each own point that is not `core` the `group` of the nearest core item within the radius.
template <class Real>
void attach_borders(const Context& context, const Domain<Real>& domain,
                    const Vector<const std::int32_t>& core, const Vector<GlobalId>& group, StageRecord& work);

}  // namespace miniclust
