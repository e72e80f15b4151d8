#include <algorithm>

#include "core/neighbors/search_tree.hpp"
#include "core/numerics/scaling.hpp"
#include "core/portable/select.hpp"
#include "core/portable/simd.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {
namespace {

/// Five passes of a CPU's radix sort cover these.
constexpr int key_bits = 54;

/// Puts `Axes - 1` zeros before each bit.
template <int Axes>
KOKKOS_FORCEINLINE_FUNCTION std::uint64_t space_bits(std::uint64_t x) {
  if constexpr (Axes == 2) {
    x = (x | x << 16U) & 0x0000ffff0000ffffULL;
    x = (x | x << 8U) & 0x00ff00ff00ff00ffULL;
    x = (x | x << 4U) & 0x0f0f0f0f0f0f0f0fULL;
    x = (x | x << 2U) & 0x3333333333333333ULL;
    return (x | x << 1U) & 0x5555555555555555ULL;
  } else {
    x = (x | x << 32U) & 0x001f00000000ffffULL;
    x = (x | x << 16U) & 0x001f0000ff0000ffULL;
    x = (x | x << 8U) & 0x100f00f00f00f00fULL;
    x = (x | x << 4U) & 0x10c30c30c30c30c3ULL;
    return (x | x << 2U) & 0x1249249249249249ULL;
  }
}

/// The places along a Hilbert curve of `Run` cells side by side, by Skilling's transform.
template <int Axes, int Run>
KOKKOS_FORCEINLINE_FUNCTION void place_on_curve(std::uint32_t (&cells)[Axes][Run],
                                                std::uint64_t (&keys)[Run]) {
  for (int bit = key_bits / Axes - 1; bit > 0; --bit) {
    const std::uint32_t below = (1U << bit) - 1;
    MINICLUST_UNROLL
    for (int axis = 0; axis < Axes; ++axis) {
      for (int i = 0; i < Run; ++i) {
        // A set bit reflects the first axis below it, and a clear one swaps the two axes there.
        const std::uint32_t reflects = 0U - (cells[axis][i] >> bit & 1U);
        const std::uint32_t swapped = (cells[0][i] ^ cells[axis][i]) & below & ~reflects;
        cells[axis][i] ^= swapped;
        cells[0][i] ^= swapped | (below & reflects);
      }
    }
  }
  for (int i = 0; i < Run; ++i) {
    std::uint64_t gray = 0;
    MINICLUST_UNROLL
    for (int axis = 0; axis < Axes; ++axis) gray = gray << 1U | space_bits<Axes>(cells[axis][i]);
    MINICLUST_UNROLL
    for (unsigned shift = 1; shift < 64; shift *= 2) gray ^= gray >> shift;
    keys[i] = gray;
  }
}

template <int Axes, class Real>
Vector<std::uint64_t> make_curve_keys(const ExecSpace& exec, const Matrix<const Real>& points,
                                      const Vector<const LocalId>& order) {
  const int width = points.extent_int(1);
  const Bounds bounds = find_local_bounds(exec, points);
  Kokkos::Array<double, Axes> low{};
  double widest = 0;
  for (int j = 0; j < width; ++j) {
    low[j] = bounds.low[j];
    widest = std::max(widest, bounds.high[j] - bounds.low[j]);
  }
  const double cells_per_length = widest > 1e-290 ? ((1 << key_bits / Axes) - 1) / widest : 0;
  const std::int64_t count = order.size();
  const auto keys = make_vector<std::uint64_t>(exec, "miniclust::tree::keys", count);
  constexpr int run = on_gpu ? 1 : 64;
  Kokkos::parallel_for(
      "miniclust::tree::curve", range(exec, ceil_div(count, run)), KOKKOS_LAMBDA(std::int64_t thread) {
        const int size = static_cast<int>(Kokkos::min<std::int64_t>(+run, count - thread * run));
        std::uint32_t cells[Axes][run] = {};
        for (int i = 0; i < size; ++i) {
          MINICLUST_UNROLL
          for (int j = 0; j < Axes; ++j)
            if (j < width)
              cells[j][i] = static_cast<int>(
                  Kokkos::fmax(0.0, (points(order(thread * run + i), j) - low[j]) * cells_per_length));
        }
        std::uint64_t places[run];
        place_on_curve(cells, places);
        for (int i = 0; i < size; ++i) keys(thread * run + i) = places[i];
      });
  return keys;
}

}  // namespace

template <class Real>
bool sort_along_curve(const ExecSpace& exec, const Matrix<const Real>& points, const Vector<LocalId>& order) {
  const auto keys = points.extent(1) < 3 ? make_curve_keys<2>(exec, points, order)
                                         : make_curve_keys<3>(exec, points, order);
  sort_by_key(exec, keys, order);
  // The points of one cell have no order, so a search meets all of them.
  constexpr std::int64_t stride = 4 * std::int64_t{leaf_size};
  const std::int64_t samples = (static_cast<std::int64_t>(keys.size()) - 1) / stride;
  return count_where(
             exec, "miniclust::tree::crowded_cells", samples,
             KOKKOS_LAMBDA(std::int64_t i) { return keys(i * stride) == keys((i + 1) * stride); }) == 0;
}

MINICLUST_INSTANTIATE(sort_along_curve);

}  // namespace miniclust
