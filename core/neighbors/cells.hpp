#pragma once

// The search in more than 32 dimensions, where boxes prune nothing. Each point belongs to the cell of its
// nearest centre. Two cells are at least as far apart as their points stay from the plane that bisects their
// centres.

#include "core/neighbors/search.hpp"

namespace miniclust {

inline constexpr std::int64_t most_cells = 2048;

/// Chooses centres, and groups the points by them.
template <class Real>
Cells<Real> build_cells(const ExecSpace& exec, const Matrix<const Real>& points);

/// Groups other points by the centres of `cells`.
template <class Real>
Cells<Real> group_like(const ExecSpace& exec, const Cells<Real>& cells, const Matrix<const Real>& points);

/// Finds the neighbours of the `queries`, which are those of `search`, among the `known` points. Of equally
/// near ones it takes the lower of `rows`, or the first if that is empty. Returns how many distances it took.
template <class Real>
std::int64_t search_cells(const ExecSpace& exec, const Cells<Real>& known, const Vector<const GlobalId>& rows,
                          const Cells<Real>& queries, const Search<Real>& search,
                          Observer* observer = nullptr);

}  // namespace miniclust
