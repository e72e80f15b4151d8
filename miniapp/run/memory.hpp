#pragma once

#include <functional>
#include <string>
#include <vector>

#include "miniapp/run/job.hpp"

namespace miniclust::app {

/// One part of the most device memory that a rank holds during a run.
struct MemoryNeed {
  std::string what;  ///< As in "the grid".
  double bytes = 0;
  std::string remedy;  ///< As in "lower sparse_grid.level".
  /// If set, it replaces `bytes` once the number of host threads is known.
  std::function<double(int threads)> bytes_on_threads{};
};

/// The bytes that one rank can still get on its host, among `ranks_on_node` that share it.
double host_memory_per_rank(int ranks_on_node);
/// Lets arrays of up to 32 MB reuse the pages of freed ones, which saves a short run a tenth of its time.
void keep_freed_memory();
/// The most host memory that this process has held.
double peak_resident_bytes();

/// The sum of `needs`, on the rank where it is most. Collective.
double total_bytes(const Job& job, const std::vector<MemoryNeed>& needs);

/// Throws InputError if `needs` are more than job.available_bytes, and returns a line for the log.
/// Collective.
std::string check_memory(const Job& job, const std::vector<MemoryNeed>& needs);

}  // namespace miniclust::app
