#include "miniapp/run/launch.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/portable/errors.hpp"

namespace miniclust::app {
namespace {

struct Launcher {
  const char* size;
  const char* rank;
};

// SLURM_NTASKS is left out: a batch script has it too, and may well run one process.
constexpr std::array launchers{
    Launcher{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"}, Launcher{"PMI_SIZE", "PMI_RANK"},
    Launcher{"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"}, Launcher{"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};

long integer_from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? 0 : std::strtol(value, nullptr, 10);
}

/// The launcher nearest to this process: mpiexec may itself run inside a Slurm step.
const Launcher* find_launcher() {
  const auto* found = std::ranges::find_if(
      launchers, [](const Launcher& launcher) { return integer_from_environment(launcher.size) > 0; });
  return found == launchers.end() ? nullptr : found;
}

}  // namespace

void check_launcher(const Communicator& world) {
  const Launcher* launcher = find_launcher();
  if (world.size() == 1 && launcher != nullptr && integer_from_environment(launcher->size) > 1)
    throw InputError(concat(
        "the launcher started ", integer_from_environment(launcher->size), " processes (", launcher->size,
        "), but MPI sees one, so each would write the same file; use the mpiexec of the MPI that "
        "miniclust was built with, or the matching srun --mpi"));
}

bool is_first_launched() {
  const Launcher* launcher = find_launcher();
  return launcher == nullptr || integer_from_environment(launcher->rank) == 0;
}

NodePlace find_node_place(const Communicator& world) {
  cpu_set_t mine;
  CPU_ZERO(&mine);
  sched_getaffinity(0, sizeof mine, &mine);
  if (world.size() == 1) return {0, 1, std::max(1, CPU_COUNT(&mine))};

  MPI_Comm shared = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(world.raw(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared),
            "MPI_Comm_split_type");
  const Communicator node(shared);
  MPI_Comm_free(&shared);
  int sharers = 0;
  for (cpu_set_t other : node.all_gather(std::vector{mine})) {
    CPU_AND(&other, &other, &mine);
    sharers += CPU_COUNT(&other) > 0 ? 1 : 0;
  }
  return {node.rank(), node.size(), std::max(1, CPU_COUNT(&mine) / std::max(1, sharers))};
}

}  // namespace miniclust::app
