#include "core/portable/device.hpp"

#include <algorithm>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__
#error \
    "miniclust needs IEEE arithmetic for its exact sums and its checks of NaN; build it without -ffast-math"
#endif

namespace miniclust {
namespace {

struct Multiprocessors {
  int count;
  std::size_t scratch;       ///< Of each.
  std::size_t team_scratch;  ///< The most for one team.
};

/// What a GPU's driver and Kokkos's reductions take from the scratch memory of a team of up to 256 threads.
constexpr std::size_t reserved_scratch = on_gpu ? 3200 : 0;

Multiprocessors describe([[maybe_unused]] const ExecSpace& exec) {
#if defined(KOKKOS_ENABLE_CUDA)
  const auto& gpu = exec.cuda_device_prop();
  return {gpu.multiProcessorCount, gpu.sharedMemPerMultiprocessor, gpu.sharedMemPerBlock};
#elif defined(KOKKOS_ENABLE_HIP)
  const auto& gpu = ExecSpace::hip_device_prop();
  return {gpu.multiProcessorCount, gpu.maxSharedMemoryPerMultiProcessor, gpu.sharedMemPerBlock};
#else
  const auto bytes = static_cast<std::size_t>(Teams::scratch_size_max(0));
  return {exec.concurrency(), bytes, bytes};
#endif
}

}  // namespace

std::size_t scratch_share(const ExecSpace& exec, int teams) {
  const Multiprocessors device = describe(exec);
  return std::min(device.team_scratch, device.scratch / (on_gpu ? teams : 1)) - reserved_scratch;
}

int concurrent_teams(const ExecSpace& exec, std::size_t scratch_bytes, int most) {
  int teams = on_gpu ? most : 1;
  while (teams > 1 && scratch_bytes > scratch_share(exec, teams)) --teams;
  return teams * describe(exec).count;
}

}  // namespace miniclust
