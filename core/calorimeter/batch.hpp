#pragma once

// What the kernels of the reconstruction share: the detector's layers, and the search for hits near a line.

#include "core/calorimeter/reconstruction.hpp"
#include "core/calorimeter/shower_profile.hpp"
#include "core/portable/select.hpp"

namespace miniclust {

template <class Real>
struct Layer {
  Real magnification = 1;  ///< Of the front face, projected on this layer from the vertex.
  Real shift_x = 0;        ///< What the events' coordinates lack in this layer: see Events::x.
  Real shift_y = 0;
  Real pad = 0;
  bool fine = false;
  ShowerProfile<Real> profile;
};

/// Consecutive hits, one in each lane of a pack, as a search around a point meets them.
template <class Real>
struct HitPack {
  std::int64_t first;  ///< The place of the first lane's hit in the events' arrays.
  Pack<Real> x;
  Pack<Real> y;
  Pack<Real> dx;  ///< From the point.
  Pack<Real> dy;
  Pack<Real> squared_distance;
  Pack<Real> inside;  ///< 1 in the lanes that hold a hit within the search's radius, and 0 in the others.
  Pack<Real> energy;  ///< 0 in those others.
};

/// A run of a rank's events, which are numbered from 0 within it.
template <class Real>
struct Batch {
  Events<Real> events;  ///< All of the rank's.
  Vector<const Layer<Real>> layers;
  Vector<const int> fine_layers;  ///< From 0.
  Vector<const int> coarse_layers;
  RowRange event_range;
  RowRange hit_range;

  [[nodiscard]] KOKKOS_FUNCTION int first_slab(std::int64_t event) const {
    return events.first_slabs(event_range.first + event);
  }
  /// Where a layer's hits begin within a slab. They end where those of `layer + 1` begin.
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t start(std::int64_t slab, int layer = 0) const {
    return events.starts(slab * events.layers + layer);
  }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t event_of(std::int64_t hit) const {
    return events.slab_events(events.hit_slabs(hit)) - event_range.first;
  }

  /// Calls `visit(HitPack)` for packs that cover a layer's hits within `radius` of the line from the vertex
  /// through (x, y) on the front face. `lanes` threads can divide the packs, each with its own `lane`.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_near(std::int64_t event, int layer, Real x, Real y, Real radius,
                                                 const Visit& visit, int lane = 0, int lanes = 1) const {
    x *= layers(layer).magnification;
    y *= layers(layer).magnification;
    const int end_slab = first_slab(event + 1);
    int slab = first_slab(event);
    slab += find_interval(&events.slab_edges(slab), end_slab - slab, x - radius);
    do {
      const std::int64_t first = start(slab, layer);
      const auto count = static_cast<int>(start(slab, layer + 1) - first);
      const Real* hit_x = events.x.data() + first;
      const Real* hit_y = events.y.data() + first;
      const Real* energy = events.energy.data() + first;
      // Half the height of the part of the circle that lies in this slab.
      const Real right = slab + 1 < end_slab ? events.slab_edges(slab + 1) : x;
      const Real gap = Kokkos::max(Kokkos::max(events.slab_edges(slab) - x, x - right), Real{0});
      const Real half = gap > 0 ? Kokkos::sqrt(Kokkos::max(radius * radius - gap * gap, Real{0})) : radius;
      // Bisection stops once one step of all lanes covers the rest.
      int i = 0;
      for (int left = count; left >= lanes * pack_width<Real>; left /= 2)
        i += hit_y[i + left / 2] < y - half ? left - left / 2 : 0;
      for (i += lane * pack_width<Real>; i < count && hit_y[i] <= y + half; i += lanes * pack_width<Real>) {
        const Pack<Real> at_x = load_pack(hit_x + i);
        const Pack<Real> at_y = load_pack(hit_y + i);
        const Pack<Real> dx = at_x - Pack<Real>(x);
        const Pack<Real> dy = at_y - Pack<Real>(y);
        const Pack<Real> distance = Kokkos::fma(dx, dx, dy * dy);
        if (lane_bits(distance <= Pack<Real>(radius * radius)) == 0) continue;
        const Pack<Real> inside =
            choose(distance <= Pack<Real>(radius * radius), first_lanes<Real>(Pack<Real>(Real{1}), count - i),
                   Pack<Real>(Real{0}));
        visit(HitPack<Real>{first + i, at_x, at_y, dx, dy, distance, inside, inside * load_pack(energy + i)});
      }
    } while (++slab < end_slab && events.slab_edges(slab) <= x + radius);
  }
};

/// A batch of all of `events`.
template <class Real>
Batch<Real> make_batch(const ExecSpace& exec, const Events<Real>& events, const Geometry& geometry,
                       const std::vector<LateralShape>& shapes);

/// As make_events, for hits that have been checked, and without other ranks.
template <class Real>
Events<Real> upload_events(const ExecSpace& exec, Hits hits, const Geometry& geometry);

/// The finders ignore pads below this energy, which is above 0.
template <class Real>
Real least_finder_energy(const Geometry& geometry, const CalorimeterParams& params) {
  return static_cast<Real>(Kokkos::max(params.mip_cut, 1e-9) * geometry.mip);
}

/// Points on the front face, grouped by event.
template <class Real>
struct FacePoints {
  Vector<std::int64_t> offsets;  ///< (events + 1)
  Vector<Real> x;
  Vector<Real> y;
};

template <class Real>
FacePoints<Real> make_face_points(const ExecSpace& exec, const Vector<std::int64_t>& offsets,
                                  std::size_t count) {
  return {offsets, make_vector<Real>(exec, "miniclust::calorimeter::points", count),
          make_vector<Real>(exec, "miniclust::calorimeter::points", count)};
}

}  // namespace miniclust
