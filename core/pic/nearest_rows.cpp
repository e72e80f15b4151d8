#include "core/pic/nearest_rows.hpp"

#include <limits>

#include "core/neighbors/neighbor_graph.hpp"
#include "core/portable/random.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {

template <class Real>
NearestRows<Real> find_nearest_rows(const Context& context, const Matrix<const Real>& known,
                                    const Matrix<const Real>& queries, const std::vector<double>& periods,
                                    StageRecord& work) {
  const PointSet<Real> set = make_point_set(context, known, periods);
  const NeighborGraph<Real> nearest = find_nearest(context, set, queries, 1, work);
  return {neighbor_rows(context, set, nearest), nearest.distances};
}

template <class Real>
void copy_nearest_labels(const Context& context, const Matrix<const Real>& points,
                         const Vector<const GlobalId>& group, const Vector<Label>& labels,
                         const std::vector<double>& periods, StageRecord& work) {
  const ExecSpace& exec = context.exec;
  const auto lacking = select_indices(
      exec, "miniclust::nearest_rows::lacking", labels.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return labels(i) == noise_label; });
  const auto known = select_indices(
      exec, "miniclust::nearest_rows::known", labels.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return labels(i) != noise_label; });
  const auto nearest = find_nearest_rows<Real>(
      context, gather(exec, "miniclust::nearest_rows::known", points, known),
      gather(exec, "miniclust::nearest_rows::lacking", points, lacking), periods, work);
  const auto offered =
      fetch_rows(context, gather(exec, "miniclust::nearest_rows::labels", labels, known), flat(nearest.rows));

  // The least of a group's offers, each a distance above a label.
  const auto slots = make_vector<LocalId>(exec, "miniclust::nearest_rows::slots", lacking.size());
  const Halo halo(context, labels.size(), gather(exec, "miniclust::nearest_rows::groups", group, lacking),
                  slots);
  const auto best =
      make_filled(exec, "miniclust::nearest_rows::best", halo.slots(), std::numeric_limits<GlobalId>::max());
  constexpr GlobalId label_values = GlobalId{1} << 31U;
  Kokkos::parallel_for(
      "miniclust::nearest_rows::offer", range(exec, lacking.size()), KOKKOS_LAMBDA(std::int64_t i) {
        const GlobalId distance = ordered_bits(static_cast<float>(nearest.distances(i, 0)));
        Kokkos::atomic_min(&best(slots(i)), distance * label_values + offered(i));
      });
  halo.combine(context, best, Combine::min);
  Kokkos::parallel_for(
      "miniclust::nearest_rows::adopt", range(exec, lacking.size()), KOKKOS_LAMBDA(std::int64_t i) {
        labels(lacking(i)) = static_cast<Label>(best(slots(i)) % label_values);
      });
}

Vector<LocalId> sample_rows(const Context& context, std::size_t rows, GlobalId wanted, std::uint64_t seed) {
  constexpr std::uint64_t sample_draws = 0x91c0;
  const std::vector<GlobalId> starts = context.comm.offsets(static_cast<GlobalId>(rows));
  const GlobalId first = starts[context.comm.rank()];
  const GlobalId total = starts.back();
  const double length = static_cast<double>(total) / static_cast<double>(wanted);
  return select_indices(
      context.exec, "miniclust::nearest_rows::sample", rows, KOKKOS_LAMBDA(std::int64_t i) {
        const auto begin_of = [&](GlobalId stretch) {
          return stretch >= wanted ? total : static_cast<GlobalId>(static_cast<double>(stretch) * length);
        };
        auto stretch = static_cast<GlobalId>(static_cast<double>(first + i) / length) + 2;
        while (begin_of(stretch) > first + i) --stretch;
        const std::uint64_t size = begin_of(stretch + 1) - begin_of(stretch);
        return RandomStream(seed, stretch, sample_draws).bits() % size ==
               static_cast<std::uint64_t>(first + i - begin_of(stretch));
      });
}

MINICLUST_INSTANTIATE(find_nearest_rows);
MINICLUST_INSTANTIATE(copy_nearest_labels);

}  // namespace miniclust
