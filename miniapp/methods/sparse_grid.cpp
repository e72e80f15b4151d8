#include "core/portable/errors.hpp"
#include "core/portable/select.hpp"
#include "core/sparse_grid/predict.hpp"
#include "core/sparse_grid/tune.hpp"
#include "miniapp/deck/common_keys.hpp"
#include "miniapp/device/data.hpp"
#include "miniapp/methods/method.hpp"
#include "miniapp/methods/sparse_grid_deck.hpp"
#include "miniapp/methods/sparse_grid_model.hpp"
#include "miniapp/methods/stored_model.hpp"

namespace miniclust::app {
namespace {

std::vector<MemoryNeed> plan(Job& job) {
  const SparseGridParams params = sparse_grid_params(job);
  if (params.neighbors && *params.neighbors >= job.points)
    job.deck.fail("sparse_grid.neighbors", concat("is ", *params.neighbors, ", but there are only ",
                                                  job.points, " points; use 1 to ", job.points - 1));
  check_params(params, job.points, job.dimensions);
  const SparseGridMemory memory =
      estimate_memory(params, job.points, job.dimensions, job.real_bytes(), job.comm.size());
  return {{"the grid", memory.grid_bytes, "lower sparse_grid.level"},
          {"the points", memory.point_bytes + weight_bytes(job),
           "use more ranks, or lower sparse_grid.neighbors"}};
}

/// Returns the deck that fixes the result's parameters.
template <class Real>
Deck put_result(const Context& context, Job& job, const Matrix<const Real>& points,
                const Vector<const double>& weights, const SparseGridResult<Real>& result) {
  Deck fixed = record_choices(job, result.used);
  job.report.set("converged", result.converged);
  if (result.recall) job.report.set("recall", *result.recall);
  put_labels(context, job, points, result.labels, result.clusters,
             {.weights = weights, .density = convert<double>(context.exec, result.density)});
  put_rows(context, job, "/strength", result.strengths);
  put_rows(context, job, "/density", result.density);
  put_model(job, result.model);
  job.result.set_attribute("clusters", result.clusters, "/model");
  put_tree(job, result.tree);
  put_rows(context, job, "/tree/leaf", result.leaf);
  if (result.used.threshold.kind == Threshold::Kind::density)
    job.result.set_attribute("threshold", result.used.threshold.value, "/model");
  if (result.used.keep_reach) {
    put_predictor(context.exec, job, "points", points);
    put_predictor(context.exec, job, "labels", result.labels);
    put_predictor(context.exec, job, "reach", result.reach);
  }
  return fixed;
}

template <class Real>
void run_in(Job& job) {
  const Context context = make_context(job);
  const Matrix<const Real> points = load_points<Real>(context, job);
  const SparseGridParams params = sparse_grid_params(job);
  const Vector<const double> weights = load_weights(context, job);
  put_result(context, job, points, weights,
             compute(context, job, [&] { return cluster_sparse_grid(context, points, params, weights); }));
}

template <class Real>
void tune_in(Job& job) {
  const Context context = make_context(job);
  const Matrix<const Real> points = load_points<Real>(context, job);
  const Vector<const double> weights = load_weights(context, job);
  const auto truth = job.has_truth() ? std::optional(load_truth(context, job)) : std::nullopt;
  const Tuning<Real> tuning = compute(context, job, [&] {
    return tune_sparse_grid(context, points, truth, sparse_grid_params(job), job.deck.read<TuneParams>(),
                            weights);
  });
  job.best_deck = put_result(context, job, points, weights, tuning.result);

  job.report.set("score", std::string(truth ? "ari" : "modularity"));
  job.report.set("best_score", tuning.best.score);
  for (const auto& [name, field] :
       {std::pair("lambda", &Trial::lambda), {"threshold", &Trial::threshold}, {"score", &Trial::score}}) {
    std::vector<double> column;
    for (const Trial& trial : tuning.trials) {
      job.report.set(concat("trials/", column.size(), "/", name), trial.*field);
      column.push_back(trial.*field);
    }
    job.result.put(concat("/tune/", name), column);
  }
}

template <class Real>
SparseGridPredictor<Real> read_known(const ExecSpace& exec, const Job& job, const InputFile& stored) {
  const std::string label = "miniclust::predict::known";
  const auto points = to_device(exec, label, read_predictor<Real>(job, stored, "points"), job.dimensions);
  return {read_model(stored, job.dimensions),
          stored.has_attribute("threshold", "/model")
              ? std::optional(stored.attribute("threshold", "/model").at(0))
              : std::nullopt,
          points, to_device(exec, label, read_predictor<Label>(job, stored, "labels")),
          to_device(exec, label, read_predictor<Real>(job, stored, "reach"))};
}

template <class Real>
void predict_in(Job& job, const InputFile& stored) {
  const Context context = make_context(job);
  const SparseGridPredictor<Real> known = read_known<Real>(context.exec, job, stored);
  const Matrix<const Real> points = load_points<Real>(context, job);
  const auto prediction = compute(context, job, [&] { return predict_sparse_grid(context, known, points); });
  put_labels(context, job, points, prediction.labels,
             static_cast<Label>(stored.attribute("clusters", "/model").at(0)),
             {.weights = load_weights(context, job)});
  put_rows(context, job, "/density", prediction.density);
}

}  // namespace

Method sparse_grid_method() {
  return {.name = "sparse_grid",
          .summary = "density clustering on a sparse grid; finds the count and the noise",
          .keys = keys_of<SparseGridParams, TuneParams>({weights_key()}),
          .allows_shift = [](const Deck& deck) { return !deck.is("input.scaling", "none"); },
          .plan = plan,
          .run = [](Job& job) { job.is_double() ? run_in<double>(job) : run_in<float>(job); },
          .tune = [](Job& job) { job.is_double() ? tune_in<double>(job) : tune_in<float>(job); },
          .predict =
              [](Job& job, const InputFile& stored) {
                job.is_double() ? predict_in<double>(job, stored) : predict_in<float>(job, stored);
              }};
}

}  // namespace miniclust::app
