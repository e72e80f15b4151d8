#pragma once

// The register tile of the kernels over PointBlocks: a few packs of points against a few centres.

#include <algorithm>
#include <vector>

#include "core/fuzzy/membership.hpp"
#include "core/fuzzy/point_blocks.hpp"
#include "core/portable/packs.hpp"

namespace miniclust {

/// The consecutive points that a thread works on at once: one 16-byte load on a GPU, and on a CPU as
/// many packs as the registers hold.
template <class Real>
using PointPacks =
    Packs<Real, on_gpu ? 16 / sizeof(Real) : (sizeof(Pack<Real>) == 64 ? 4 : 2) * pack_width<Real>>;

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

template <class Real>
auto upload_panels(const ExecSpace& exec, const std::vector<double>& centers, int dimensions) {
  return to_device(exec, "miniclust::assign::centers", make_panels<Real>(centers, dimensions));
}

/// The squared distances from the group at `values` to the centres of one panel.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION void measure_panel(const Real* values, const PanelColumn<Real>* panel,
                                               int dimensions,
                                               PointPacks<Real> (&distances)[centers_per_panel]) {
  MINICLUST_UNROLL
  for (int k = 0; k < centers_per_panel; ++k)
    distances[k] = PointPacks<Real>::filled(Membership<Real>::least_distance);
  // A GPU thread asks for several columns before it uses one, so that their waits overlap.
  constexpr int ahead = on_gpu ? 5 : 1;
  for (int first = 0; first < dimensions; first += ahead) {
    PointPacks<Real> x[ahead];
    MINICLUST_UNROLL
    for (int j = 0; j < ahead; ++j)
      if (first + j < dimensions)
        x[j] = PointPacks<Real>::load(values + (first + j) * PointBlocks<Real>::block);
    MINICLUST_UNROLL
    for (int j = 0; j < ahead; ++j) {
      if (first + j >= dimensions) break;
      const std::conditional_t<on_gpu, PanelColumn<Real>, const PanelColumn<Real>&> column = panel[first + j];
      MINICLUST_UNROLL
      for (int k = 0; k < centers_per_panel; ++k) {
        const auto gap = x[j] - PointPacks<Real>::filled(column.value[k]);
        distances[k] = distances[k].add_product(gap, gap);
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
    PointPacks<Real> distances[centers_per_panel];
    measure_panel(points.values_at(point), panels, points.dimensions, distances);
    MINICLUST_UNROLL
    for (int k = 0; k < centers_per_panel; ++k)
      if (first + k < clusters) visit(first + k, distances[k]);
  }
}

/// The affinities of centres at `distances`, by `affinity_of`, for points whose nearest centres are at
/// `nearest`.
template <class Real, int count, class Affinity>
KOKKOS_FORCEINLINE_FUNCTION Packs<Real, count> affinities(const Packs<Real, count>& nearest,
                                                          const Packs<Real, count>& distances,
                                                          const Affinity& affinity_of) {
  return Packs<Real, count>::from(
      [&](int p) { return affinity_of(Membership<Real>::ratio(nearest.pack[p], distances.pack[p])); });
}

template <class Real>
struct Nearest {
  PointPacks<Real> distance = PointPacks<Real>::filled(Kokkos::Experimental::finite_max_v<Real>);
  PointPacks<Real> center = PointPacks<Real>::filled(0);
};

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Nearest<Real> find_nearest(const PointBlocks<Real>& points, std::int64_t point,
                                                       const PanelColumn<Real>* panels, int clusters) {
  Nearest<Real> nearest;
  for_each_center(points, point, panels, clusters, [&](int k, const PointPacks<Real>& distances) {
    nearest.center = PointPacks<Real>::from([&](int p) {
      return choose(distances.pack[p] < nearest.distance.pack[p], Pack<Real>(static_cast<Real>(k)),
                    nearest.center.pack[p]);
    });
    nearest.distance = distances.min(nearest.distance);
  });
  return nearest;
}

/// The groups that hold the rank's own rows.
template <class Real>
Range own_groups(const ExecSpace& exec, const PointBlocks<Real>& points) {
  return {exec, points.first_own / PointPacks<Real>::size,
          ceil_div(points.first_own + points.count, PointPacks<Real>::size)};
}

/// The rank's groups in a sum over all ranks.
template <class Real>
Range summed_groups(const ExecSpace& exec, const PointBlocks<Real>& points) {
  return {exec, points.first_summed / PointPacks<Real>::size, ceil_div(points.end, PointPacks<Real>::size)};
}

}  // namespace miniclust
