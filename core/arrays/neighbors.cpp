#include <algorithm>
#include <cmath>

#include "core/arrays/call.hpp"
#include "core/neighbors/neighbor_graph.hpp"
#include "core/numerics/scaling.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/parameter.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {
namespace arrays {
namespace {

/// A power of two that keeps squared distances far from overflow and underflow. It is 1 for ordinary data.
double safe_factor(const Bounds& bounds) {
  double widest = 0;
  for (std::size_t j = 0; j < bounds.low.size(); ++j)
    widest = std::max(widest, bounds.high[j] / 2 - bounds.low[j] / 2);
  const int exponent = widest > 0 ? std::ilogb(widest) : 0;
  return std::abs(exponent) <= 20 ? 1 : std::ldexp(1.0, std::min(-exponent, 1000));
}

/// The input rows of each vertex, rising: those of vertex v begin at `rows(starts(v))`.
struct Copies {
  Vector<GlobalId> starts;
  Vector<LocalId> rows;
};

template <class Real>
Copies list_copies(const ExecSpace& exec, const PointSet<Real>& set) {
  const auto vertex = set.arrived_vertex;
  if (set.total_vertices == set.total_rows)
    return {make_sequence<GlobalId>(exec, "miniclust::arrays::starts", vertex.size()),
            convert<LocalId>(exec, set.rows)};
  const Copies copies{convert<GlobalId>(exec, set.multiplicity),
                      make_sequence<LocalId>(exec, "miniclust::arrays::copies", vertex.size())};
  exclusive_sum(exec, copies.starts);
  const auto keys = tabulate<std::uint64_t>(
      exec, "miniclust::arrays::keys", vertex.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return (std::int64_t{vertex(i)} << 32) + i; });
  sort_by_key(exec, keys, copies.rows);
  return copies;
}

/// The graph joins distinct points. A row's neighbours are its own copies, and then those of its vertex's
/// neighbours.
template <class Real>
Neighbors<Real> expand_to_rows(const ExecSpace& exec, const PointSet<Real>& set,
                               const NeighborGraph<Real>& graph, int k, double factor) {
  const Copies copies = list_copies(exec, set);
  const auto vertex = set.arrived_vertex;
  const auto multiplicity = set.multiplicity;
  const auto slots = graph.neighbors;
  const auto squares = graph.distances;
  const auto rows = make_matrix<GlobalId>(exec, "miniclust::arrays::neighbors", vertex.size(), k);
  const auto distances = make_matrix<Real>(exec, "miniclust::arrays::distances", vertex.size(), k);
  Kokkos::parallel_for(
      "miniclust::arrays::expand", range(exec, vertex.size()), KOKKOS_LAMBDA(std::int64_t place) {
        const LocalId i = copies.rows(place);
        const LocalId own = vertex(i);
        for (int slot = -1, found = 0; found < k; ++slot) {
          const LocalId v = slot < 0 ? own : slots(own, slot);
          const auto distance = static_cast<Real>(slot < 0 ? 0 : Kokkos::sqrt(squares(own, slot)) / factor);
          for (GlobalId copy = 0; copy < multiplicity(v) && found < k; ++copy) {
            const LocalId other = copies.rows(copies.starts(v) + copy);
            if (other == i) continue;
            rows(i, found) = other;
            distances(i, found++) = distance;
          }
        }
      });
  return {to_host(exec, rows), to_host(exec, distances)};
}

}  // namespace
}  // namespace arrays

template <class Real>
Neighbors<Real> nearest_neighbors(const AnyArray& points, int k, const std::vector<double>& periodic,
                                  const CallOptions& options) {
  check_neighbors(k);
  std::vector<double> box = periodic;
  if (const auto wrong = periodic_parameter(box).complaint({box.begin(), box.end()}))
    throw InputError("periodic " + *wrong);
  const arrays::Call call(options);
  const Context& context = call.context;
  if (context.comm.size() > 1) throw InputError("nearest_neighbors runs on one rank");
  Matrix<const Real> rows = arrays::load_rows<Real>(context, points);
  if (k >= rows.extent_int(0))
    throw InputError(concat("neighbors is ", k, ", but there are only ", rows.extent(0), " points"));
  const double factor = arrays::safe_factor(find_bounds(context, rows));
  box = periods_of(periodic, rows.extent_int(1));
  rows = wrap_points(context.exec, rows, box);
  if (factor != 1)
    rows = apply_scaling(context.exec, rows,
                         {std::vector(rows.extent(1), 0.0), std::vector(rows.extent(1), factor)});
  for (double& period : box) period *= factor;

  Stage stage(context, "neighbors");
  const PointSet<Real> set = make_point_set(context, rows, box);
  return arrays::expand_to_rows(context.exec, set, find_neighbors(context, set, k, stage.record), k, factor);
}

MINICLUST_INSTANTIATE(nearest_neighbors);

}  // namespace miniclust
