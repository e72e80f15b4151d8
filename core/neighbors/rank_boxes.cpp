#include "core/neighbors/rank_boxes.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/neighbors/search_tree.hpp"
#include "core/portable/select.hpp"

namespace miniclust {
namespace {

/// A node of the tree, over the ranks from `begin` up to `end`.
struct RankNode {
  int number;
  int begin;
  int end;

  [[nodiscard]] KOKKOS_FUNCTION RankNode lower() const { return {2 * number, begin, (begin + end) / 2}; }
  [[nodiscard]] KOKKOS_FUNCTION RankNode upper() const { return {2 * number + 1, (begin + end) / 2, end}; }
};

template <class Real>
void fit_rank_boxes(const RankNode& node, const std::vector<Real>& of_ranks, std::size_t length,
                    std::vector<Real>& boxes) {
  Real* box = &boxes[node.number * length];
  if (node.end - node.begin == 1) {
    std::copy_n(&of_ranks[node.begin * length], length, box);
    return;
  }
  fit_rank_boxes(node.lower(), of_ranks, length, boxes);
  fit_rank_boxes(node.upper(), of_ranks, length, boxes);
  const Real* lower = &boxes[node.lower().number * length];
  for (std::size_t j = 0; j < length; ++j)
    box[j] = 2 * j < length ? std::min(lower[j], lower[length + j]) : std::max(lower[j], lower[length + j]);
}

template <class Real, class Use>
KOKKOS_INLINE_FUNCTION void for_reached_ranks(const Matrix<const Real>& boxes, int ranks, int skipped,
                                              const Real* point, Real radius, const Use& use) {
  const int width = boxes.extent_int(1) / 2;
  RankNode waiting[32];
  waiting[0] = {1, 0, ranks};
  for (int count = 1; count > 0;) {
    const RankNode node = waiting[--count];
    const Real* box = &boxes(node.number, 0);
    if (box[0] > box[width] || box_distance(point, width, box, box + width, 1) > radius) continue;
    if (node.end - node.begin > 1) {
      waiting[count++] = node.upper();
      waiting[count++] = node.lower();
    } else if (node.begin != skipped) {
      use(node.begin);
    }
  }
}

}  // namespace

template <class Real>
RankBoxes<Real>::RankBoxes(const Context& context, std::vector<Real> box, bool empty)
    : ranks_(context.comm.size()) {
  const std::size_t length = box.size();
  for (std::size_t j = 0; j < length && empty; ++j)
    box[j] = (2 * j < length ? 1 : -1) * std::numeric_limits<Real>::infinity();
  std::vector<Real> boxes(2 * std::bit_ceil<std::size_t>(ranks_) * length);
  fit_rank_boxes({1, 0, ranks_}, context.comm.all_gather(box), length, boxes);
  boxes_ = to_device(context.exec, "miniclust::rank_boxes::boxes", boxes, length);
}

template <class Real>
Vector<GlobalId> RankBoxes<Real>::count(const ExecSpace& exec, const Matrix<const Real>& points,
                                        const Vector<const Real>& radii, int skipped) const {
  const auto boxes = boxes_;
  const int ranks = ranks_;
  return tabulate<GlobalId>(
      exec, "miniclust::rank_boxes::count", points.extent(0), KOKKOS_LAMBDA(std::int64_t i) {
        int reached = 0;
        for_reached_ranks(boxes, ranks, skipped, &points(i, 0), radii(radii.size() > 1 ? i : 0),
                          [&](int) { ++reached; });
        return reached;
      });
}

template <class Real>
Reaches RankBoxes<Real>::list(const ExecSpace& exec, const Matrix<const Real>& points,
                              const Vector<const Real>& radii, int skipped) const {
  const auto boxes = boxes_;
  const int ranks = ranks_;
  const auto starts = count(exec, points, radii, skipped);
  const GlobalId total = exclusive_sum(exec, starts);
  const Reaches reaches{make_vector<LocalId>(exec, "miniclust::rank_boxes::points", total),
                        make_vector<int>(exec, "miniclust::rank_boxes::ranks", total)};
  const std::int64_t last = starts.size() - 1;
  Kokkos::parallel_for(
      "miniclust::rank_boxes::list", range(exec, starts.size()), KOKKOS_LAMBDA(std::int64_t i) {
        GlobalId place = starts(i);
        if (place == (i == last ? total : starts(i + 1))) return;
        for_reached_ranks(boxes, ranks, skipped, &points(i, 0), radii(radii.size() > 1 ? i : 0),
                          [&](int rank) {
                            reaches.point(place) = static_cast<LocalId>(i);
                            reaches.rank(place++) = rank;
                          });
      });
  return reaches;
}

template class RankBoxes<float>;
template class RankBoxes<double>;

}  // namespace miniclust
