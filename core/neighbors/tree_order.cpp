#include "core/neighbors/tree_order.hpp"

#include <bit>

#include "core/portable/sort.hpp"

namespace miniclust {
namespace {

/// A node's split axis, and the map from that coordinate to [0, 1] over a sample of its points.
template <class Real>
struct Split {
  Real low;
  Real scale;
  int axis;
};

template <class Real>
void choose_splits(const ExecSpace& exec, const Matrix<const Real>& points,
                   const Vector<const LocalId>& order, std::int64_t block,
                   const Vector<Split<Real>>& splits) {
  const std::int64_t count = order.size();
  Kokkos::parallel_for(
      "miniclust::tree::choose_splits", range(exec, ceil_div(count, block)),
      KOKKOS_LAMBDA(std::int64_t node) {
        constexpr int samples = 32;
        const std::int64_t size = Kokkos::min(block, count - node * block);
        const Real* sample[samples];
        for (int s = 0; s < samples; ++s)
          sample[s] = &points(order(node * block + (2 * s + 1) * size / (2 * samples)), 0);
        Real widest = -1;
        Split<Real> split{0, 0, 0};
        for (int axis = 0; axis < points.extent_int(1); ++axis) {
          Real low = sample[0][axis];
          Real high = low;
          Real sum = 0;
          Real squares = 0;
          for (const Real* point : sample) {
            const Real offset = point[axis] - sample[0][axis];
            low = Kokkos::min(low, point[axis]);
            high = Kokkos::max(high, point[axis]);
            sum += offset;
            squares += offset * offset;
          }
          const Real spread = samples * squares - sum * sum;
          if (!(spread > widest)) continue;
          widest = spread;
          split = {low, high > low ? 1 / (high - low) : 0, axis};
        }
        splits(node) = split;
      });
}

/// A key is the node above the rounded coordinate. Rounding only lets boxes overlap by a hair.
template <class Real>
void make_keys(const ExecSpace& exec, const Matrix<const Real>& points, const Vector<const LocalId>& order,
               std::size_t block, const Vector<const Split<Real>>& splits,
               const Vector<std::uint32_t>& keys) {
  const std::int64_t count = order.size();
  const int block_bits = std::countr_zero(block);
  const int coordinate_bits = std::min(23, 32 - static_cast<int>(std::bit_width(count / block)));
  // A CPU thread loads a run of coordinates before it uses any, so that their cache misses overlap.
  constexpr int run = on_gpu ? 1 : leaf_size;
  Kokkos::parallel_for(
      "miniclust::tree::keys", range(exec, ceil_div(count, run)), KOKKOS_LAMBDA(std::int64_t thread) {
        const std::int64_t first = thread * run;
        const int size = static_cast<int>(Kokkos::min<std::int64_t>(+run, count - first));
        const auto node = static_cast<std::uint32_t>(first >> block_bits);
        const Split<Real> split = splits(node);
        const auto steps = static_cast<Real>((1U << coordinate_bits) - 1);
        Real coordinates[run];
        for (int i = 0; i < size; ++i) coordinates[i] = points(order(first + i), split.axis);
        for (int i = 0; i < size; ++i) {
          const Real place = (coordinates[i] - split.low) * split.scale * steps;
          keys(first + i) =
              node << coordinate_bits | static_cast<int>(Kokkos::min(steps, Kokkos::max(Real{0}, place)));
        }
      });
}

}  // namespace

template <class Real>
void sort_into_tree_order(const ExecSpace& exec, const Matrix<const Real>& points,
                          const Vector<LocalId>& order, bool repeatable) {
  const std::size_t count = order.size();
  const auto keys = make_vector<std::uint32_t>(exec, "miniclust::tree::keys", count);
  const auto splits =
      make_vector<Split<Real>>(exec, "miniclust::tree::splits", ceil_div(count, 2 * leaf_size));
  for (std::size_t block = std::bit_ceil(count); block > leaf_size; block /= 2) {
    choose_splits<Real>(exec, points, order, static_cast<std::int64_t>(block), splits);
    make_keys<Real>(exec, points, order, block, splits, keys);
    halve_blocks(exec, keys, order, static_cast<std::int64_t>(block), repeatable ? 1 : exec.concurrency());
  }
}

MINICLUST_INSTANTIATE(sort_into_tree_order);

}  // namespace miniclust
