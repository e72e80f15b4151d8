#include <algorithm>
#include <cmath>

#include "core/numerics/conditioning.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

/// A row is far if it lies so many spreads from a column's median, which a Gaussian's 33 deviations are.
constexpr double far_spreads = 10;
/// Far rows are compared pair by pair. While there are more, they must lie farther.
constexpr GlobalId most_far_rows = 1024;
/// A far row is no stray if so many others lie within a tenth of its distance from the middle.
constexpr int least_companions = 4;

/// Of row-major `rows`, in spreads from the middle, those without companions.
std::vector<std::uint8_t> mark_lonely(const std::vector<double>& rows, std::size_t width, RowRange mine) {
  std::vector<std::uint8_t> lonely;
  for (GlobalId i = mine.first; i < mine.first + mine.count; ++i) {
    const double* row = &rows[i * width];
    double reach = 0;
    for (std::size_t j = 0; j < width; ++j) reach = std::max(reach, std::abs(row[j]) / 10);
    int near = 0;
    for (std::size_t other = 0; other < rows.size(); other += width)
      near += std::equal(row, row + width, &rows[other],
                         [&](double a, double b) { return std::abs(a - b) <= reach; });
    lonely.push_back(near <= least_companions ? 1 : 0);
  }
  return lonely;
}

}  // namespace

template <class Real>
Vector<Real> weigh_out_strays(const Context& context, const Matrix<const Real>& points,
                              const Conditioning& conditioning) {
  const ExecSpace& exec = context.exec;
  const Communicator& comm = context.comm;
  if (conditioning.farthest <= far_spreads) return {};
  const int width = points.extent_int(1);
  const auto medians = to_device(exec, "miniclust::strays::medians", conditioning.medians);
  const double per_spread = 1 / conditioning.widest;
  const auto offset = KOKKOS_LAMBDA(std::int64_t i, int j) {
    return (points(i, j) - medians(j)) * per_spread;
  };
  const auto distances = tabulate<double>(
      exec, "miniclust::strays::distances", points.extent(0), KOKKOS_LAMBDA(std::int64_t i) {
        double distance = 0;
        for (int j = 0; j < width; ++j) distance = Kokkos::max(distance, Kokkos::abs(offset(i, j)));
        return distance;
      });
  Vector<LocalId> far;
  double least = far_spreads / 3;
  do {
    least *= 3;
    far = select_indices(
        exec, "miniclust::strays::far", distances.size(),
        KOKKOS_LAMBDA(std::int64_t i) { return distances(i) > least; });
  } while (comm.sum<GlobalId>(far.size()) > most_far_rows);

  const auto rows = tabulate<double>(
      exec, "miniclust::strays::rows", far.size() * width,
      KOKKOS_LAMBDA(std::int64_t i) { return offset(far(i / width), static_cast<int>(i % width)); });
  const auto count = static_cast<GlobalId>(far.size());
  const std::vector<std::uint8_t> lonely =
      mark_lonely(comm.all_gather(to_host(exec, rows)), width, {comm.offsets(count)[comm.rank()], count});
  const GlobalId strays = comm.sum<GlobalId>(std::ranges::count(lonely, 1));
  if (strays == 0) return {};
  context.observer->note(
      concat(strays, strays == 1 ? " row lies" : " rows lie",
             " alone and far from all others, and cannot move a centre; input.scaling=none counts all"));
  const auto weights = make_filled<Real>(exec, "miniclust::strays::weights", points.extent(0), 1);
  const auto is_stray = to_device(exec, "miniclust::strays::marks", lonely);
  Kokkos::parallel_for(
      "miniclust::strays::weights", range(exec, count),
      KOKKOS_LAMBDA(std::int64_t i) { weights(far(i)) = 1 - is_stray(i); });
  return weights;
}

MINICLUST_INSTANTIATE(weigh_out_strays);

}  // namespace miniclust
