#pragma once

#include "core/sparse_grid/problem.hpp"

namespace miniclust {

/// With more axes the grid is too coarse to ripple along a curve, and spacing says little of density.
inline constexpr int max_seam_axes = 3;

/// Joins the pieces into which the density's ripples cut a thin curve. Two clusters are such pieces if one is
/// long, about as many edges link them as cross a chain of points, and the points there are not three times
/// as sparse as in the sparser cluster. A gap has fewer edges, and a broad valley more. Labels are below
/// `count`.
template <class Real>
void join_curve_pieces(const Context& context, const Problem<Real>& problem,
                       const Vector<const Real>& density, const Vector<Label>& labels, Label count);

}  // namespace miniclust
