#pragma once

// The register tile of the kernels over PointBlocks: a few packs of points against a few centres.

#include <algorithm>
#include <vector>

#include "core/fuzzy/membership.hpp"
#include "core/fuzzy/point_blocks.hpp"

namespace miniclust {

/// The consecutive points that a thread works on at once: one 16-byte load on a GPU, and on a CPU as
/// many packs as the registers hold.
template <class Real>
struct alignas(std::max<std::size_t>(16, alignof(Pack<Real>))) Group {
  static constexpr int packs = on_gpu ? 16 / sizeof(Real) : sizeof(Pack<Real>) == 64 ? 4 : 2;
  static constexpr int points = packs * pack_width<Real>;
  static constexpr int alignment = std::max<std::size_t>(16, alignof(Pack<Real>));

  Pack<Real> pack[packs];

  KOKKOS_FORCEINLINE_FUNCTION static Group filled(Real value) {
    Group group;
    MINICLUST_UNROLL
    for (int p = 0; p < packs; ++p) group.pack[p] = Pack<Real>(value);
    return group;
  }
  /// `values` is aligned like a Group.
  KOKKOS_FORCEINLINE_FUNCTION static Group load(const Real* values) {
    Group group;
    if constexpr (on_gpu) {
      group = *reinterpret_cast<const Group*>(values);
    } else {
      MINICLUST_UNROLL
      for (int p = 0; p < packs; ++p) group.pack[p] = load_pack(values + p * pack_width<Real>);
    }
    return group;
  }
  /// A hint for CPUs. `values` may lie past the end of the data.
  KOKKOS_FORCEINLINE_FUNCTION static void prefetch([[maybe_unused]] const Real* values) {
#ifdef MINICLUST_HAS_SIMD
    for (std::size_t byte = 0; byte < sizeof(Group); byte += 64)
      __builtin_prefetch(values + byte / sizeof(Real), 0, 2);
#endif
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(Real* values) const {
    if constexpr (on_gpu) {
      *reinterpret_cast<Group*>(values) = *this;
    } else {
      MINICLUST_UNROLL
      for (int p = 0; p < packs; ++p) store_pack<Real>(pack[p], values + p * pack_width<Real>);
    }
  }
};

inline constexpr int centers_per_panel = 5;

/// One coordinate of each centre of a panel.
template <class Real>
struct alignas(16) PanelColumn {
  Real value[centers_per_panel];
};

/// (panels, d) columns from row-major centres. Copies of the last centre fill the last panel.
template <class Real>
std::vector<PanelColumn<Real>> make_panels(const std::vector<double>& centers, int dimensions) {
  const int clusters = static_cast<int>(centers.size()) / dimensions;
  std::vector<PanelColumn<Real>> columns;
  for (int first = 0; first < clusters; first += centers_per_panel) {
    for (int j = 0; j < dimensions; ++j) {
      PanelColumn<Real>& column = columns.emplace_back();
      for (int k = 0; k < centers_per_panel; ++k)
        column.value[k] = static_cast<Real>(centers[std::min(first + k, clusters - 1) * dimensions + j]);
    }
  }
  return columns;
}

/// The squared distances from the group at `values` to the centres of one panel.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION void measure_panel(const Real* values, const PanelColumn<Real>* panel,
                                               int dimensions, Group<Real> (&distances)[centers_per_panel]) {
  MINICLUST_UNROLL
  for (int k = 0; k < centers_per_panel; ++k)
    distances[k] = Group<Real>::filled(Membership<Real>::least_distance);
  // A GPU thread asks for several columns before it uses one, so that their waits overlap.
  constexpr int ahead = on_gpu ? 5 : 1;
  for (int first = 0; first < dimensions; first += ahead) {
    Group<Real> x[ahead];
    MINICLUST_UNROLL
    for (int j = 0; j < ahead; ++j)
      if (first + j < dimensions) x[j] = Group<Real>::load(values + (first + j) * PointBlocks<Real>::block);
    MINICLUST_UNROLL
    for (int j = 0; j < ahead; ++j) {
      if (first + j >= dimensions) break;
      const std::conditional_t<on_gpu, PanelColumn<Real>, const PanelColumn<Real>&> column = panel[first + j];
      MINICLUST_UNROLL
      for (int k = 0; k < centers_per_panel; ++k) {
        MINICLUST_UNROLL
        for (int p = 0; p < Group<Real>::packs; ++p) {
          const Pack<Real> gap = x[j].pack[p] - Pack<Real>(column.value[k]);
          distances[k].pack[p] = Kokkos::fma(gap, gap, distances[k].pack[p]);
        }
      }
    }
  }
}

/// Calls `visit(k, distances)` for every centre, with the squared distances from the group at `point`.
template <class Real, class Visit>
KOKKOS_FORCEINLINE_FUNCTION void for_each_center(const PointBlocks<Real>& points, std::int64_t point,
                                                 const PanelColumn<Real>* panels, int clusters,
                                                 const Visit& visit) {
  for (int first = 0; first < clusters; first += centers_per_panel, panels += points.dimensions) {
    Group<Real> distances[centers_per_panel];
    measure_panel(points.values_at(point), panels, points.dimensions, distances);
    MINICLUST_UNROLL
    for (int k = 0; k < centers_per_panel; ++k)
      if (first + k < clusters) visit(first + k, distances[k]);
  }
}

template <class Real>
struct Nearest {
  Group<Real> distance = Group<Real>::filled(Kokkos::Experimental::finite_max_v<Real>);
  Group<Real> center = Group<Real>::filled(0);
};

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Nearest<Real> find_nearest(const PointBlocks<Real>& points, std::int64_t point,
                                                       const PanelColumn<Real>* panels, int clusters) {
  Nearest<Real> nearest;
  for_each_center(points, point, panels, clusters, [&](int k, const Group<Real>& distances) {
    MINICLUST_UNROLL
    for (int p = 0; p < Group<Real>::packs; ++p) {
      nearest.center.pack[p] = choose(distances.pack[p] < nearest.distance.pack[p],
                                      Pack<Real>(static_cast<Real>(k)), nearest.center.pack[p]);
      nearest.distance.pack[p] = lesser(distances.pack[p], nearest.distance.pack[p]);
    }
  });
  return nearest;
}

/// The groups that hold the rank's own rows.
template <class Real>
Range own_groups(const ExecSpace& exec, const PointBlocks<Real>& points) {
  return {exec, points.first_own / Group<Real>::points,
          ceil_div(points.first_own + points.count, Group<Real>::points)};
}

/// The rank's groups in a sum over all ranks.
template <class Real>
Range summed_groups(const ExecSpace& exec, const PointBlocks<Real>& points) {
  return {exec, points.first_summed / Group<Real>::points, ceil_div(points.end, Group<Real>::points)};
}

}  // namespace miniclust
