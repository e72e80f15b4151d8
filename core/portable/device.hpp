#pragma once

// What the running device offers to team kernels.

#include <cstddef>

#include "core/portable/views.hpp"

namespace miniclust {

/// The bytes of level-0 scratch memory that each of `teams` teams may take, if all are to run on one
/// multiprocessor at once. On a CPU it is the most that Kokkos gives a team.
std::size_t scratch_share(const ExecSpace& exec, int teams);

/// How many teams with `scratch_bytes` each the device runs at once, if a multiprocessor has registers for
/// `most`. On a CPU that is one for each thread.
int concurrent_teams(const ExecSpace& exec, std::size_t scratch_bytes, int most);

/// Leaves the compiler as many registers as let `teams` teams of `threads` share a multiprocessor. Unlike
/// LaunchBounds<threads, teams>, it also launches where the scratch memory holds fewer teams.
template <unsigned threads, unsigned teams>
using RegistersFor = Kokkos::LaunchBounds<threads * teams, 1>;

}  // namespace miniclust
