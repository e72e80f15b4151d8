#include "core/sparse_grid/tune.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/metrics/agreement.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/atomics.hpp"
#include "core/portable/errors.hpp"
#include "core/sparse_grid/landscape.hpp"
#include "core/sparse_grid/problem.hpp"

namespace miniclust {
namespace {

/// Looks for the maximum of `score` with `trials` calls: first at the `starts`, which are two or
/// more, and then always halfway across the wider gap beside the best so far. Past the outermost
/// trial, the gap is taken to be twice the last one.
void maximize_by_bisection(const std::vector<double>& starts, int trials,
                           const std::function<double(double)>& score) {
  std::map<double, double> tried;
  for (int trial = 0; trial < trials; ++trial) {
    double x = trial < std::ssize(starts) ? starts[trial] : 0;
    if (trial >= std::ssize(starts)) {
      const auto best = std::ranges::max_element(tried, {}, [](const auto& entry) { return entry.second; });
      const auto next = std::next(best);
      const double left =
          best == tried.begin() ? 2 * (next->first - best->first) : best->first - std::prev(best)->first;
      const double right = next == tried.end() ? 2 * left : next->first - best->first;
      x = best->first + (right > left ? right : -left) / 2;
    }
    tried[x] = score(x);
  }
}

/// The share of the edges that lie inside clusters, less the share expected if edges were placed at
/// random. Noise is in no cluster. `neighbors` is (vertices, k), in slots of `halo`; labels are below
/// `count`.
double modularity(const Context& context, const Halo& halo, const Matrix<const LocalId>& neighbors,
                  const Vector<const Label>& labels, Label count) {
  const ExecSpace& exec = context.exec;
  const Vector<const Label> all = halo.with_ghosts(context, labels);
  const auto sums = make_matrix<std::int64_t>(exec, "miniclust::modularity::sums", count, 2);
  fill(exec, sums, 0);
  add_by_key(
      exec, "miniclust::modularity::count", labels.size(), sums,
      KOKKOS_LAMBDA(std::int64_t v, std::int64_t* terms) {
        terms[0] = 1;
        for (int j = 0; j < neighbors.extent_int(1); ++j)
          terms[1] += neighbors(v, j) >= 0 && all(neighbors(v, j)) == all(v) ? 1 : 0;
        return all(v);
      });
  const std::vector<std::int64_t> totals = all_reduce_to_host(context, sums, Combine::sum);
  std::vector<double> sizes;
  std::int64_t inside = 0;
  for (std::size_t i = 0; i < totals.size(); i += 2) {
    sizes.push_back(static_cast<double>(totals[i]) / static_cast<double>(halo.total()));
    inside += totals[i + 1];
  }
  std::sort(sizes.begin(), sizes.end());  // The labels' order may depend on the ranks; the sum must not.
  double score = static_cast<double>(inside) / static_cast<double>(halo.total() * neighbors.extent_int(1));
  for (const double size : sizes) score -= size * size;
  return score;
}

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
      maximize_by_bisection({0, -1, -2, -3.5, -5}, threshold_trials_, [&](double exponent) {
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
    solve_density<Real>(context_, problem_.params, problem_.estimate, mass_);
  }

  [[nodiscard]] double score(const DensityGraph<Real>& weighted, double threshold) const {
    const Components found = components_above(context_, weighted.graph, weighted.basins, threshold,
                                              problem_.set.multiplicity, problem_.least_component());
    if (truth_)
      return measure_agreement(context_, problem_.to_rows(context_, found.labels, noise_label), *truth_).ari;
    return modularity(context_, problem_.halo, problem_.neighbors, found.labels, found.count);
  }

  const Context& context_;
  Problem<Real>& problem_;
  const std::optional<Vector<const Label>>& truth_;
  int threshold_trials_;
  std::shared_ptr<MassMatrix> mass_;  ///< It does not depend on lambda.
};

}  // namespace

template <class Real>
Tuning<Real> tune_sparse_grid(const Context& context, const Matrix<const Real>& points,
                              const std::optional<Vector<const Label>>& truth, const SparseGridParams& params,
                              const TuneParams& tune, const Vector<const double>& weights) {
  if (params.refine.by == Refinement::surplus && params.refine.steps > 0)
    throw InputError(
        "tune keeps one grid for every lambda, but refinement by surplus depends on lambda; use "
        "sparse_grid.refine.by: data");
  if (params.lambda == 0 && tune.lambdas.empty())
    throw InputError("tune searches around sparse_grid.lambda, which is 0; raise it, or list tune.lambdas");
  SparseGridParams fixed = params;
  fixed.threshold = {Threshold::Kind::density, 0};
  if (!tune.lambdas.empty()) fixed.lambda = tune.lambdas.front();
  Problem<Real> problem = prepare_problem(context, points, fixed, weights);

  Tuner<Real> tuner(context, problem, truth, tune.threshold_trials);
  for (const double lambda : tune.lambdas) tuner.try_lambda(lambda);
  if (const double start = problem.params.lambda.value_or(0); tune.lambdas.empty())
    maximize_by_bisection({0, 1, -1}, tune.lambda_trials, [&](double exponent) {
      return tuner.try_lambda(start * std::pow(10.0, exponent));
    });

  problem.params.lambda = tuner.best.lambda;
  problem.params.threshold.value = tuner.best.threshold;
  problem.estimate = std::move(tuner.best_estimate);
  return {tuner.trials, tuner.best, find_clusters(context, std::move(problem))};
}

MINICLUST_INSTANTIATE(tune_sparse_grid);

}  // namespace miniclust
