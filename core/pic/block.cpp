// Chebyshev-filtered subspace iteration, started from the same on ever coarser graphs.

#include <algorithm>
#include <cmath>

#include "core/parallel/stage.hpp"
#include "core/pic/iteration.hpp"
#include "core/pic/subspace.hpp"

namespace miniclust {
namespace {

constexpr double default_tolerance = 0.02;
constexpr int default_sparse_products = 100000;
constexpr int default_rbf_products = 5000;
/// A coarse graph's eigenvectors are no nearer than this to the finer one's.
constexpr double coarse_tolerance = 0.05;
constexpr int coarse_products = 5000;
/// Coarsening ends at this many vertices for each vector.
constexpr int coarsest_rows_per_vector = 32;
/// Removes the steps between aggregates, which would inflate the Ritz values.
constexpr Filter smoother{0.1, 10};
/// Eigenvalues of L below this are those of components, as far as rounding can tell.
constexpr double null_value = 1e-10;
/// Bounds on the logarithm of what a round amplifies. Beyond the upper one the vectors grow too alike.
constexpr double least_growth = 2.5;
constexpr double most_growth = 6;
/// Within this many tolerances, as a coarser graph's solution usually is, a round amplifies the wanted
/// vectors by just that logarithm. It is enough to measure their error, for about half the work.
constexpr double probe_error = 4;
constexpr double probe_growth = 1.35;
constexpr int steps_between_checkpoints = 16;

struct Goal {
  int wanted = 0;
  double tolerance = 0;
  int max_products = 0;
};

/// Where the iteration on one graph stands.
struct Progress {
  Filter filter;
  int done = 0;  ///< Steps of `filter`.
  int products = 0;
  double error = 0;            ///< The estimated angle from the eigenvectors.
  std::vector<double> values;  ///< The Ritz values of L.

  [[nodiscard]] std::vector<double> stored() const {
    return {filter.cut, static_cast<double>(filter.degree), static_cast<double>(done),
            static_cast<double>(products)};
  }
  void restore(const std::vector<double>& from) {
    filter = {from.at(0), static_cast<int>(from.at(1))};
    done = static_cast<int>(from.at(2));
    products = static_cast<int>(from.at(3));
  }
};

/// Damps all above the last Ritz value, by about as much as the error has yet to fall.
Filter plan_filter(const Progress& progress, const Goal& goal) {
  Filter filter{std::clamp(progress.values.back(), null_value, 1.5), 0};
  const double wanted_rate = std::max(filter.rate(progress.values[goal.wanted - 1]), 0.01 * filter.rate(0));
  const double needed =
      std::log(4 * std::max(1.0, progress.error / goal.tolerance)) * filter.rate(0) / wanted_rate;
  double degree = std::ceil(std::clamp(needed, least_growth, most_growth) / filter.rate(0));
  if (progress.error <= probe_error * goal.tolerance && probe_growth / wanted_rate < 0.7 * degree)
    degree = std::ceil(probe_growth / wanted_rate);
  filter.degree = static_cast<int>(std::min<double>(degree, goal.max_products - progress.products));
  return filter;
}

/// The filter has just raised wanted vector i over all that lies outside the block by a factor F.
/// If that turned it by the angle a, it was about a F / (F - 1) off, and is now a / (F - 1) off.
double estimate_error(const Progress& progress, const std::vector<double>& sines, int wanted) {
  const Filter& filter = progress.filter;
  // With no gap F is 1, and any vectors of that eigenvalue will do, once a whole round leaves them alone.
  const double least_excess = filter.degree * filter.rate(0) >= least_growth ? 0.25 : 1e-6;
  double error = 0;
  for (int i = 0; i < wanted; ++i) {
    const double tangent = sines[i] / std::sqrt(std::max(1 - sines[i] * sines[i], 1e-12));
    const double factor = filter.gain(progress.values[i]) / filter.gain(progress.values.back());
    error = std::max(error, tangent / std::max(factor - 1, least_excess));
  }
  return error;
}

template <class Real>
bool has_converged(const Subspace<Real>& space, const Progress& progress, const Goal& goal) {
  const std::vector<double>& values = progress.values;
  if (std::ssize(values) >= space.active() || std::ssize(values) <= goal.wanted) return true;
  // A vector's squared angle from the span of the eigenvectors below v is at most its own value over v.
  const double last_wanted = values[goal.wanted - 1];
  return (progress.products > 0 && progress.error <= goal.tolerance) || last_wanted <= null_value ||
         last_wanted <= goal.tolerance * goal.tolerance * values.back();
}

/// Runs rounds of a filter and Rayleigh-Ritz; the first may be under way. `pause` is called between steps.
template <class Real, class Pause>
bool iterate(const Context& context, Subspace<Real>& space, Progress& progress, const Goal& goal,
             double first_error, const Pause& pause) {
  if (progress.done == 0) {
    progress.values = space.rayleigh_ritz();
    progress.error = first_error;
  }
  for (;;) {
    if (progress.done == 0) {
      if (has_converged(space, progress, goal)) return true;
      if (progress.products >= goal.max_products) return false;
      progress.filter = plan_filter(progress, goal);
      copy(context.exec, space.previous, space.vectors);
    }
    while (progress.done < progress.filter.degree) {
      space.filter_step(progress.filter, progress.done++);
      if (++progress.products % steps_between_checkpoints == 0) pause();
    }
    progress.done = 0;
    progress.values = space.rayleigh_ritz();
    if (std::ssize(progress.values) > goal.wanted)
      progress.error = estimate_error(progress, space.angles_from_previous(), goal.wanted);
  }
}

/// A subspace over `affinity` that holds a coarser graph's solution, or else random vectors, and a
/// guess at its error.
template <class Real>
std::pair<Subspace<Real>, double> start(const Context& context, const Affinity<Real>& affinity,
                                        const PicParams& params, StageRecord& work) {
  const int width = block_width(params.clusters);
  std::unique_ptr<CoarseLevel<Real>> level;
  if (context.comm.sum(affinity.owned()) > 4 * coarsest_rows_per_vector * width)
    level = affinity.coarsen(context);
  Matrix<Real> coarse;
  if (level) {
    auto [space, error] = start(context, *level->affinity, params, work);
    Progress progress;
    iterate(context, space, progress, {params.clusters, coarse_tolerance, coarse_products}, error,
            [&] { offer_empty_checkpoint(context); });
    work.counts["coarse_products"] += progress.products;
    coarse = space.vectors;
    if (space.active() < 2 * width || std::ssize(progress.values) < width) level.reset();
  }
  Subspace<Real> space(context, affinity, width, work);
  if (!level) {
    space.randomize(params.seed);
    return {space, std::sqrt(static_cast<double>(space.active()))};
  }
  space.prolong(*level, coarse);
  for (int done = 0; done < smoother.degree; ++done) space.filter_step(smoother, done);
  return {space, 1.2 * coarse_tolerance};
}

}  // namespace

template <class Real>
PicResult<Real> iterate_block(const Context& context, const Affinity<Real>& affinity,
                              const ToRows<Real>& to_rows, const PicParams& params) {
  Stage stage(context, "iterate");
  const Snapshot* snapshot = restored_iteration(context);
  auto started =
      snapshot != nullptr
          ? std::pair(Subspace<Real>(context, affinity, block_width(params.clusters), stage.record), 0.0)
          : start(context, affinity, params, stage.record);
  Subspace<Real>& space = started.first;
  Progress progress;
  if (snapshot != nullptr) {
    progress.restore(snapshot->shared.at("progress"));
    restore_vectors(context, snapshot->rows.at("vectors"), affinity, space.vectors);
    restore_vectors(context, snapshot->rows.at("velocity"), affinity, space.velocity);
    restore_vectors(context, snapshot->rows.at("previous"), affinity, space.previous);
  }
  const auto offer_checkpoint = [&] {
    if (!context.observer->checkpoint_due()) return;
    const auto saved = [&](const Matrix<Real>& vectors) {
      return to_row_array(context.exec, to_rows(head(vectors, affinity.owned())));
    };
    context.observer->save_checkpoint({{{"progress", progress.stored()}},
                                       {{"vectors", saved(space.vectors)},
                                        {"velocity", saved(space.velocity)},
                                        {"previous", saved(space.previous)}}});
  };

  const int default_products =
      params.affinity == PicAffinity::rbf ? default_rbf_products : default_sparse_products;
  const Goal goal{params.clusters, params.tolerance.value_or(default_tolerance),
                  params.max_iterations.value_or(default_products)};
  PicResult<Real> result;
  result.converged = iterate(context, space, progress, goal, started.second, offer_checkpoint);
  result.embedding = space.unit_rows(params.clusters);
  for (const double value : progress.values) result.eigenvalues.push_back(1 - value);
  stage.record.iterations = result.products = progress.products;
  return result;
}

MINICLUST_INSTANTIATE(iterate_block);

}  // namespace miniclust
