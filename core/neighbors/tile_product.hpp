#pragma once

// The matrix product behind the search in many dimensions. A tile holds 64 points: coordinate j of point i is
// at j * leaf_size + i, and a last row has -|x|^2 / 2, rounded up by more than a product's error.

#include <limits>

#include "core/neighbors/search_tree.hpp"
#include "core/portable/packs.hpp"
#include "core/portable/threads.hpp"

namespace miniclust {

/// A bound on the rounding error of a distance or product in so many dimensions, for each unit of squared
/// length.
template <class Real>
KOKKOS_INLINE_FUNCTION Real product_error(int width) {
  return static_cast<Real>(width + 8) * std::numeric_limits<Real>::epsilon();
}

/// One team's product of two tiles, in scratch memory. Kokkos Kernels' gemm would write every product to the
/// device's memory, and few of them are ever needed.
template <class Real>
class TileProduct {
 public:
  static Kokkos::TeamPolicy<ExecSpace, Kokkos::Schedule<Kokkos::Dynamic>> policy(const ExecSpace& exec,
                                                                                 int teams) {
    Kokkos::TeamPolicy<ExecSpace, Kokkos::Schedule<Kokkos::Dynamic>> result(exec, teams,
                                                                            on_gpu ? leaf_size : 1);
    result.set_chunk_size(1);
    return result.set_scratch_size(+level, Kokkos::PerTeam(bytes + 64));
  }

  KOKKOS_FUNCTION TileProduct(const Team& team, int width)
      : threads_{team},
        width_(width),
        values_(static_cast<Real*>(team.team_scratch(+level).get_shmem_aligned(+bytes, 64))) {}

  /// Afterwards `row(i)[k]` is no less than minus half the squared distance from point i of `rows` to point k
  /// of `columns`.
  KOKKOS_FORCEINLINE_FUNCTION void multiply(const Real* rows, const Real* columns) const {
    threads_.sync();
    for (int block = threads_.rank(); block < half / span * (leaf_size / height); block += threads_.size()) {
      const int column = block % (half / span) * span;
      const int first = block / (half / span) * height;
      Values sums[height][2];
      const auto norms = read_values<height>(rows + width_ * leaf_size + first);
      MINICLUST_UNROLL
      for (int i = 0; i < 2 * height; ++i)
        sums[i / 2][i % 2] =
            Values::filled(norms[i / 2]) + Values::load(columns + width_ * leaf_size + column + i % 2 * half);
      const Real* down = rows + first;
      const Real* across = columns + column;
      MINICLUST_UNROLL_SHORT
      for (int j = 0; j < width_; ++j, down += leaf_size, across += leaf_size) {
        const Values x[2] = {Values::load(across), Values::load(across + half)};
        const auto y = read_values<height>(down);
        MINICLUST_UNROLL
        for (int i = 0; i < 2 * height; ++i)
          sums[i / 2][i % 2] = sums[i / 2][i % 2].add_product(x[i % 2], Values::filled(y[i / 2]));
      }
      MINICLUST_UNROLL
      for (int i = 0; i < 2 * height; ++i)
        sums[i / 2][i % 2].store(values_ + (first + i / 2) * leaf_size + column + i % 2 * half);
    }
    threads_.sync();
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION const Real* row(int i) const { return values_ + i * leaf_size; }

  /// Calls `use(k)` for the first column of each Pack of columns that is this thread's.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_own_columns(const Use& use) const {
    for (int k = threads_.rank() * pack_width<Real>; k < leaf_size; k += threads_.size() * pack_width<Real>)
      use(k);
  }

 private:
  static constexpr int level = on_gpu ? 0 : 1;
  static constexpr std::size_t bytes = sizeof(Real) * leaf_size * leaf_size;
  /// A thread keeps the sums of `height` rows and of two spans of columns, half a tile apart, in its
  /// registers.
  static constexpr int half = leaf_size / 2;
  static constexpr int span = on_gpu ? 4 : sizeof(Pack<Real>) == 64 ? 2 * pack_width<Real> : pack_width<Real>;
  static constexpr int height = on_gpu ? 32 / sizeof(Real) : 4;
  using Values = Packs<Real, span>;

  TeamThreads threads_;
  int width_;
  Real* values_;
};

}  // namespace miniclust
