#include <unistd.h>

#include <atomic>
#include <cmath>

#include "core/portable/packs.hpp"
#include "perf/bench/bench.hpp"

namespace miniclust::bench {
namespace {

constexpr int chains = 12;  ///< Enough to fill the pipelines, and few enough for 16 registers.
constexpr int cache_step = 64;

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

/// Each thread adds 1 to every value of its own row, `passes` times over.
void raise_rows(const ExecSpace& exec, const Matrix<float>& rows, int passes) {
  Kokkos::parallel_for(
      "miniclust::bench::cache", range(exec, rows.extent(0)), KOKKOS_LAMBDA(std::int64_t row) {
        using Values = Packs<float, cache_step>;
        float* const first = &rows(row, 0);
        const float* const end = first + rows.extent(1);
        for (int pass = 0; pass < passes; ++pass) {
          for (float* at = first; at < end; at += Values::size)
            (Values::load(at) + Values::filled(1)).store(at);
          // The compiler must not join two passes.
          KOKKOS_IF_ON_HOST((std::atomic_signal_fence(std::memory_order_seq_cst);))
        }
      });
}

void measure_cache(const Context& context, const Options& options, const std::string& name,
                   long thread_bytes) {
  constexpr long updated_bytes = 1L << 30;
  const long width = thread_bytes / static_cast<long>(sizeof(float)) / cache_step * cache_step;
  if (width <= 0) return;
  const auto passes = static_cast<int>(ceil_div(updated_bytes, thread_bytes));
  const auto rows =
      make_matrix<float>(context.exec, "miniclust::bench::rows", context.exec.concurrency(), width);
  const Measurement timed = measure(context, options, name, [&](StageRecord& work) {
    fill(context.exec, rows, 0.0F);
    raise_rows(context.exec, rows, passes);
    work.bytes = 2.0 * passes * static_cast<double>(rows.size() * sizeof(float));
  });
  timed.report(context, std::abs(to_host(context.exec, rows).back() - static_cast<float>(passes)), 0,
               {{"thread_bytes", static_cast<double>(thread_bytes)}});
}

/// The rows leave room for a core's second thread. A level is left out if the system does not give its size,
/// or if a thread's share of it is little more than the level before.
void measure_caches([[maybe_unused]] const Context& context, [[maybe_unused]] const Options& options) {
#ifdef _SC_LEVEL1_DCACHE_SIZE
  const long second = sysconf(_SC_LEVEL2_CACHE_SIZE);
  const long third = std::min(4 * second, sysconf(_SC_LEVEL3_CACHE_SIZE) / 2 / context.exec.concurrency());
  measure_cache(context, options, "L1", sysconf(_SC_LEVEL1_DCACHE_SIZE) / 3);
  measure_cache(context, options, "L2", second / 3);
  if (third >= 2 * second) measure_cache(context, options, "L3", third);
#endif
}

}  // namespace

void run_ceilings(const Context& context, const Options& options) {
  measure_fma<float>(context, options, "fma_single");
  measure_fma<double>(context, options, "fma_double");
  measure_bandwidth(context, options);
  if (!on_gpu) measure_caches(context, options);
}

}  // namespace miniclust::bench
