#pragma once

// The Rules (see sweep.hpp) of algorithms 1, 2 and 4, which each sum a product over the dimensions.

#include "core/numerics/quantizer.hpp"
#include "core/sparse_grid/streaming/sweep.hpp"

namespace miniclust::streaming {

/// Sums each own item's pairs, times the streamed weights: in Real within a chunk, then in double.
template <class Value, int pack_count>
struct WeightedSum {
  using Real = Value;
  static constexpr int packs = pack_count;

  struct State {
    KOKKOS_FORCEINLINE_FUNCTION State() {
      for (auto& sum : recent) sum = Pack<Real>(Real{0});
    }
    Pack<Real> recent[packs];
    double total[packs][pack_width<Real>] = {};
  };

  double* results = nullptr;
  Quantizer quantize{};  ///< Of the chunks' sums.

  KOKKOS_FORCEINLINE_FUNCTION static void fold(State& state, const Pack<Real> (&pairs)[batch][packs],
                                               const Real* record, std::int64_t /*batch_number*/) {
    const auto weights = read_values<batch>(record);
    MINICLUST_UNROLL
    for (int s = 0; s < batch; ++s) {
      MINICLUST_UNROLL
      for (int p = 0; p < packs; ++p)
        state.recent[p] = Kokkos::fma(pairs[s][p], Pack<Real>(weights[s]), state.recent[p]);
    }
  }
  KOKKOS_FORCEINLINE_FUNCTION void end_chunk(State& state) const {
    MINICLUST_UNROLL
    for (int p = 0; p < packs; ++p) {
      Real lanes[pack_width<Real>];
      store_pack(state.recent[p], lanes);
      for (int lane = 0; lane < pack_width<Real>; ++lane) state.total[p][lane] += quantize(lanes[lane]);
      state.recent[p] = Pack<Real>(Real{0});
    }
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(const State& state, int pack, std::int64_t first) const {
    for (int lane = 0; lane < pack_width<Real>; ++lane) results[first + lane] = state.total[pack][lane];
  }
};

/// product *= max(0, 1 - |scale x + shift|), where a hat is (scale, shift) = (2^l, -i). Table 1 counts
/// six operations; they take two GPU instructions, since the product stays within [0, 1]
/// and clamping an FMA to both of those ends is free.
template <bool first, class Real>
KOKKOS_FORCEINLINE_FUNCTION void times_hat(Pack<Real>& product, const Pack<Real> (&hat)[2],
                                           const Pack<Real>& x) {
  if constexpr (first) product = Pack<Real>(Real{1});
  const Pack<Real> offset = Kokkos::abs(Kokkos::fma(hat[0], x, hat[1]));
  product = greater(product - offset * product, Pack<Real>(Real{0}));
  if constexpr (on_gpu && sizeof(Real) == 4) product = lesser(product, Real{1});
}

/// Algorithm 1: hats stay and points stream.
template <class Real>
struct HatsOverPoints : WeightedSum<Real, many_packs<Real>> {
  static constexpr int own_fields = 2;
  static constexpr int streamed_fields = 1;
  static constexpr double flops = 6;

  template <bool first>
  KOKKOS_FORCEINLINE_FUNCTION static void meet(Pack<Real>& product, const Pack<Real> (&hat)[2],
                                               const Pack<Real> (&x)[1]) {
    times_hat<first, Real>(product, hat, x[0]);
  }
};

/// Algorithm 4: places stay and hats stream.
template <class Real>
struct PlacesUnderHats : WeightedSum<Real, many_packs<Real>> {
  static constexpr int own_fields = 1;
  static constexpr int streamed_fields = 2;
  static constexpr double flops = 6;

  template <bool first>
  KOKKOS_FORCEINLINE_FUNCTION static void meet(Pack<Real>& product, const Pack<Real> (&x)[1],
                                               const Pack<Real> (&hat)[2]) {
    times_hat<first, Real>(product, hat, x[0]);
  }
};

/// Algorithm 2: equation 15 with the factor 2 h h' taken out of the loop. A hat is its centre, and the
/// height 1 / (2 h) and slope -1 / (2 h^2) that it has then. Of the equation's two terms only the
/// coarser hat's is positive, so the greater is their sum.
template <class Real>
struct HatsTimesHats : WeightedSum<Real, few_packs<Real>> {
  enum Field : int { center, height, slope };
  static constexpr int own_fields = 3;
  static constexpr int streamed_fields = 3;
  static constexpr double flops = 14;

  template <bool first>
  KOKKOS_FORCEINLINE_FUNCTION static void meet(Pack<Real>& product, const Pack<Real> (&a)[3],
                                               const Pack<Real> (&b)[3]) {
    const Pack<Real> zero(Real{0});
    const Pack<Real> gap = Kokkos::abs(a[center] - b[center]);
    const Pack<Real> apart =
        greater(greater(Kokkos::fma(gap, a[slope], a[height]), Kokkos::fma(gap, b[slope], b[height])), zero);
    const Pack<Real> integral = choose(gap == zero, a[height] * Pack<Real>(Real{2} / 3), apart);
    product = first ? integral : product * integral;
  }
};

}  // namespace miniclust::streaming
