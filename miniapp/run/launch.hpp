#pragma once

// How this process was started, and where it stands on its node.

#include <memory>
#include <string>

#include "core/parallel/communicator.hpp"
#include "miniapp/files/temporary_file.hpp"

namespace miniclust::app {

/// Throws InputError if the environment shows a launcher that started more processes than MPI sees.
void check_launcher(const Communicator& world);
/// False in all but the first of such stray processes, so that one of them reports it.
bool is_first_launched();

/// A Slurm step of several tasks that MPI has not joined may be a task farm, or a launch with the wrong MPI.
/// They differ in the `output` files, so this throws InputError if another task of the step has claimed the
/// same. The claim lasts as long as the result, which is null outside such a step.
std::unique_ptr<TemporaryFile> claim_output(const Communicator& world, const std::string& output);

/// Throws InputError if MPI is known to abort on a buffer in GPU memory.
void check_gpu_aware_mpi();

/// How many ranks of this host name the same `device`. Collective.
int count_ranks_sharing(const Communicator& world, const std::string& device);

struct NodePlace {
  int rank = 0;   ///< Among the ranks of this node.
  int ranks = 1;  ///< On this node.
  int cores = 1;  ///< This rank's share of the cores that it may run on.
};

/// Collective.
NodePlace find_node_place(const Communicator& world);

}  // namespace miniclust::app
