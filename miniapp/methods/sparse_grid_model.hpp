#pragma once

#include "core/sparse_grid/model.hpp"
#include "miniapp/run/job.hpp"

namespace miniclust::app {

/// Adds /model to the result. The scaling's origin is relative to /model/offset.
void put_model(Job& job, const SparseGridModel& model);
SparseGridModel read_model(const InputFile& stored, int dimensions);

/// Adds /tree, but for its rows.
void put_tree(Job& job, const MergeTree& tree);

}  // namespace miniclust::app
