#include "core/density/clustering.hpp"
#include "miniapp/deck/common_keys.hpp"
#include "miniapp/methods/method.hpp"
#include "miniapp/methods/stored_model.hpp"

namespace miniclust::app {
namespace {

DensityParams params_of(const Job& job) {
  auto params = job.deck.read<DensityParams>();
  params.keep_reach = job.deck.flag("output.predictor");
  params.periodic = job.periodic;
  return params;
}

std::vector<MemoryNeed> plan(Job& job) {
  const DensityParams params = params_of(job);
  check_params(params, job.points, job.dimensions);
  return {{"the points and their graph",
           estimate_memory(params, job.points, job.dimensions, job.real_bytes(), job.comm.size()) +
               weight_bytes(job),
           "use more ranks"}};
}

template <class Real>
void run_in(Job& job) {
  const Context context = make_context(job);
  const Matrix<const Real> points = load_points<Real>(context, job);
  const Vector<const double> weights = load_weights(context, job);
  const DensityParams params = params_of(job);
  DensityResult<Real> result =
      compute(context, job, [&] { return cluster_density(context, points, params, weights); });
  put_labels(context, job, points, result.labels, result.clusters,
             {.weights = weights, .density = result.density});
  put_rows(context, job, "/strength", result.strengths);
  put_rows(context, job, "/density", result.density);
  job.result.set_attribute("units", std::string(result.physical ? "weight per unit volume" : "relative"),
                           "/density");
  job.result.put_rows("/clusters/parent", std::move(result.tree.parent));
  job.result.put_rows("/clusters/separation", std::move(result.tree.separation));
  job.result.put_rows("/clusters/border_density", std::move(result.tree.border_density));
  put_columns(job, result.model.columns);
  job.result.set_attribute("clusters", result.clusters, "/model");
  job.report.set("intrinsic_dimension", result.dimension);
  if (result.recall) job.report.set("recall", *result.recall);
  if (!params.keep_reach) return;
  put_predictor(context.exec, job, "points", points);
  put_predictor(context.exec, job, "labels", result.labels);
  put_predictor(context.exec, job, "strength", result.strengths);
  put_predictor(context.exec, job, "reach", result.reach);
}

template <class Real>
void predict_in(Job& job, const InputFile& stored) {
  const Context context = make_context(job);
  const ExecSpace& exec = context.exec;
  const std::string label = "miniclust::predict::known";
  const Matrix<const Real> known =
      to_device(exec, label, read_predictor<Real>(job, stored, "points"), job.dimensions);
  DensityResult<Real> fitted;
  fitted.labels = to_device(exec, label, read_predictor<Label>(job, stored, "labels"));
  fitted.strengths = to_device(exec, label, read_predictor<float>(job, stored, "strength"));
  fitted.reach = to_device(exec, label, read_predictor<Real>(job, stored, "reach"));
  fitted.clusters = static_cast<Label>(stored.attribute("clusters", "/model").at(0));
  fitted.model = {params_of(job).metric, read_columns(stored, job.dimensions)};
  const Matrix<const Real> points = load_points<Real>(context, job);
  const auto result = compute(context, job, [&] { return predict_density(context, known, fitted, points); });
  put_labels(context, job, points, result.labels, result.clusters, {.weights = load_weights(context, job)});
  put_rows(context, job, "/strength", result.strengths);
}

}  // namespace

Method density_method() {
  return {.name = "density",
          .summary = "clusters of any shape in any dimension; finds the count and the noise",
          .keys = keys_of<DensityParams>({weights_key()}),
          .allows_shift = [](const Deck& deck) { return !deck.is("input.metric", "cosine"); },
          .wraps = [](const Deck& deck) { return !deck.is("input.metric", "cosine"); },
          .plan = plan,
          .run = [](Job& job) { job.is_double() ? run_in<double>(job) : run_in<float>(job); },
          .predict =
              [](Job& job, const InputFile& stored) {
                job.is_double() ? predict_in<double>(job, stored) : predict_in<float>(job, stored);
              }};
}

}  // namespace miniclust::app
