#pragma once

#include <vector>

#include "core/parallel/context.hpp"

namespace miniclust {

/// Pairs of a point and a rank whose box it reaches, in the order of the points.
struct Reaches {
  Vector<LocalId> point;
  Vector<int> rank;
};

/// The ranks' bounding boxes, in the binary tree by which space was divided among them. A point finds the
/// ranks that it reaches in a time that grows with the logarithm of their count.
template <class Real>
class RankBoxes {
 public:
  /// Collective. `box` is this rank's low corner and then its high one. It is ignored if the rank is `empty`.
  RankBoxes(const Context& context, std::vector<Real> box, bool empty);

  /// How many ranks each point reaches within its squared radius. One radius may serve all points.
  /// The rank `skipped` does not count.
  [[nodiscard]] Vector<GlobalId> count(const ExecSpace& exec, const Matrix<const Real>& points,
                                       const Vector<const Real>& radii, int skipped) const;
  [[nodiscard]] Reaches list(const ExecSpace& exec, const Matrix<const Real>& points,
                             const Vector<const Real>& radii, int skipped) const;

 private:
  Matrix<const Real> boxes_;  ///< Node 1 is the root, and node i has the children 2 i and 2 i + 1.
  int ranks_;
};

}  // namespace miniclust
