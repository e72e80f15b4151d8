#include "core/numerics/weights.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "core/parallel/router.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

/// Greater whole numbers are masses, of which every large float is one.
constexpr double largest_count = 0x1p23;

/// `rows` with so many `copies` of each point.
template <class Real>
WeightedRows<Real> repeat_points(const Context& context, const WeightedRows<Real>& rows,
                                 const Vector<const GlobalId>& copies) {
  const ExecSpace& exec = context.exec;
  const auto starts = convert<GlobalId>(exec, copies);
  const GlobalId count = exclusive_sum(exec, starts);
  check_local_count(context.comm, count);
  const auto source = tabulate<LocalId>(
      exec, "miniclust::weights::sources", count, KOKKOS_LAMBDA(std::int64_t i) {
        return find_interval(starts.data(), starts.extent_int(0), GlobalId{i});
      });
  const auto units = rows.units;
  WeightedRows<Real> result = rows;
  result.has_other_rows = true;
  result.points = gather(exec, "miniclust::weights::points", rows.points, source);
  result.units = tabulate<GlobalId>(
      exec, "miniclust::weights::units", count, KOKKOS_LAMBDA(std::int64_t i) {
        return (units(source(i)) + i - starts(source(i))) / copies(source(i));
      });
  result.point_of_row =
      rows.to_rows(exec,
                   tabulate<LocalId>(
                       exec, "miniclust::weights::first_copies", copies.size(),
                       KOKKOS_LAMBDA(std::int64_t i) { return copies(i) > 0 ? starts(i) : -1; }),
                   LocalId{-1});
  return result;
}

}  // namespace

GlobalId sum_units(const Context& context, const Vector<const GlobalId>& units) {
  GlobalId total = 0;
  Kokkos::parallel_reduce(
      "miniclust::weights::sum", range(context.exec, units.size()),
      KOKKOS_LAMBDA(std::int64_t i, GlobalId& sum) { sum += units(i); }, total);
  return context.comm.sum(total);
}

template <class Real>
double check_weights(const Context& context, const Vector<const Real>& weights, std::size_t rows) {
  const Communicator& comm = context.comm;
  if (!comm.any(weights.size() > 0)) return 0;
  if (comm.any(weights.size() != rows)) throw InputError("there must be one weight for each point");
  constexpr GlobalId none = std::numeric_limits<GlobalId>::max();
  const GlobalId first_row = comm.offsets(static_cast<GlobalId>(rows))[comm.rank()];
  GlobalId bad_row = none;
  double largest = 0;
  Kokkos::parallel_reduce(
      "miniclust::weights::check", range(context.exec, rows),
      KOKKOS_LAMBDA(std::int64_t i, GlobalId& bad, double& most) {
        if (weights(i) >= 0 && Kokkos::isfinite(weights(i)))
          most = Kokkos::max(most, double{weights(i)});
        else
          bad = Kokkos::min(bad, first_row + i);
      },
      Kokkos::Min<GlobalId>(bad_row), Kokkos::Max<double>(largest));
  bad_row = comm.min(bad_row);
  if (bad_row != none)
    throw InputError(concat("the weight of row ", bad_row, " is negative or not finite; use 0 or more"));
  largest = comm.max(largest);
  if (largest <= 0) throw InputError("every weight is 0; one must be above zero");
  return largest;
}

template <class Real>
WeightedRows<Real> weigh_rows(const Context& context, const Matrix<const Real>& points,
                              const Vector<const double>& weights) {
  const ExecSpace& exec = context.exec;
  const Communicator& comm = context.comm;
  const double largest = check_weights(context, weights, points.extent(0));
  if (largest == 0) return {points};
  const bool counts =
      largest <= largest_count &&
      !comm.any(count_where(
                    exec, "miniclust::weights::fractions", weights.size(),
                    KOKKOS_LAMBDA(std::int64_t i) { return weights(i) != Kokkos::floor(weights(i)); }) > 0);
  const GlobalId all = comm.sum<GlobalId>(weights.size());
  const int bits = std::min(30, 60 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(all))));
  const double unit = counts ? 1 : std::ldexp(1.0, std::max(std::ilogb(largest) - bits, -1000));
  const auto units = tabulate<GlobalId>(
      exec, "miniclust::weights::units", weights.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return Kokkos::ceil(weights(i) / unit); });
  const auto present = tabulate<GlobalId>(
      exec, "miniclust::weights::present", units.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return units(i) > 0; });
  const GlobalId kept = sum_units(context, present);
  const WeightedRows<Real> rows{points, true, units, unit, counts ? 1 : sum_units(context, units) / kept};
  return kept == all ? rows : repeat_points(context, rows, present);
}

template <class Real>
WeightedRows<Real> repeat_by_weight(const Context& context, const WeightedRows<Real>& rows) {
  const auto units = rows.units;
  const auto points = static_cast<double>(context.comm.sum<GlobalId>(units.size()));
  const double room = std::max(2 * points, rows.per_row == 1 ? 0x1p24 : std::min(0x1p24, 32 * points));
  const double share = std::min(1.0, room / static_cast<double>(sum_units(context, units)));
  return repeat_points(
      context, rows,
      tabulate<GlobalId>(
          context.exec, "miniclust::weights::copies", units.size(),
          KOKKOS_LAMBDA(std::int64_t i) { return Kokkos::ceil(share * static_cast<double>(units(i))); }));
}

MINICLUST_INSTANTIATE(check_weights);
MINICLUST_INSTANTIATE(weigh_rows);
MINICLUST_INSTANTIATE(repeat_by_weight);

}  // namespace miniclust
