#pragma once

#include "core/portable/views.hpp"

namespace miniclust {

/// Points in a leaf of the k-d tree.
inline constexpr int leaf_size = 64;

/// Permutes `order`, a list of distinct rows of `points`, into the order of a k-d tree: each aligned
/// run of leaf_size * 2^h rows is split along the axis on which it varies most. The result varies with the
/// threads, unless it is `repeatable`, which leaves most of a CPU idle for the first splits.
template <class Real>
void sort_into_tree_order(const ExecSpace& exec, const Matrix<const Real>& points,
                          const Vector<LocalId>& order, bool repeatable = false);

}  // namespace miniclust
