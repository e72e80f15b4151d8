#include "core/sparse_grid/tune.hpp"

#include <cmath>

#include "core/metrics/agreement.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"
#include "core/sparse_grid/landscape.hpp"
#include "core/sparse_grid/modularity.hpp"
#include "core/sparse_grid/peak_search.hpp"
#include "core/sparse_grid/problem.hpp"

namespace miniclust {
namespace {

template <class Real>
class Tuner {
 public:
  Tuner(const Context& context, Problem<Real>& problem, const std::optional<Vector<const Label>>& truth,
        int threshold_trials)
      : context_(context), problem_(problem), truth_(truth), threshold_trials_(threshold_trials) {}

  /// The best score over thresholds, which are searched by their logarithm below the mean density.
  double try_lambda(double lambda) {
    if (lambda != problem_.params.lambda) solve_with(lambda);
    DensityGraph<Real> weighted(context_, problem_);
    const double mean = problem_.estimate.mean;
    Trial best_here{lambda, 0, -1};
    {
      Stage stage(context_, "components");
      search_for_peak({0, -1, -2, -3.5, -5}, threshold_trials_, [&](double exponent) {
        const double threshold = mean * std::exp2(exponent);
        const Trial& trial = trials.emplace_back(Trial{lambda, threshold, score(weighted, threshold)});
        if (trial.score > best_here.score) best_here = trial;
        return trial.score;
      });
      stage.record.iterations = threshold_trials_;
      weighted.report(stage.record);
    }
    context_.observer->note(
        concat("lambda ", lambda, ": threshold ", best_here.threshold, " scores ", best_here.score));
    if (best_here.score > best.score) {
      best = best_here;
      best_estimate = problem_.estimate;
    }
    return best_here.score;
  }

  std::vector<Trial> trials;
  Trial best{0, 0, -2};
  DensityEstimate best_estimate;

 private:
  /// From zero, as a run with this lambda would.
  void solve_with(double lambda) {
    problem_.params.lambda = lambda;
    problem_.estimate.model.alpha.clear();
    solve_density<Real>(context_, problem_.params, problem_.estimate);
  }

  [[nodiscard]] double score(const DensityGraph<Real>& weighted, double threshold) const {
    const Components found =
        components_above(context_, weighted.graph, weighted.basins, threshold, problem_.set.multiplicity,
                         problem_.params.min_cluster_size.value_or(paper_min_cluster_size));
    if (truth_) return measure_agreement(context_, problem_.set.to_rows(context_, found.labels), *truth_).ari;
    return modularity(context_, problem_.halo, problem_.neighbors, found.labels, found.count);
  }

  const Context& context_;
  Problem<Real>& problem_;
  const std::optional<Vector<const Label>>& truth_;
  int threshold_trials_;
};

}  // namespace

template <class Real>
Tuning<Real> tune_sparse_grid(const Context& context, const Matrix<const Real>& points,
                              const std::optional<Vector<const Label>>& truth, const SparseGridParams& params,
                              const TuneParams& tune) {
  if (params.refine.by == Refinement::surplus && params.refine.steps > 0)
    throw InputError(
        "tune keeps one grid for every lambda, but refinement by surplus depends on lambda; use "
        "sparse_grid.refine.by: data");
  if (params.lambda == 0 && tune.lambdas.empty())
    throw InputError("tune searches around sparse_grid.lambda, which is 0; raise it, or list tune.lambdas");
  SparseGridParams fixed = params;
  fixed.threshold = {Threshold::Kind::density, 0};
  if (!tune.lambdas.empty()) fixed.lambda = tune.lambdas.front();
  Problem<Real> problem = pose_problem(context, points, fixed);

  Tuner<Real> tuner(context, problem, truth, tune.threshold_trials);
  for (const double lambda : tune.lambdas) tuner.try_lambda(lambda);
  if (const double start = problem.params.lambda.value_or(0); tune.lambdas.empty())
    search_for_peak({0, 1, -1}, tune.lambda_trials,
                    [&](double exponent) { return tuner.try_lambda(start * std::pow(10.0, exponent)); });

  problem.params.lambda = tuner.best.lambda;
  problem.params.threshold.value = tuner.best.threshold;
  problem.estimate = std::move(tuner.best_estimate);
  return {tuner.trials, tuner.best, find_clusters(context, std::move(problem))};
}

template Tuning<float> tune_sparse_grid(const Context&, const Matrix<const float>&,
                                        const std::optional<Vector<const Label>>&, const SparseGridParams&,
                                        const TuneParams&);
template Tuning<double> tune_sparse_grid(const Context&, const Matrix<const double>&,
                                         const std::optional<Vector<const Label>>&, const SparseGridParams&,
                                         const TuneParams&);

}  // namespace miniclust
