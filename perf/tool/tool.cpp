// A Kokkos Tools library, loaded with KOKKOS_TOOLS_LIBS.
//   MINICLUST_TOOL_KERNELS=FILE    writes each kernel's and region's launches, seconds and name at exit,
//                                  and a "fault" for each breach of their nesting.
//   MINICLUST_TOOL_SLOWDOWN=0.2    makes each stage that much longer, to try a regression check on.

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

struct Total {
  std::int64_t calls = 0;
  std::chrono::duration<double> time{};
};

struct Timings {
  std::map<std::string, Total> totals;
  std::vector<std::pair<Total*, Clock::time_point>> open;

  void begin(const char* name) { open.emplace_back(&totals[name], Clock::now()); }
  Clock::duration end() {
    const auto [total, start] = open.back();
    open.pop_back();
    const Clock::duration time = Clock::now() - start;
    ++total->calls;
    total->time += time;
    return time;
  }
};

Timings kernels;
Timings regions;
std::map<std::string, Total> faults;

}  // namespace

extern "C" {

void kokkosp_begin_parallel_for(const char* name, std::uint32_t /*device*/, std::uint64_t* /*id*/) {
  kernels.begin(name);
}
void kokkosp_begin_parallel_reduce(const char* name, std::uint32_t /*device*/, std::uint64_t* /*id*/) {
  kernels.begin(name);
}
void kokkosp_begin_parallel_scan(const char* name, std::uint32_t /*device*/, std::uint64_t* /*id*/) {
  kernels.begin(name);
}
void kokkosp_end_parallel_for(std::uint64_t /*id*/) { kernels.end(); }
void kokkosp_end_parallel_reduce(std::uint64_t /*id*/) { kernels.end(); }
void kokkosp_end_parallel_scan(std::uint64_t /*id*/) { kernels.end(); }

void kokkosp_push_profile_region(const char* name) {
  if (!kernels.open.empty()) ++faults[std::string("a kernel is running at the start of ") + name].calls;
  regions.begin(name);
}
void kokkosp_pop_profile_region() {
  if (!kernels.open.empty()) ++faults["a kernel is running at the end of a region"].calls;
  if (regions.open.empty()) {
    ++faults["a region ends that has not begun"].calls;
    return;
  }
  const Clock::duration time = regions.end();
  const char* slowdown = std::getenv("MINICLUST_TOOL_SLOWDOWN");
  if (slowdown == nullptr || !regions.open.empty()) return;
  const auto until = Clock::now() + time * std::strtod(slowdown, nullptr);
  while (Clock::now() < until) {
  }
}

void kokkosp_finalize_library() {
  const char* path = std::getenv("MINICLUST_TOOL_KERNELS");
  if (path == nullptr) return;
  std::ofstream file(path);
  if (!regions.open.empty() || !kernels.open.empty()) ++faults["a region or a kernel never ends"].calls;
  for (const auto& [kind, totals] :
       {std::pair("kernel", &kernels.totals), {"region", &regions.totals}, {"fault", &faults}})
    for (const auto& [name, total] : *totals)
      file << kind << '\t' << total.calls << '\t' << total.time.count() << '\t' << name << '\n';
}

}  // extern "C"
