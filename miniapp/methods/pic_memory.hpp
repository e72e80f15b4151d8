#pragma once

// The memory of `pic` on points. With `knn` it depends on the values, through the graph that they give.

#include <vector>

#include "core/pic/params.hpp"
#include "miniapp/run/memory.hpp"

namespace miniclust::app {

std::vector<MemoryNeed> plan_pic_points(const Job& job, const PicParams& params, const PicGraph& graph);

/// The same for the graph of a sample of the points. Collective.
std::vector<MemoryNeed> plan_pic_by_trial(Job& job, const PicParams& params);

/// Refuses a run whose own graph needs more than a rank has, and reports the estimate for that graph.
PicGraphCheck check_pic_memory(Job& job, const PicParams& params);

}  // namespace miniclust::app
