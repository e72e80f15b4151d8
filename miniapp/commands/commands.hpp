#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/parallel/communicator.hpp"

namespace miniclust::app {

enum class Command : std::uint8_t { run, generate, tune, predict, sample, benchmark };

/// A parsed command line.
struct Request {
  Command command = Command::run;
  std::string file;       ///< The deck, which may be empty, or the stored result for predict and sample.
  std::string benchmark;  ///< The problem's name, for that command.
  std::vector<std::string> overrides;
  std::vector<std::string> kokkos_arguments;
  bool dry_run = false;
  bool resume = false;
};

/// Checks, computes and writes. Starts Kokkos, which the caller stops. Collective.
void execute(const Request& request, const Communicator& world);

}  // namespace miniclust::app
