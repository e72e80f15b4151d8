#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/fuzzy/dfcm.hpp"
#include "core/fuzzy/fcm.hpp"
#include "core/portable/errors.hpp"
#include "miniapp/deck/common_keys.hpp"
#include "miniapp/device/data.hpp"
#include "miniapp/methods/method.hpp"

namespace miniclust::app {
namespace {

template <class Params>
Params read_params(const Job& job) {
  if (job.generator && job.deck.given("fcm.initial_centers"))
    job.deck.fail("fcm.initial_centers", "names a dataset, but the points are generated");
  auto params = job.deck.read<Params>();
  params.memberships = false;  // put_memberships finds them.
  return params;
}

/// Call it after the points are loaded for initial centres in their frame.
FcmParams fcm_params(Job& job) {
  const Deck& deck = job.deck;
  auto params = read_params<FcmParams>(job);
  if (deck.has("fcm.initial_centers")) {
    const std::string& name = deck.text("fcm.initial_centers");
    std::vector<GlobalId> shape = job.input().shape(name);
    if (shape.size() == 1) shape.push_back(1);
    if (shape.size() != 2 || shape[1] != job.dimensions || shape[0] < 2 || shape[0] > max_fuzzy_clusters)
      deck.fail("fcm.initial_centers",
                concat("must have 2 to ", max_fuzzy_clusters, " rows of ", job.dimensions, " columns"));
    if (!deck.has("fcm.clusters")) params.min_clusters = params.max_clusters = static_cast<int>(shape[0]);
    if (params.min_clusters != shape[0] || params.max_clusters != shape[0])
      deck.fail("fcm.clusters", concat("must be ", shape[0], ", as fcm.initial_centers has that many rows"));
    params.initial_centers = job.from_input_units(job.input().read<double>(name));
  }
  validate(params);
  return params;
}

DfcmParams dfcm_params(const Job& job) {
  const auto params = read_params<DfcmParams>(job);
  validate(params);
  if (params.variant == DfcmVariant::paper) check_literal_length(job.points);
  return params;
}

double point_bytes(const Job& job, const FuzzyParams& params, int clusters, int workers) {
  return estimate_memory(params, clusters, job.points, job.dimensions, job.deck.has("input.weights"),
                         job.real_bytes(), job.comm.size(), on_gpu, workers)
      .point_bytes;
}

std::vector<MemoryNeed> plan_fcm(Job& job) {
  const FcmParams params = fcm_params(job);
  if (params.min_clusters > job.points)
    job.deck.fail("fcm.clusters",
                  concat("asks for ", params.min_clusters, ", but there are only ", job.points, " points"));
  const auto bytes = [&job, params](int threads) {
    return point_bytes(job, params, params.max_clusters, on_gpu ? gpu_workers : threads);
  };
  return {{"the points", bytes(1), "use more ranks", bytes}};
}

std::vector<MemoryNeed> plan_dfcm(Job& job) {
  const DfcmParams params = dfcm_params(job);
  // The count costs no device memory.
  return {{"the points", point_bytes(job, params, params.min_clusters, 0), "use more ranks"}};
}

/// The memberships are computed as they are written, a piece at a time. A piece fits in the memory that the
/// run has given back by then, so the peak does not depend on the cluster count.
template <class Real>
void put_memberships(const ExecSpace& exec, Job& job, const Matrix<const Real>& points,
                     const FuzzyModel& model) {
  constexpr std::size_t least_piece_values = 1 << 14;
  constexpr std::size_t most_piece_values = on_gpu ? 1 << 26 : 1 << 20;
  const auto make_piece = [exec, &job, points, model](RowRange wanted) {
    const RowRange loaded = loaded_rows(job, wanted);
    const double start = elapsed_seconds();
    const Matrix<Real> piece = find_memberships<Real>(
        exec, model,
        Kokkos::subview(points, std::pair(loaded.first, loaded.first + loaded.count), Kokkos::ALL));
    exec.fence("miniclust::write::memberships");
    job.compute_seconds += elapsed_seconds() - start;
    return rows_on_host(exec, job, piece, wanted);
  };
  const std::size_t columns = model.clusters();
  job.result.put_array("/memberships",
                       {.type = element_type<Real>(),
                        .data = nullptr,
                        .rows = points.extent(0) + job.skipped.size(),
                        .columns = columns,
                        .distributed = true,
                        .make_piece = make_piece,
                        .piece_rows = std::clamp(points.size(), least_piece_values, most_piece_values) /
                                      (columns + points.extent(1) + 2)});
}

template <class Real>
void put_assignment(const Context& context, Job& job, const Matrix<const Real>& points,
                    const FuzzyClustering<Real>& result, const Vector<const double>& weights) {
  put_labels(context, job, points, result.labels, result.model.clusters(), {.weights = weights});
  job.result.put("/centers", job.to_input_units(result.model.centers), job.dimensions);
  if (job.deck.flag("output.memberships")) put_memberships(context.exec, job, points, result.model);
}

/// /model/centers and the scaling's origin are relative to /model/offset.
void put_model(Job& job, const FuzzyModel& model) {
  job.result.put("/model/centers", model.centers, job.dimensions);
  job.result.put("/model/scaling/origin", model.frame.origin);
  job.result.put("/model/scaling/factor", model.frame.factor);
  job.result.set_attribute("fuzzifier", model.fuzzifier, "/model");
  job.report.set("fuzzifier", model.fuzzifier);
}

/// The report has the chosen scores at its top; it and the result have every candidate's under `scores`.
void put_scores(Job& job, const FuzzyScores& chosen, const std::vector<FuzzyScores>& candidates) {
  job.report.set("converged", chosen.converged);
  job.report.set("iterations", chosen.iterations);
  std::vector<std::int32_t> counts;
  for (const FuzzyScores& scores : candidates) {
    const std::string place = concat("scores/", counts.size(), "/");
    job.report.set(place + "clusters", counts.emplace_back(scores.clusters));
    job.report.set(place + "iterations", scores.iterations);
    job.report.set(place + "converged", scores.converged);
    job.report.set(place + "collapsed", scores.collapsed);
  }
  job.result.put("/scores/clusters", counts);
  for (const auto& [name, field] :
       {std::pair{"objective", &FuzzyScores::objective},
        {"xie_beni", &FuzzyScores::xie_beni},
        {"xie_beni_unsquared", &FuzzyScores::xie_beni_unsquared},
        {"partition_coefficient", &FuzzyScores::partition_coefficient},
        {"modified_partition_coefficient", &FuzzyScores::modified_partition_coefficient}}) {
    job.report.set(name, chosen.*field);
    std::vector<double> values;
    for (const FuzzyScores& scores : candidates) {
      job.report.set(concat("scores/", values.size(), "/", name), scores.*field);
      values.push_back(scores.*field);
    }
    job.result.put(concat("/scores/", name), values);
  }
  job.result.set_attribute("objective", chosen.objective, "/model");
}

/// The weights, and the power of two that they were divided by because they lay too far from 1 for `Real`.
template <class Real>
std::pair<Vector<const Real>, double> load_scaled_weights(const Context& context, Job& job) {
  if (!job.weight_table) return {{}, 1};
  const std::vector<double> weights = read_weights(job);
  const double largest = job.comm.max(weights.empty() ? 0 : std::ranges::max(weights));
  const bool extreme = largest > 0 && std::abs(std::ilogb(largest)) > 40;
  const double unit = extreme ? std::ldexp(1.0, std::ilogb(largest)) : 1;
  std::vector<Real> scaled(weights.size());
  std::ranges::transform(weights, scaled.begin(),
                         [unit](double weight) { return static_cast<Real>(weight / unit); });
  return {to_device(context.exec, "miniclust::read::weights", scaled), unit};
}

template <class Real>
void run_in(Job& job) {
  const Context context = make_context(job);
  const Matrix<const Real> points = load_points<Real>(context, job);
  Vector<const Real> weights;
  double weight_unit = 1;
  std::tie(weights, weight_unit) = load_scaled_weights<Real>(context, job);
  FuzzyClustering<Real> result;
  if (job.deck.is("method", "fcm")) {
    const FcmParams params = fcm_params(job);
    result = compute(context, job, [&] { return cluster_fcm(context, points, weights, params); });
  } else {
    const DfcmParams params = dfcm_params(job);
    result = compute(context, job, [&] { return cluster_dfcm(context, points, weights, params); });
    result.candidates = {result.scores};
  }
  weights = {};
  result.scores.objective *= weight_unit;
  for (FuzzyScores& scores : result.candidates) scores.objective *= weight_unit;
  put_assignment(context, job, points, result, load_weights(context, job));
  put_model(job, result.model);
  put_scores(job, result.scores, result.candidates);
}

template <class Real>
void predict_in(Job& job, const InputFile& stored) {
  const std::vector<double> fuzzifier = stored.attribute("fuzzifier", "/model");
  const FuzzyModel model{
      stored.read<double>("/model/centers"),
      fuzzifier.empty() ? 0 : fuzzifier[0],
      {stored.read<double>("/model/scaling/origin"), stored.read<double>("/model/scaling/factor")}};
  const Context context = make_context(job);
  const Matrix<const Real> points = load_points<Real>(context, job);
  put_assignment(context, job, points,
                 compute(context, job, [&] { return predict_fuzzy(context, model, points, false); }),
                 load_weights(context, job));
}

void run(Job& job) { job.is_double() ? run_in<double>(job) : run_in<float>(job); }

void predict(Job& job, const InputFile& stored) {
  job.is_double() ? predict_in<double>(job, stored) : predict_in<float>(job, stored);
}

}  // namespace

Method fcm_method() {
  return {.name = "fcm",
          .summary = "fuzzy c-means, for one cluster count or the best of a range",
          .keys = keys_of<FcmParams>(
              {Key("fcm.initial_centers", "", "A c x d dataset of the input file. Unset: k-means++.").text(),
               weights_key()}),
          .plan = plan_fcm,
          .run = run,
          .predict = predict};
}

Method dfcm_method() {
  return {.name = "dfcm",
          .summary = "dynamic fuzzy c-means; takes the rows as a stream and finds the count",
          .keys = keys_of<DfcmParams>({weights_key()}),
          .plan = plan_dfcm,
          .run = run,
          .predict = predict};
}

}  // namespace miniclust::app
