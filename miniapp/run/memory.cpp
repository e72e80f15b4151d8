#include "miniapp/run/memory.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/portable/errors.hpp"

namespace miniclust::app {
namespace {

/// A line such as "MemAvailable: 123 kB" of a file under /proc, or `fallback`.
double proc_bytes(const char* file, const std::string& field, double fallback) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);)
    if (line.starts_with(field)) return 1024 * std::stod(line.substr(field.size()));
  return fallback;
}

/// The tightest limit of this process's control groups, which is how schedulers cap a job.
double control_group_limit() {
  double limit = Key::unbounded;
  std::ifstream lines("/proc/self/cgroup");
  for (std::string line; std::getline(lines, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (std::filesystem::path group = line.substr(line.find('/') + 1);; group = group.parent_path()) {
      if (double bytes = 0;
          std::ifstream(root / group / (unified ? "memory.max" : "memory.limit_in_bytes")) >> bytes)
        limit = std::min(limit, bytes);
      if (group.empty()) break;
    }
  }
  return limit;
}

}  // namespace

double host_memory_per_rank(int ranks_on_node) {
  const double installed =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  double bytes = std::min(proc_bytes("/proc/meminfo", "MemAvailable:", installed), control_group_limit()) /
                 ranks_on_node;
  for (const auto& [resource, used] : {std::pair(RLIMIT_AS, "VmSize:"), std::pair(RLIMIT_DATA, "VmData:")}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur) - proc_bytes("/proc/self/status", used, 0));
  }
  return bytes;
}

void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

double peak_resident_bytes() { return proc_bytes("/proc/self/status", "VmHWM:", 0); }

double total_bytes(const Job& job, const std::vector<MemoryNeed>& needs) {
  double total = 0;
  for (const MemoryNeed& need : needs) total += need.bytes;
  return job.comm.max(total);
}

std::string check_memory(const Job& job, const std::vector<MemoryNeed>& needs) {
  std::vector<std::string> parts;
  for (const MemoryNeed& need : needs)
    parts.push_back(fmt::format("{} for {}", bytes_text(need.bytes), need.what));
  const double total = total_bytes(job, needs);
  const std::string summary =
      fmt::format("{} ({:.0f} bytes: {})", bytes_text(total), total, fmt::join(parts, ", "));
  const std::string limit = bytes_text(job.available_bytes);
  if (!(total <= job.available_bytes))
    throw InputError(fmt::format("the run cannot fit: a rank needs {} and has {}; {}", summary, limit,
                                 std::ranges::max(needs, {}, &MemoryNeed::bytes).remedy));
  return fmt::format("memory: a rank needs {} of {}", summary, limit);
}

}  // namespace miniclust::app
