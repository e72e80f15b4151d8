#include "core/metrics/catalogue.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/parallel/halo.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/atomics.hpp"
#include "core/portable/periodic.hpp"

namespace miniclust {
namespace {

/// The rows of one rank, with what the passes over them have found so far.
template <class Real>
struct Members {
  Matrix<const Real> points;
  Vector<const LocalId> slot;  ///< Of each row's cluster, or negative.
  Vector<const double> weights;
  Vector<const double> density;
  Vector<const double> periods;
  Matrix<const double>
      anchors{};  ///< (slots, d) In a periodic box, the place that is taken as each one's middle.
  /// (slots, 2 d + 2) The least coordinates, and the negated greatest coordinates, weight and density.
  Matrix<const double> extremes{};

  [[nodiscard]] KOKKOS_FUNCTION int width() const { return points.extent_int(1); }
  [[nodiscard]] KOKKOS_FUNCTION double weight(std::int64_t i) const {
    return weights.size() > 0 ? weights(i) : 1;
  }
  /// Of the row's image that is nearest to its cluster's anchor.
  [[nodiscard]] KOKKOS_FUNCTION double coordinate(std::int64_t i, int j) const {
    if (anchors.size() == 0 || periods(j) == 0) return points(i, j);
    return anchors(slot(i), j) + wrap_offset(points(i, j) - anchors(slot(i), j), periods(j));
  }
};

/// Sums count in fixed point, so that their order does not show. This is a cluster's scale for that.
struct Extent {
  const double* extremes;
  int width;

  [[nodiscard]] KOKKOS_FUNCTION double middle(int j) const {
    return extremes[j] / 2 - extremes[width + j] / 2;
  }
  [[nodiscard]] KOKKOS_FUNCTION double half(int j) const {
    return -extremes[width + j] / 2 - extremes[j] / 2;
  }
  /// A power of two, so that whole weights add up exactly.
  [[nodiscard]] KOKKOS_FUNCTION double weight_unit() const {
    constexpr std::uint64_t exponent = 0x7ffULL << 52U;
    return Kokkos::bit_cast<double>(Kokkos::bit_cast<std::uint64_t>(extremes[2 * std::int64_t{width}]) &
                                    exponent);
  }
  [[nodiscard]] KOKKOS_FUNCTION double widest_half() const {
    double widest = 0;
    for (int j = 0; j < width; ++j) widest = Kokkos::max(widest, half(j));
    return widest;
  }
};

constexpr double full_turn = 6.283185307179586;

/// The cosine and sine of a row's angle around each periodic column.
template <class Real>
struct AddAngles {
  Members<Real> members;

  template <class Add>
  KOKKOS_FUNCTION void operator()(std::int64_t i, const Add& add) const {
    for (int j = 0; j < members.width(); ++j) {
      if (members.periods(j) == 0) continue;
      const auto angle = static_cast<float>(
          full_turn * wrap_position<double>(members.points(i, j), members.periods(j)) / members.periods(j));
      add(2 * j, Kokkos::cos(angle));
      add(2 * j + 1, Kokkos::sin(angle));
    }
  }
};

/// 1, the row's weight, and that times its mean squared offset from the box's middle and times each offset.
template <class Real>
struct AddMoments {
  Members<Real> members;

  template <class Add>
  KOKKOS_FUNCTION void operator()(std::int64_t i, const Add& add) const {
    const Extent extent{&members.extremes(members.slot(i), 0), members.width()};
    const double weight = members.weight(i) > 0 ? members.weight(i) / extent.weight_unit() : 0;
    const double widest = extent.widest_half();
    double squares = 0;
    for (int j = 0; j < extent.width; ++j) {
      if (extent.half(j) == 0) continue;
      const double offset = members.coordinate(i, j) - extent.middle(j);
      squares += (offset / widest) * (offset / widest) / extent.width;
      add(3 + j, weight * offset / extent.half(j));
    }
    add(0, 1);
    add(1, weight);
    add(2, weight * squares);
  }
};

/// (slots, terms) The sums over all ranks of what `terms_of(row, add)` passes to `add(term, value)`, in
/// multiples of 1 / `unit`. Few clusters get several copies of their sums, so that threads do not queue for
/// one.
template <class Terms>
Matrix<std::int64_t> sum_members(const Context& context, const Halo& halo, const Vector<const LocalId>& slot,
                                 int terms, double unit, const Terms& terms_of) {
  const ExecSpace& exec = context.exec;
  const std::int64_t rows = slot.size();
  const std::int64_t size = std::int64_t{halo.slots()} * terms;
  const std::int64_t stride = size + 16;  // Copies share no cache line.
  const std::int64_t copies =
      std::clamp<std::int64_t>(rows / 16 / stride, 1, on_gpu ? 1024 : exec.concurrency());
  const auto parts = make_filled<std::int64_t>(exec, "miniclust::catalogue::parts", copies * stride, 0);
  Kokkos::parallel_for(
      "miniclust::catalogue::sums", range(exec, rows), KOKKOS_LAMBDA(std::int64_t i) {
        if (slot(i) < 0) return;
        std::int64_t* sums =
            &parts((on_gpu ? i % copies : i * copies / rows) * stride + std::int64_t{slot(i)} * terms);
        terms_of(i, [&](int term, double value) {
          Kokkos::atomic_add(sums + term, static_cast<std::int64_t>(value * unit));
        });
      });
  const auto sums = make_matrix<std::int64_t>(exec, "miniclust::catalogue::sums", halo.slots(), terms);
  Kokkos::parallel_for(
      "miniclust::catalogue::join_copies", range(exec, size), KOKKOS_LAMBDA(std::int64_t i) {
        sums.data()[i] = 0;
        for (std::int64_t copy = 0; copy < copies; ++copy) sums.data()[i] += parts(copy * stride + i);
      });
  halo.combine(context, sums, Combine::sum);
  return sums;
}

/// Each cluster's circular mean along the periodic columns.
template <class Real>
Matrix<double> find_anchors(const Context& context, const Halo& halo, const Members<Real>& members,
                            double unit) {
  const int width = members.width();
  const auto sums = sum_members(context, halo, members.slot, 2 * width, unit, AddAngles<Real>{members});
  const auto anchors =
      make_matrix<double>(context.exec, "miniclust::catalogue::anchors", halo.slots(), width);
  Kokkos::parallel_for(
      "miniclust::catalogue::anchors", range(context.exec, anchors.size()), KOKKOS_LAMBDA(std::int64_t i) {
        const double angle = Kokkos::atan2(static_cast<double>(sums.data()[2 * i + 1]),
                                           static_cast<double>(sums.data()[2 * i]));
        anchors.data()[i] =
            (angle < 0 ? 1 + angle / full_turn : angle / full_turn) * members.periods(i % width);
      });
  return anchors;
}

template <class Real>
Matrix<double> find_extremes(const Context& context, const Halo& halo, const Members<Real>& members) {
  const int width = members.width();
  const auto least =
      make_matrix<double>(context.exec, "miniclust::catalogue::extremes", halo.slots(), 2 * width + 2);
  fill(context.exec, least, INFINITY);
  Kokkos::parallel_for(
      "miniclust::catalogue::extremes", range(context.exec, members.slot.size()),
      KOKKOS_LAMBDA(std::int64_t i) {
        const LocalId c = members.slot(i);
        if (c < 0) return;
        for (int j = 0; j < width; ++j) {
          const double x = members.coordinate(i, j);
          lower_atomically(least(c, j), x);
          lower_atomically(least(c, width + j), -x);
        }
        lower_atomically(least(c, 2 * width), -members.weight(i));
        if (members.density.size() > 0) lower_atomically(least(c, 2 * width + 1), -members.density(i));
      });
  halo.combine(context, least, Combine::min);
  return least;
}

/// (owned clusters, d) The first row at each one's greatest density.
template <class Real>
Matrix<Real> find_peaks(const Context& context, const Halo& halo, const Members<Real>& members) {
  const std::vector<GlobalId> offsets = context.comm.offsets(static_cast<GlobalId>(members.slot.size()));
  const GlobalId first = offsets[context.comm.rank()];
  const auto rows =
      make_filled(context.exec, "miniclust::catalogue::peaks", halo.slots(), offsets.back() - 1);
  Kokkos::parallel_for(
      "miniclust::catalogue::peaks", range(context.exec, members.slot.size()), KOKKOS_LAMBDA(std::int64_t i) {
        const LocalId c = members.slot(i);
        if (c >= 0 && -members.density(i) == members.extremes(c, 2 * members.width() + 1))
          lower_atomically(rows(c), first + i);
      });
  halo.push(context, rows, Combine::min);
  return fetch_rows(context, members.points, head(rows, halo.owned()));
}

/// Appends one cluster, from its extremes and the sums of AddMoments.
void describe(const Extent& extent, const std::int64_t* sums, double unit, const std::vector<double>& periods,
              Catalogue& catalogue) {
  const auto mean = [&](int term) { return static_cast<double>(sums[term]) / static_cast<double>(sums[1]); };
  const bool empty = sums[0] == 0;
  catalogue.size.push_back(sums[0] / static_cast<std::int64_t>(unit));
  catalogue.weight.push_back(empty ? 0 : static_cast<double>(sums[1]) / unit * extent.weight_unit());
  const double widest = extent.widest_half();
  double variance = mean(2) * extent.width;
  for (int j = 0; j < extent.width; ++j) {
    const double offset = mean(3 + j) * extent.half(j);
    if (widest > 0) variance -= (offset / widest) * (offset / widest);
    const double center = extent.middle(j) + offset;
    const double shift = std::isnan(center) ? 0 : wrap_position(center, periods[j]) - center;
    catalogue.center.push_back(center + shift);
    catalogue.low.push_back(empty ? NAN : extent.extremes[j] + shift);
    catalogue.high.push_back(empty ? NAN : -extent.extremes[extent.width + j] + shift);
  }
  catalogue.radius.push_back(widest * std::sqrt(std::max(variance, 0.0)));
}

}  // namespace

template <class Real>
Catalogue make_catalogue(const Context& context, const Matrix<const Real>& points,
                         const Vector<const Label>& labels, Label clusters, const CatalogueOptions& options) {
  const ExecSpace& exec = context.exec;
  const Stage stage(context, "catalogue");
  const int width = points.extent_int(1);
  Catalogue catalogue{};
  catalogue.labels = even_share(clusters, context.comm.rank(), context.comm.size());
  std::vector<double> periods = options.periodic;
  periods.resize(width);
  Members<Real> members{points, labels, options.weights, options.density,
                        to_device(exec, "miniclust::catalogue::periods", periods)};
  // On one rank the labels are the slots.
  const std::size_t mapped = context.comm.size() > 1 ? labels.size() : 0;
  const auto slots = make_vector<LocalId>(exec, "miniclust::catalogue::slots", mapped);
  const Halo halo(context, catalogue.labels.count, convert<GlobalId>(exec, head(labels, mapped)), slots);
  if (mapped > 0) members.slot = slots;

  const auto rows = static_cast<std::uint64_t>(context.comm.sum<GlobalId>(labels.size()));
  const double unit = std::ldexp(1.0, 61 - static_cast<int>(std::bit_width(rows)));
  if (std::ranges::any_of(periods, [](double period) { return period > 0; }))
    members.anchors = find_anchors(context, halo, members, unit);
  members.extremes = find_extremes(context, halo, members);
  const auto sums =
      to_host(exec, head(sum_members(context, halo, members.slot, width + 3, unit, AddMoments<Real>{members}),
                         halo.owned()));
  const auto extremes = to_host(exec, head(members.extremes, halo.owned()));
  const bool has_peaks = context.comm.any(options.density.size() > 0);
  const auto peaks = has_peaks ? to_host(exec, find_peaks(context, halo, members)) : std::vector<Real>();
  for (std::int64_t c = 0; c < halo.owned(); ++c) {
    const Extent extent{&extremes[c * (2 * width + 2)], width};
    describe(extent, &sums[c * (width + 3)], unit, periods, catalogue);
    if (!has_peaks) continue;
    const bool empty = catalogue.size.back() == 0;
    catalogue.peak_density.push_back(empty ? NAN : -extent.extremes[2 * width + 1]);
    for (int j = 0; j < width; ++j)
      catalogue.peak_position.push_back(empty ? NAN
                                              : wrap_position<double>(peaks[c * width + j], periods[j]));
  }
  return catalogue;
}

MINICLUST_INSTANTIATE(make_catalogue);

}  // namespace miniclust
