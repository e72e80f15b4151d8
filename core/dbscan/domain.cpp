#include "core/dbscan/domain.hpp"

#include <cmath>
#include <limits>

#include "core/neighbors/images.hpp"
#include "core/neighbors/lane_walk.hpp"
#include "core/neighbors/rank_boxes.hpp"
#include "core/numerics/scaling.hpp"

namespace miniclust {
namespace {

template <class Real>
Ball<Real> make_ball(const ExecSpace& exec, double radius, const std::vector<double>& periods, int width) {
  constexpr double epsilon = std::numeric_limits<Real>::epsilon();
  double doubt = (width + 4) * epsilon * radius;
  for (const double period : periods) doubt += 4 * epsilon * period;
  Ball<Real> ball;
  ball.inner = radius > doubt ? static_cast<Real>(std::pow(radius - doubt, 2)) : -1;
  ball.outer = static_cast<Real>(std::pow(radius + doubt, 2));
  ball.squared_radius = radius * radius;
  if (!periods.empty()) ball.periods = to_device(exec, "miniclust::dbscan::periods", periods);
  return ball;
}

/// Points that stand for others in a rank's tree.
template <class Real>
struct Copies {
  Matrix<const Real> placed{};    ///< Where they stand.
  Matrix<const Real> original{};  ///< The input's coordinates.
  Vector<const GlobalId> rows{};
  Vector<const GlobalId> numbers{};  ///< Among the own points of all ranks.
};

/// The copies that this rank needs. `placed` are its own points within the box, with the given input `rows`.
template <class Real>
Copies<Real> gather_copies(const Context& context, const Ball<Real>& ball, const Matrix<const Real>& placed,
                           const Vector<const GlobalId>& rows, const std::vector<double>& periods) {
  const ExecSpace& exec = context.exec;
  const Communicator& comm = context.comm;
  const std::string label = "miniclust::dbscan::copies";
  Images<Real> images{{}, make_like(exec, label, placed, 0)};
  const auto radius = make_filled(exec, label, 1, ball.outer);
  if (!periods.empty()) images = find_images<Real>(context, placed, radius, periods);
  if (comm.size() == 1) {
    const auto numbers = convert<GlobalId>(exec, images.source);
    return {images.points, gather(exec, label, ball.own, images.source), numbers, numbers};
  }
  const Bounds bounds = find_local_bounds(exec, placed);
  std::vector<Real> corners(bounds.low.begin(), bounds.low.end());
  corners.insert(corners.end(), bounds.high.begin(), bounds.high.end());
  const RankBoxes<Real> boxes(context, corners, placed.extent(0) == 0);
  const Reaches direct = boxes.list(exec, placed, radius, comm.rank());
  const Reaches wrapped = boxes.list(exec, images.points, radius, -1);

  const Router router(context, concatenate(exec, direct.rank, wrapped.rank));
  const auto source = concatenate(exec, direct.point, gather(exec, label, images.source, wrapped.point));
  const GlobalId first = comm.offsets(static_cast<GlobalId>(rows.size()))[comm.rank()];
  return {router.forward(context, concatenate(exec, gather(exec, label, placed, direct.point),
                                              gather(exec, label, images.points, wrapped.point))),
          router.forward(context, gather(exec, label, ball.own, source)),
          router.forward(context, gather(exec, label, rows, source)),
          router.forward(context, tabulate<GlobalId>(
                                      exec, label, source.size(),
                                      KOKKOS_LAMBDA(std::int64_t i) { return first + source(i); }))};
}

/// Finds the item that each copy stands for.
template <class Real>
void link_copies(const Context& context, const Vector<const GlobalId>& numbers, Domain<Real>& domain) {
  const ExecSpace& exec = context.exec;
  const GlobalId first = context.comm.offsets(domain.tree.size)[context.comm.rank()];
  const auto items = fetch_rows(context, domain.own_items, numbers);
  const auto owners = to_device(exec, "miniclust::dbscan::offsets",
                                context.comm.offsets(static_cast<GlobalId>(domain.own_items.size())));
  const auto firsts =
      to_device(exec, "miniclust::dbscan::offsets", context.comm.all_gather(std::vector{first}));
  const auto slots = make_vector<LocalId>(exec, "miniclust::dbscan::originals", numbers.size());
  domain.halo =
      Halo(context, domain.tree.size,
           tabulate<GlobalId>(
               exec, "miniclust::dbscan::originals", numbers.size(),
               KOKKOS_LAMBDA(std::int64_t i) {
                 return firsts(find_interval(owners.data(), firsts.extent_int(0), numbers(i))) + items(i);
               }),
           slots);
  domain.originals = slots;
}

}  // namespace

template <class Real>
Domain<Real> make_domain(const Context& context, const Matrix<const Real>& points, double radius,
                         const std::vector<double>& periods) {
  const ExecSpace& exec = context.exec;
  const Communicator& comm = context.comm;
  Domain<Real> domain;
  Ball<Real>& ball = domain.ball = make_ball<Real>(exec, radius, periods, points.extent_int(1));
  ball.own = points;
  Vector<const GlobalId> rows;
  if (comm.size() > 1) {
    const GlobalId first = comm.offsets(static_cast<GlobalId>(points.extent(0)))[comm.rank()];
    domain.router = Router(context, partition_points(context, wrap_points(exec, points, periods)));
    ball.own = domain.router.forward(context, points);
    rows = domain.router.forward(context,
                                 make_sequence(exec, "miniclust::dbscan::rows", points.extent(0), first));
  }
  const std::size_t own = ball.own.extent(0);
  Matrix<const Real> placed = wrap_points(exec, ball.own, periods);
  Copies<Real> copies;
  const bool has_copies = comm.size() > 1 || !periods.empty();
  if (has_copies) {
    copies = gather_copies(context, ball, placed, rows, periods);
    check_local_count(comm, static_cast<GlobalId>(own + copies.rows.size()));
    placed = concatenate(exec, placed, copies.placed);
    ball.copies = copies.original;
  }

  const auto order = make_sequence<LocalId>(exec, "miniclust::dbscan::order", placed.extent(0));
  sort_into_tree_order(exec, placed, order);
  ball.order = order;
  placed = gather(exec, "miniclust::dbscan::points", placed, order);
  domain.tree = build_search_tree<Real>(exec, std::exchange(placed, {}), {});
  domain.parts = fit_part_boxes(exec, domain.tree);
  const auto copied_rows = copies.rows;
  domain.tree.rows = tabulate<GlobalId>(
      exec, "miniclust::dbscan::rows", order.size(), KOKKOS_LAMBDA(std::int64_t item)->GlobalId {
        const std::size_t i = order(item);
        return i >= own ? copied_rows(i - own) : rows.size() > 0 ? rows(i) : static_cast<GlobalId>(i);
      });
  const Vector<const LocalId> items = inverse_permutation(exec, order);
  domain.own_items = head(items, own);
  domain.copy_items = Kokkos::subview(items, Kokkos::pair(own, items.size()));
  if (has_copies) link_copies(context, copies.numbers, domain);
  return domain;
}

MINICLUST_INSTANTIATE(make_domain);

}  // namespace miniclust
