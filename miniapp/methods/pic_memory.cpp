#include "miniapp/methods/pic_memory.hpp"

#include <algorithm>
#include <cmath>

#include "core/pic/clustering.hpp"
#include "core/portable/errors.hpp"
#include "miniapp/device/data.hpp"

namespace miniclust::app {
namespace {

double bytes_for(const Job& job, const PicParams& params, const PicGraph& graph) {
  return estimate_memory(params, job.points, job.dimensions, job.real_bytes(), job.comm.size(), graph);
}

/// At most about a second's search, which in many dimensions takes n^2 d, but enough rows for each cluster.
GlobalId trial_rows(const Job& job, const PicParams& params) {
  const auto rows = static_cast<GlobalId>(100'000 * std::min(1.0, std::sqrt(4.0 / job.dimensions)));
  return std::min(sampled_rows(params, job.points), std::max(rows, GlobalId{50} * params.clusters));
}

template <class Real>
PicGraph try_sample(Job& job, const PicParams& params, GlobalId rows) {
  const Context silent(job.comm);
  const Matrix<const Real> sample = load_sample<Real>(silent, job, rows);
  if (!job.comm.any(sample.extent(0) > 0)) return first_graph(params, true);
  return try_pic_graph(silent, sample, params);
}

}  // namespace

std::vector<MemoryNeed> plan_pic_points(const Job& job, const PicParams& params, const PicGraph& graph) {
  const char* remedy = graph.searched > first_graph(params, true).searched
                           ? "use more ranks, lower pic.subsample, or give pic.neighbors"
                           : "use more ranks, or lower pic.subsample or pic.clusters";
  const double all = bytes_for(job, params, graph);
  if (params.affinity != PicAffinity::knn) return {{"the points and their embedding", all, remedy}};
  const double certain = std::min(all, bytes_for(job, params, {graph.searched, graph.used, false}));
  std::vector<MemoryNeed> needs{{"the points and their graph", certain, remedy}};
  if (graph.iterates) needs.push_back({"iterating", all - certain, remedy});
  return needs;
}

std::vector<MemoryNeed> plan_pic_by_trial(Job& job, const PicParams& params) {
  // If the least that the values can ask for does not fit, they need not be read.
  check_memory(job, plan_pic_points(job, params, first_graph(params, false)));
  const GlobalId rows = trial_rows(job, params);
  const PicGraph graph =
      job.is_double() ? try_sample<double>(job, params, rows) : try_sample<float>(job, params, rows);
  const bool whole = rows == job.points;
  const std::string worst_case =
      concat("; if that of all rows does not, a rank needs ",
             bytes_text(bytes_for(job, params, {graph.searched, graph.used, true})));
  job.log->note(concat("trial: the graph of ", whole ? "all " : "a sample of ", rows, " rows, with ",
                       graph.used, " neighbours, ",
                       graph.iterates ? "has to be iterated" : "falls into the clusters",
                       graph.iterates || whole ? "" : worst_case));
  return plan_pic_points(job, params, graph);
}

PicGraphCheck check_pic_memory(Job& job, const PicParams& params) {
  return [&job, params](const PicGraph& graph) {
    check_memory(job, plan_pic_points(job, params, graph));
    job.report.set("estimated_bytes", static_cast<std::int64_t>(bytes_for(job, params, graph)));
  };
}

}  // namespace miniclust::app
