#pragma once

#include <memory>

#include "core/parallel/halo.hpp"

namespace miniclust {

/// One step of a three-term recurrence in L = I - W, written with a velocity so that steps far
/// smaller than x are not rounded away: velocity += gain (shift x - L x), then next = x + velocity.
template <class Real>
struct Step {
  Matrix<Real> x;         ///< (slots, a multiple of 8) Its ghost rows are filled in.
  Matrix<Real> velocity;  ///< (slots, the same)
  Matrix<Real> next;      ///< (slots, the same)
  Real shift = 0;
  Real gain = 0;
};

/// Counted work of one product on one rank.
struct ProductWork {
  double flops = 0;
  double bytes = 0;
};

template <class Real>
class Affinity;

/// A graph of aggregates of another's vertices.
template <class Real>
struct CoarseLevel {
  std::unique_ptr<Affinity<Real>> affinity;
  Halo halo;                  ///< Over the aggregates.
  Vector<LocalId> aggregate;  ///< (the finer graph's owned vertices) Slots of `halo`.
};

/// W = D^-1 A for a symmetric affinity matrix A, with row sums D, whose rows are dealt out over the
/// ranks. Arrays that it multiplies have `slots` rows: the `owned` vertices, then room for ghosts.
template <class Real>
class Affinity {
 public:
  Affinity() = default;
  Affinity(const Affinity&) = delete;
  Affinity& operator=(const Affinity&) = delete;
  virtual ~Affinity() = default;

  /// y = W x, for one vector. A vertex of degree 0 gets 0.
  virtual void multiply(const Context& context, const Vector<Real>& x, const Vector<Real>& y) const = 0;
  virtual void advance(const Context& context, const Step<Real>& step) const = 0;
  [[nodiscard]] virtual ProductWork work(int vectors) const = 0;
  /// A smaller graph with nearly the same leading eigenvectors, or null.
  [[nodiscard]] virtual std::unique_ptr<CoarseLevel<Real>> coarsen(const Context& /*context*/) const {
    return nullptr;
  }

  [[nodiscard]] std::int64_t owned() const { return static_cast<std::int64_t>(keys.size()); }

  std::int64_t slots = 0;
  Vector<const GlobalId> keys;    ///< (owned) An input row, which names the vertex on any rank count.
  Vector<double> degree;          ///< (owned) A vertex of degree 0 takes no part, and stays 0.
  Vector<const GlobalId> copies;  ///< (owned) The equal rows of A that it stands for; empty for one each.
};

}  // namespace miniclust
