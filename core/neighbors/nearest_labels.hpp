#pragma once

#include "core/parallel/context.hpp"

namespace miniclust {

/// A new point joins the cluster of the nearest known one, unless it lies beyond that one's reach. That is
/// three times its distance to its neighbours, where points in the plane are nine times as sparse. A row with
/// rounded `columns` also reaches the next cell. Both `radii` and the result are squared.
template <class Real>
Vector<Real> find_reach(const ExecSpace& exec, const Vector<const Real>& radii,
                        const std::vector<ColumnMap>& columns);

template <class Real>
struct NearestLabels {
  Vector<Label> labels;
  Vector<GlobalId> rows;   ///< Of the nearest known points.
  Matrix<Real> distances;  ///< (points, 1) Squared.
};

/// `known`, `labels` and the squared `reach` are for this rank's block of the known rows. A row of negative
/// reach is left out.
template <class Real>
NearestLabels<Real> label_by_nearest(const Context& context, const Matrix<const Real>& known,
                                     const Vector<const Label>& labels, const Vector<const Real>& reach,
                                     const Matrix<const Real>& points,
                                     const std::vector<double>& periods = {});

}  // namespace miniclust
