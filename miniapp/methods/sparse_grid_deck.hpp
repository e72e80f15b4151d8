#pragma once

#include "core/sparse_grid/params.hpp"
#include "miniapp/run/job.hpp"

namespace miniclust::app {

SparseGridParams sparse_grid_params(const Job& job);

/// Logs and reports the parameters of a finished run, and returns the deck that fixes them.
Deck record_choices(Job& job, const SparseGridParams& used);

}  // namespace miniclust::app
