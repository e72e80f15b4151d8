#pragma once

#include "core/hierarchy/rules.hpp"
#include "core/neighbors/neighbor_graph.hpp"

namespace miniclust {

/// A vertex's density, above 32 bits of its hash. Comparing two breaks ties by the vertices' coordinates
/// alone.
using Height = std::int64_t;

KOKKOS_FORCEINLINE_FUNCTION Height make_height(float density, GlobalId hash) {
  return Height{Kokkos::bit_cast<std::int32_t>(density)} << 32U | (hash & 0xffffffff);
}
KOKKOS_FORCEINLINE_FUNCTION float density_at(Height height) {
  return Kokkos::bit_cast<float>(static_cast<std::int32_t>(height >> 32U));
}
/// Whether a vertex is in a sample that takes about `wanted` of `count`.
KOKKOS_FORCEINLINE_FUNCTION bool is_sampled(GlobalId hash, GlobalId wanted, GlobalId count) {
  return static_cast<double>(hash & 0xffffffff) * static_cast<double>(count) <
         static_cast<double>(wanted) * 0x1p32;
}

/// A positive density on the vertices of a directed graph.
struct NeighborDensity {
  Halo halo;
  Matrix<const LocalId> neighbors;  ///< (vertices, edges) Slots, nearest first, and then `no_neighbor`.
  Vector<const Height> heights;     ///< (slots) The geometric mean of the densities is about 1.
  Vector<const LocalId> degrees;    ///< (vertices) Edges out and in.
  double dimension = 1;             ///< Intrinsic.
  double exponent = 1;              ///< A density is a radius to the minus this power.
  double unit_radius = 1;           ///< The radius at which the density is 1.
  int averaged = 0;                 ///< The neighbours over which a radius is the rms distance.
};

/// A hash of each vertex's coordinates, which is not negative.
template <class Real>
Vector<GlobalId> hash_vertices(const ExecSpace& exec, const PointSet<Real>& set);

/// The density from each vertex's rms distance to its neighbours in `graph`. The points vary in `columns`
/// of their coordinates. The density also grows with the mean multiplicity of a vertex and its neighbours.
template <class Real>
NeighborDensity estimate_neighbor_density(const Context& context, const PointSet<Real>& set,
                                          const NeighborGraph<Real>& graph,
                                          const Vector<const GlobalId>& hashes, int columns,
                                          const HierarchyRules& rules);

/// Replaces the heights by another estimate of the density at the vertices, held within a factor of 1.2 of
/// them. That one is in so many `dimensions`, and has the given `mean` over the vertices.
template <class Real>
void blend_density(const Context& context, NeighborDensity& density, const Vector<const Real>& other,
                   double mean, int dimensions);

/// (vertices)
Vector<float> list_densities(const ExecSpace& exec, const NeighborDensity& density);

}  // namespace miniclust
