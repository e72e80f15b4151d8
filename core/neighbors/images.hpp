#pragma once

// A periodic box is searched through images: copies of the points near its faces, moved by its lengths.

#include "core/neighbors/neighbor_graph.hpp"

namespace miniclust {

template <class Real>
struct Images {
  Vector<LocalId> source;  ///< (images) The point that each one copies. These do not fall.
  Matrix<Real> points;     ///< (images, d)
};

/// The images of `points`, which lie in the box, that come within their squared `radii` of it. There is a
/// radius for each point, or one for all.
template <class Real>
Images<Real> find_images(const Context& context, const Matrix<const Real>& points,
                         const Vector<const Real>& radii, const std::vector<double>& periods);

/// Adds what the images of the queries have `found` to the queries' `graph`. With `own_points`, query i is
/// vertex i.
template <class Real>
void merge_images(const Context& context, const Vector<const GlobalId>& rows, bool own_points,
                  const Vector<const LocalId>& source, const NeighborGraph<Real>& found,
                  NeighborGraph<Real>& graph);

}  // namespace miniclust
