#pragma once

#include "core/parallel/context.hpp"
#include "core/parallel/router.hpp"
#include "core/portable/select.hpp"

namespace miniclust {

/// The distinct points of a data set, dealt out over the ranks by position and, on each rank,
/// in the order of a k-d tree. These are the *vertices* of the neighbour graph. Which rank has a
/// vertex, and where, varies from run to run; `rows` does not, so ties are broken by it.
template <class Real>
struct PointSet {
  Matrix<Real> points;    ///< (vertices, d)
  Vector<GlobalId> rows;  ///< (vertices) The first input row at this point.
  Vector<GlobalId>
      multiplicity;  ///< (vertices) How many input rows are at this point, or the sum of their units.
  GlobalId total_vertices = 0;  ///< Over all ranks.
  GlobalId total_rows = 0;
  GlobalId total_multiplicity = 0;
  std::vector<double> periods;  ///< (d) Of the box, with 0 for an open column. Empty if all are open.

  Vector<LocalId> row_item;        ///< (input rows) The item that stands for the row in `router`.
  Router router;                   ///< From input rows to the ranks that own their points.
  Vector<LocalId> arrived_vertex;  ///< The vertex of each item that arrived. On one rank, of each row.

  /// Gives each of this rank's input rows the value, or matrix row, of its vertex.
  template <class View>
  [[nodiscard]] auto to_rows(const Context& context, const View& values) const {
    const auto answers = gather(context.exec, "miniclust::point_set::values", values, arrived_vertex);
    if (context.comm.size() == 1) return answers;
    return gather(context.exec, "miniclust::point_set::values", router.backward(context, answers), row_item);
  }
};

/// `points` is this rank's block of the input, all finite and within the box of any `periods`. A row counts
/// as its `units`, if there are any.
template <class Real>
PointSet<Real> make_point_set(const Context& context, Matrix<const Real> points,
                              const std::vector<double>& periods = {},
                              const Vector<const GlobalId>& units = {});

}  // namespace miniclust
