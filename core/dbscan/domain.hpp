#pragma once

#include "core/neighbors/search_tree.hpp"
#include "core/parallel/halo.hpp"
#include "core/portable/periodic.hpp"

namespace miniclust {

/// Decides whether two items of a Domain are neighbours. The tree's distances settle nearly every pair. Those
/// that its rounding leaves in doubt are measured again in double precision, from the input's own
/// coordinates.
template <class Real>
struct Ball {
  Real inner = 0;  ///< Squared distances in the tree up to this are within the radius,
  Real outer = 0;  ///< and those beyond this are not.
  double squared_radius = 0;
  Vector<const LocalId> order;  ///< (items) A row of `own`, or past those a row of `copies`.
  Matrix<const Real> own;
  Matrix<const Real> copies;
  Vector<const double> periods;

  [[nodiscard]] KOKKOS_FUNCTION bool is_copy(std::int64_t item) const {
    return order(item) >= own.extent_int(0);
  }
  [[nodiscard]] KOKKOS_FUNCTION double squared_distance(LocalId a, LocalId b) const {
    const auto row = [&](LocalId item) {
      return is_copy(item) ? &copies(order(item) - own.extent_int(0), 0) : &own(order(item), 0);
    };
    const Real* x = row(a);
    const Real* y = row(b);
    double sum = 0;
    for (int j = 0; j < own.extent_int(1); ++j) {
      const double gap = wrap_offset(double{x[j]} - y[j], periods.size() > 0 ? periods(j) : 0);
      sum += Kokkos::fma(gap, gap, 0.0);  // Each square is rounded alone, on every back end.
    }
    return sum;
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool holds(LocalId a, LocalId b, Real tree_distance) const {
    return tree_distance <= inner || squared_distance(a, b) <= squared_radius;
  }
};

/// One rank's part of space. Its *items*, in tree order, are the points that lie in it, and copies of those
/// that come within the radius of it from other ranks or through a periodic face.
template <class Real>
struct Domain {
  SearchTree<Real> tree;  ///< Its `rows` are the items' input rows.
  Matrix<Real> parts;
  Ball<Real> ball;
  Vector<const LocalId> own_items;   ///< (own points)
  Vector<const LocalId> copy_items;  ///< (copies)
  Halo halo;                         ///< Over the items.
  Vector<const LocalId> originals;   ///< (copies) The slot of the item that each one copies.
  Router router;                     ///< From input rows to the ranks that own them.

  /// Gives each of this rank's input rows the value of its item.
  template <class T>
  [[nodiscard]] Vector<T> to_rows(const Context& context, const Vector<T>& values) const {
    const auto own = gather(context.exec, "miniclust::dbscan::rows", values, own_items);
    return context.comm.size() == 1 ? own : router.backward(context, own);
  }
};

/// `periods` is empty, or has a value for each column.
template <class Real>
Domain<Real> make_domain(const Context& context, const Matrix<const Real>& points, double radius,
                         const std::vector<double>& periods);

}  // namespace miniclust
