// Each method as a program calls it: on a view that is already in place, and more than once.

#include "core/datasets/generate.hpp"
#include "core/density/clustering.hpp"
#include "core/fuzzy/dfcm.hpp"
#include "core/fuzzy/fcm.hpp"
#include "core/metrics/agreement.hpp"
#include "core/pic/clustering.hpp"
#include "core/sparse_grid/clustering.hpp"
#include "perf/bench/bench.hpp"

namespace miniclust::bench {

void run_library(const Context& context, const Options& options) {
  const auto clusters = static_cast<int>(options.at("clusters"));
  const auto data = generate<float>(context, {.points = static_cast<GlobalId>(options.at("points")),
                                              .dimensions = static_cast<int>(options.at("dimensions")),
                                              .clusters = clusters,
                                              .sigma = options.at("sigma"),
                                              .separation = {}});
  const Matrix<const float> points = data.points;
  const auto time = [&](const std::string& name, const std::function<Vector<Label>()>& cluster) {
    Vector<Label> labels;
    const Measurement timed = measure(context, options, name, [&](StageRecord&) { labels = cluster(); });
    timed.report(context, 1 - measure_agreement(context, labels, data.labels).ari, 0.2);
  };
  FcmParams fcm;
  fcm.min_clusters = fcm.max_clusters = clusters;
  DfcmParams dfcm;
  fcm.memberships = dfcm.memberships = false;
  PicParams pic;
  pic.clusters = clusters;
  time("density", [&] { return cluster_density(context, points, DensityParams()).labels; });
  time("sparse_grid", [&] { return cluster_sparse_grid(context, points, SparseGridParams()).labels; });
  time("fcm", [&] { return cluster_fcm(context, points, {}, fcm).labels; });
  time("dfcm", [&] { return cluster_dfcm(context, points, {}, dfcm).labels; });
  time("pic", [&] { return cluster_pic(context, points, pic).labels; });
}

}  // namespace miniclust::bench
