#pragma once

#include "core/pic/affinity.hpp"

namespace miniclust {

/// Directed edges, between vertices numbered over all ranks. Any rank may hold any arc. Each has a
/// positive weight and two different ends, and the weights from u to v add up to those from v to u.
struct Arcs {
  Arcs(const ExecSpace& exec, std::size_t count)
      : from(make_vector<GlobalId>(exec, "miniclust::arcs::from", count)),
        to(make_vector<GlobalId>(exec, "miniclust::arcs::to", count)),
        weight(make_vector<double>(exec, "miniclust::arcs::weight", count)) {}

  KOKKOS_FUNCTION void set(std::int64_t arc, GlobalId source, GlobalId target, double strength) const {
    from(arc) = source;
    to(arc) = target;
    weight(arc) = strength;
  }

  Vector<GlobalId> from;
  Vector<GlobalId> to;
  Vector<double> weight;
};

/// A graph's W in compressed rows, without its diagonal. A row's entries are in the order of their
/// vertices' keys, so that a product rounds alike on any rank count. Zeros on the diagonal pad each
/// row to a multiple of four entries.
template <class Real>
class SparseAffinity final : public Affinity<Real> {
 public:
  /// This rank owns one vertex for each of `vertex_keys`. Repeated arcs add up. The degrees are
  /// `loop_degree`, which counts self-loops too, or without it the sums of the arcs. The arcs are
  /// freed as they are used, which passing them by value would not do: Kokkos 4 copies a view that is moved.
  SparseAffinity(const Context& context, const Vector<const GlobalId>& vertex_keys, Arcs&& arcs,
                 const Vector<double>& loop_degree = {});

  /// Leaves self-loops out.
  void multiply(const Context& context, const Vector<Real>& x, const Vector<Real>& y) const override;
  void advance(const Context& context, const Step<Real>& step) const override;
  [[nodiscard]] ProductWork work(int vectors) const override;
  [[nodiscard]] std::unique_ptr<CoarseLevel<Real>> coarsen(const Context& context) const override;

  Halo halo;
  std::int64_t entries = 0;   ///< Without the padding.
  std::int64_t mean_row = 0;  ///< Its entries, over all ranks.
  Vector<LocalId> starts;     ///< (owned + 1)
  Vector<LocalId> columns;    ///< (padded entries) Slots of `halo`.
  Vector<Real> values;        ///< (padded entries) Weights over the row's degree.
};

}  // namespace miniclust
