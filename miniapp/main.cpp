// The executable: starts MPI, runs one command, and turns its outcome into an exit status.

#include <mpi.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>
#include <thread>

#include "core/portable/errors.hpp"
#include "miniapp/commands/benchmark.hpp"
#include "miniapp/commands/command_line.hpp"
#include "miniapp/device/runtime.hpp"
#include "miniapp/files/hdf5_start.hpp"
#include "miniapp/files/staged_file.hpp"
#include "miniapp/run/checkpoints.hpp"
#include "miniapp/run/clock.hpp"

namespace miniclust::app {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_bad_input = 2;
constexpr int exit_stopped = 75;  // EX_TEMPFAIL: try again.

void print_error(const std::string& text) { std::fprintf(stderr, "miniclust: %s\n", text.c_str()); }

/// Ends a job that has failed on this rank alone.
int abort_job(const Communicator& world, int status, const std::string& text) {
  print_error(world.size() == 1 ? "error: " + text : concat("error on rank ", world.rank(), ": ", text));
  if (world.size() == 1) return status;
  // A launcher that hears of the abort first drops the message.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  MPI_Abort(MPI_COMM_WORLD, status);
  return status;
}

/// Ends a job with one message. If the other ranks do not come here too, it aborts rather than hang.
int exit_collectively(const Communicator& world, int status, const std::string& text) {
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  const double deadline = elapsed_seconds() + 20;
  for (int done = 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    if (elapsed_seconds() > deadline) return abort_job(world, status, text);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (world.rank() == 0 && (world.size() > 1 || is_first_launched()))
    print_error(status == exit_stopped ? text : "error: " + text);
  return status;
}

int run(int argc, char** argv) {
  const Communicator world;
  try {
    const auto parsed = parse_command_line(argc, argv);
    if (const auto* request = std::get_if<Request>(&parsed))
      execute(*request, world);
    else if (world.rank() == 0)
      std::fputs(std::get<std::string>(parsed).c_str(), stdout);
    return EXIT_SUCCESS;
  } catch (const InputError& error) {
    return exit_collectively(world, exit_bad_input, error.what());
  } catch (const Stopped& stop) {
    return exit_collectively(world, exit_stopped, stop.what());
  } catch (const Unverified& failure) {
    return exit_collectively(world, exit_failure, failure.what());
  } catch (const OutputError& error) {
    return exit_collectively(world, exit_failure, error.what());
  } catch (const std::exception& error) {
    // Kokkos reports a failed allocation as a plain runtime_error.
    const std::string text = error.what();
    if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
        text.find("failed to allocate") != std::string::npos)
      return abort_job(world, exit_bad_input, "the run cannot fit in memory; use more ranks (" + text + ")");
    return abort_job(world, exit_failure, text);
  }
}

}  // namespace
}  // namespace miniclust::app

int main(int argc, char** argv) {
  miniclust::app::elapsed_seconds();
  // A file-size limit or a closed log then fails one write, in place of ending the process.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  miniclust::app::h5::start_library();
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const int status = miniclust::app::run(argc, argv);
  miniclust::app::stop_kokkos();
  MPI_Finalize();
  return status;
}
