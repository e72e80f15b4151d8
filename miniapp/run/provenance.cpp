#include "miniapp/run/provenance.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>

#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <sstream>

#include "miniapp/version.hpp"

namespace miniclust::app {
namespace {

/// The first line of `text`, with single spaces between its words.
std::string first_line(const std::string& text) {
  std::istringstream line(text.substr(0, text.find('\n')));
  std::vector<std::string> words;
  for (std::string word; line >> word;) words.push_back(word);
  return fmt::format("{}", fmt::join(words, " "));
}

std::string mpi_library() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  check_mpi(MPI_Get_library_version(text.data(), &length), "MPI_Get_library_version");
  return first_line(text.c_str());
}

std::string processor_name() {
  std::string name(MPI_MAX_PROCESSOR_NAME, '\0');
  int length = 0;
  check_mpi(MPI_Get_processor_name(name.data(), &length), "MPI_Get_processor_name");
  return name.substr(0, length);
}

/// The cores on which any thread of this process may run.
cpu_set_t cores_of_threads() {
  cpu_set_t all;
  CPU_ZERO(&all);
  sched_getaffinity(0, sizeof all, &all);
  std::error_code without_proc;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", without_proc)) {
    cpu_set_t cores;
    if (sched_getaffinity(std::stoi(task.path().filename()), sizeof cores, &cores) == 0)
      CPU_OR(&all, &all, &cores);
  }
  return all;
}

/// As in "0-3,8".
std::string core_list(const cpu_set_t& cores) {
  std::vector<std::string> runs;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (!CPU_ISSET(core, &cores)) continue;
    const int first = core;
    while (core + 1 < CPU_SETSIZE && CPU_ISSET(core + 1, &cores)) ++core;
    runs.push_back(core == first ? std::to_string(core) : fmt::format("{}-{}", first, core));
  }
  return fmt::format("{}", fmt::join(runs, ","));
}

}  // namespace

void record_provenance(Report& report, const Communicator& comm, const NodePlace& place) {
  const std::string host = processor_name();
  report.set("compiler", std::string(program_compiler));
  report.set("flags", first_line(program_flags));
  report.set("kokkos_version", std::string(program_kokkos_version));
  report.set("mpi_version", mpi_library());
  report.set("host", host);
  report.set("nodes", comm.sum(place.rank == 0 ? 1 : 0));
  report.set("date", fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))));

  // One node stands for all, so that the report does not grow with the job.
  std::string first_host = host;
  first_host.resize(MPI_MAX_PROCESSOR_NAME);
  comm.broadcast(std::span<char>(first_host), 0);
  std::vector<std::string> lists;
  for (const cpu_set_t& cores :
       comm.all_gather(std::vector<cpu_set_t>(host == first_host.c_str() ? 1 : 0, cores_of_threads())))
    lists.push_back(core_list(cores));
  report.set("binding/cores", lists);
  for (const char* variable : {"OMP_PROC_BIND", "OMP_PLACES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"})
    if (const char* value = std::getenv(variable))
      report.set(std::string("binding/") + variable, std::string(value));
}

}  // namespace miniclust::app
