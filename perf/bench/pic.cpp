// Whole runs of power iteration clustering, from points to labels, and its rbf product.

#include <cmath>

#include "core/datasets/generate.hpp"
#include "core/metrics/agreement.hpp"
#include "core/pic/clustering.hpp"
#include "core/pic/dense_affinity.hpp"
#include "perf/bench/bench.hpp"

namespace miniclust::bench {
namespace {

/// Keeps the seconds of each stage of the last run.
struct StageTimes final : Observer {
  void stage_finished(const StageRecord& record) override {
    seconds[record.name + "_seconds"] += record.seconds;
  }
  Options seconds;
};

GenerateParams figure(Shape shape, double points, double noise = 0) {
  GenerateParams data;
  data.shape = shape;
  data.points = static_cast<GlobalId>(points);
  data.noise = noise;
  return data;
}

/// The error is 1 - ARI, or 2 if fewer clusters came out than were asked for.
void time_run(const Context& plain, const Options& options, const std::string& name,
              const GenerateParams& data, PicParams params, double least_ari) {
  const auto times = std::make_shared<StageTimes>();
  const Context context(plain.comm, plain.exec, times);
  const auto input = generate<float>(context, data);
  params.clusters = generated_clusters(data);
  PicResult<float> result;
  const Measurement timed = measure(context, options, name, [&](StageRecord& /*work*/) {
    times->seconds.clear();
    result = cluster_pic<float>(context, Matrix<const float>(input.points), params);
  });
  Options facts = times->seconds;
  facts["points"] = static_cast<double>(generated_rows(data));
  facts["ari"] = measure_agreement(context, result.labels, input.labels).ari;
  facts["products"] = result.products;
  timed.report(context, result.clusters == params.clusters ? 1 - facts["ari"] : 2, 1 - least_ari, facts);
}

/// The error is that of W c = c for a constant c. With `width` 0 it is chosen from the data.
void time_rbf(const Context& context, const Options& options, const std::string& name, double width) {
  const auto set = make_point_set<float>(
      context, generate<float>(context, figure(Shape::moons, options.at("points"))).points);
  if (width == 0) width = choose_rbf_width(context, set);
  const auto affinity = make_rbf_affinity(context, set, width);
  const auto constant = make_filled(context.exec, "miniclust::bench::constant", affinity->slots, 3.0F);
  const auto product = make_vector<float>(context.exec, "miniclust::bench::product", affinity->owned());
  const Measurement timed = measure(context, options, name, [&](StageRecord& work) {
    affinity->multiply(context, constant, product);
    work.flops = affinity->work(1).flops;
    work.bytes = affinity->work(1).bytes;
  });
  double error = 0;
  for (const float value : to_host(context.exec, product)) error += std::abs(value / 3 - 1);
  timed.report(context, error / static_cast<double>(product.size()), 1e-5,
               {{"points", options.at("points")}, {"width", width}});
}

}  // namespace

void run_pic(const Context& context, const Options& options) {
  PicParams paper;
  paper.affinity = PicAffinity::cosine;
  paper.iteration = PicIteration::classic;
  paper.max_iterations = 3;
  constexpr double any_ari = -0.5;  // The paper's set-up does not find these shapes.
  const double points = options.at("points");
  time_run(context, options, "paper_moons", figure(Shape::moons, points), paper, any_ari);
  time_run(context, options, "paper_circles", figure(Shape::circles, points), paper, any_ari);
  time_rbf(context, options, "rbf_product", 0);
  time_rbf(context, options, "rbf_product_all_pairs", 1);
  for (const double size : {points, options.at("large")}) {
    if (size == 0) continue;
    time_run(context, options, "default_moons", figure(Shape::moons, size), {}, 0.99);
    time_run(context, options, "default_gaussians", figure(Shape::gaussians, size), {}, 0.99);
    // Noise joins the rings into one long, thin graph, which is the slowest kind to converge.
    time_run(context, options, "default_noisy_circles", figure(Shape::circles, size, 0.02), {}, any_ari);
  }
  if (options.at("huge") > 0)
    time_run(context, options, "paper_moons", figure(Shape::moons, options.at("huge")), paper, any_ari);
}

}  // namespace miniclust::bench
