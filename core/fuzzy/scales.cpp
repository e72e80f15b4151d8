#include "core/fuzzy/center_update.hpp"

#include <algorithm>

namespace miniclust {
namespace {

constexpr int least_part_panels = 8;

/// The scales of a group over the centres seen so far.
template <class Real>
struct Running {
  using Points = PointPacks<Real>;

  /// Beyond any distance in the frame, and near enough that its reciprocal is a normal number.
  Points nearest = Points::filled(Real(0x1p120));
  Points total = Points::filled(0);

  /// Affinities are powers of nearest / distance, so one more power rescales their total.
  template <class Affinity>
  KOKKOS_FORCEINLINE_FUNCTION void approach(const Points& distance, const Affinity& affinity_of) {
    const Points nearer = nearest.min(distance);
    total = total * affinities(nearer, nearest, affinity_of);
    nearest = nearer;
  }

  /// Adds `weight` centres at a `distance` that has been approached.
  template <class Affinity>
  KOKKOS_FORCEINLINE_FUNCTION void add(const Points& distance, const Points& weight,
                                       const Affinity& affinity_of) {
    total = total.add_product(weight, affinities(nearest, distance, affinity_of));
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(const Matrix<Real>& scales, int part, std::int64_t point) const {
    nearest.store(&scales(2 * part + nearest_row, point));
    total.store(&scales(2 * part + total_row, point));
  }
};

template <class Real>
struct FindScales {
  using Points = PointPacks<Real>;
  struct Sweep {};
  struct Join {};

  PointBlocks<Real> points;
  const PanelColumn<Real>* panels;
  Matrix<Real> scales;
  Membership<Real> membership;
  int clusters;
  int parts;
  std::int64_t groups;

  KOKKOS_FUNCTION void operator()(Sweep /*tag*/, std::int64_t item) const {
    const auto part = static_cast<int>(item / groups);
    const std::int64_t point = item % groups * Points::size;
    const Real* values = points.values_at(point);
    const int count = ceil_div(clusters, int{centers_per_panel});
    const int end = count * (part + 1) / parts;
    Running<Real> running;
    membership.with_affinity([&](const auto& affinity_of) {
      for (int panel = count * part / parts; panel < end; ++panel) {
        Points distances[centers_per_panel];
        measure_panel(values, panels + panel * points.dimensions, points.dimensions, distances);
        Points least = distances[0];
        MINICLUST_UNROLL
        for (int k = 1; k < centers_per_panel; ++k) least = least.min(distances[k]);
        running.approach(least, affinity_of);
        MINICLUST_UNROLL
        for (int k = 0; k < centers_per_panel; ++k)
          running.add(distances[k], Points::filled(panel * centers_per_panel + k < clusters ? 1 : 0),
                      affinity_of);
      }
    });
    running.store(scales, part, point);
  }

  KOKKOS_FUNCTION void operator()(Join /*tag*/, std::int64_t group) const {
    const std::int64_t point = group * Points::size;
    Running<Real> running;
    for (int part = 0; part < parts; ++part) {
      const auto nearest = Points::load(&scales(2 * part + nearest_row, point));
      running.approach(nearest, membership);
      running.add(nearest, Points::load(&scales(2 * part + total_row, point)), membership);
    }
    running.store(scales, 0, point);
  }
};

template <class Tag>
using TaggedRange = Kokkos::RangePolicy<ExecSpace, Kokkos::IndexType<std::int64_t>, Tag>;

}  // namespace

template <class Real>
Matrix<Real> make_scales(const ExecSpace& exec, const PointBlocks<Real>& points, int clusters) {
  const auto padded = static_cast<std::int64_t>(points.values.size()) / points.dimensions;
  const std::int64_t filling = gpu_filling_threads / ceil_div(points.total, PointPacks<Real>::size);
  const std::int64_t parts =
      std::min<std::int64_t>(filling, clusters / (least_part_panels * centers_per_panel));
  return make_matrix<Real>(exec, "miniclust::iterate::scales", 2 * std::max<std::int64_t>(1, parts), padded);
}

template <class Real>
void find_scales(const ExecSpace& exec, const PointBlocks<Real>& points, const PanelColumn<Real>* panels,
                 int clusters, const Membership<Real>& membership, const Matrix<Real>& scales) {
  using Kernel = FindScales<Real>;
  const int parts = scales.extent_int(0) / 2;
  const auto groups = static_cast<std::int64_t>(scales.extent(1)) / PointPacks<Real>::size;
  const Kernel kernel{points, panels, scales, membership, clusters, parts, groups};
  Kokkos::parallel_for("miniclust::iterate::find_scales",
                       TaggedRange<typename Kernel::Sweep>(exec, 0, groups * parts), kernel);
  if (parts > 1)
    Kokkos::parallel_for("miniclust::iterate::join_scales",
                         TaggedRange<typename Kernel::Join>(exec, 0, groups), kernel);
}

MINICLUST_INSTANTIATE(make_scales);
MINICLUST_INSTANTIATE(find_scales);

}  // namespace miniclust
