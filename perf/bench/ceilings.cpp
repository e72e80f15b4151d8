#include <cmath>

#include "core/portable/packs.hpp"
#include "perf/bench/bench.hpp"

namespace miniclust::bench {
namespace {

constexpr int chains = 12;  ///< Enough to fill the pipelines, and few enough for 16 registers.

/// Each chain repeats x = factor x + 1, whose fixed point is known.
template <class Real>
void run_chains(const ExecSpace& exec, const Vector<Real>& sums, Real factor, int steps) {
  Kokkos::parallel_for(
      "miniclust::bench::fma", range(exec, sums.size()), KOKKOS_LAMBDA(std::int64_t i) {
        Pack<Real> x[chains];
        for (int c = 0; c < chains; ++c) x[c] = Pack<Real>(static_cast<Real>(i + c));
        for (int step = 0; step < steps; step += 16) {
          MINICLUST_UNROLL
          for (int inner = 0; inner < 16; ++inner) {
            MINICLUST_UNROLL
            for (auto& value : x) value = Kokkos::fma(value, Pack<Real>(factor), Pack<Real>(Real{1}));
          }
        }
        for (int c = 1; c < chains; ++c) x[0] = x[0] + x[c];
        sums(i) = sum_lanes<Real>(x[0]) / (chains * pack_width<Real>);
      });
}

template <class Real>
void measure_fma(const Context& context, const Options& options, const std::string& name) {
  const int steps = on_gpu ? 1 << 15 : 1 << 22;
  const auto sums =
      make_vector<Real>(context.exec, "miniclust::bench::sums", 4UL * context.exec.concurrency());
  const Measurement timed = measure(context, options, name, [&](StageRecord& work) {
    run_chains<Real>(context.exec, sums, 0.75, steps);
    work.flops = 2.0 * chains * pack_width<Real> * steps * static_cast<double>(sums.size());
  });
  timed.report(context, std::abs(to_host(context.exec, sums).back() - 4), 1e-5);
}

void double_values(const ExecSpace& exec, const Vector<float>& array) {
  Kokkos::parallel_for(
      "miniclust::bench::stream", range(exec, array.size() / 4), KOKKOS_LAMBDA(std::int64_t i) {
        using Values = Packs<float, 4>;
        (Values::load(&array(4 * i)) * Values::filled(2)).store(&array(4 * i));
      });
}

/// In place, so that a CPU's reading of the lines it writes is counted too.
void measure_bandwidth(const Context& context, const Options& options) {
  const auto count = static_cast<std::size_t>(std::max(1.0, options.at("megabytes"))) << 18U;
  const auto values = make_filled(context.exec, "miniclust::bench::values", count, 1.0F);
  float expected = 1;
  const Measurement timed = measure(context, options, "bandwidth", [&](StageRecord& work) {
    double_values(context.exec, values);
    work.bytes = 2.0 * static_cast<double>(count * sizeof(float));
    expected *= 2;
  });
  const float last = to_host(context.exec, Vector<float>(values.data() + count - 1, 1))[0];
  timed.report(context, last == expected ? 0 : 1, 0);
}

}  // namespace

void run_ceilings(const Context& context, const Options& options) {
  measure_fma<float>(context, options, "fma_single");
  measure_fma<double>(context, options, "fma_double");
  measure_bandwidth(context, options);
}

}  // namespace miniclust::bench
