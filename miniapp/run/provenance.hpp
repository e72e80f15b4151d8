#pragma once

#include "core/parallel/communicator.hpp"
#include "miniapp/run/launch.hpp"
#include "miniapp/run/report.hpp"

namespace miniclust::app {

/// Adds to the report how the program was built, and where, when and on which cores it runs. Call it once the
/// threads have started. Collective.
void record_provenance(Report& report, const Communicator& comm, const NodePlace& place);

}  // namespace miniclust::app
