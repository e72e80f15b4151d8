#include "miniapp/run/launch.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "core/portable/errors.hpp"
#include "miniapp/files/checksum.hpp"

namespace miniclust::app {
namespace {

struct Launcher {
  const char* size;
  const char* rank;
};

// Slurm's own counts are left out: a batch script, an interactive shell and a task farm have them too.
constexpr std::array launchers{Launcher{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                               Launcher{"PMI_SIZE", "PMI_RANK"},
                               Launcher{"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"}};

long integer_from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? 0 : std::strtol(value, nullptr, 10);
}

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

std::unique_ptr<TemporaryFile> claim_output(const Communicator& world, const std::string& output) {
  if (world.size() > 1 || integer_from_environment("SLURM_STEP_NUM_TASKS") <= 1) return nullptr;
  const std::string claim = concat(output, ".", integer_from_environment("SLURM_JOB_ID"), ".",
                                   integer_from_environment("SLURM_STEP_ID"), ".claim");
  const std::string task = concat(integer_from_environment("SLURM_PROCID"));
  // Of several tasks that make one link, just one succeeds, also on a network file system.
  std::error_code error;
  std::filesystem::create_symlink(task, claim, error);
  const std::string owner = std::filesystem::read_symlink(claim, error);
  if (!error && owner != task)
    throw InputError(concat("tasks ", owner, " and ", task, " of this Slurm step would both write ", output,
                            ", as MPI has not joined them; use the srun --mpi that matches the MPI that "
                            "miniclust was built with, or give each task its own output.file"));
  return std::make_unique<TemporaryFile>(claim);
}

void check_gpu_aware_mpi() {
  std::string version(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  check_mpi(MPI_Get_library_version(version.data(), &length), "MPI_Get_library_version");
  if (version.find("CRAY MPICH") != std::string::npos &&
      integer_from_environment("MPICH_GPU_SUPPORT_ENABLED") == 0)
    throw InputError(
        "gpu_aware_mpi is true, but Cray MPICH reads GPU memory only with MPICH_GPU_SUPPORT_ENABLED=1; "
        "export that in the job script");
}

int count_ranks_sharing(const Communicator& world, const std::string& device) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::uint64_t mine = checksum_of_text(host.data(), device);
  return static_cast<int>(std::ranges::count(world.all_gather(std::vector{mine}), mine));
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
