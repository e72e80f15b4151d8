#include "core/fuzzy/fcm.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fuzzy/assign.hpp"
#include "core/fuzzy/center_update.hpp"
#include "core/fuzzy/validity.hpp"
#include "core/kmeans/kmeans.hpp"
#include "core/numerics/scaling.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

constexpr int max_reseeds = 2;
/// Every index is at its best with a centre on each point, so a range of counts ends well before that.
constexpr int least_rows_per_cluster = 3;
/// Comparing all pairs of centres is left out of most iterations.
constexpr int iterations_per_collapse_check = 8;

double cost_of(const FuzzyScores& scores, Validity validity) {
  const Kokkos::Array indices{scores.xie_beni, scores.xie_beni_unsquared, scores.partition_coefficient,
                              scores.modified_partition_coefficient};
  return as_cost(validity, indices[static_cast<int>(validity)]);
}

/// Everything that a run has found so far. It is the checkpoint.
struct Progress {
  double fuzzifier = 0;
  std::vector<FuzzyScores> candidates;  ///< The counts that are finished.
  std::vector<double> best_centers;
  // The count in hand:
  std::vector<double> centers;  ///< Empty until it is seeded.
  std::vector<double> spreads;  ///< As last measured, or infinity.
  int iterations = 0;           ///< Since it was last seeded.
  int reseeds = 0;

  static constexpr int score_fields = 9;

  [[nodiscard]] Snapshot save() const {
    std::vector<double> scores;
    for (const FuzzyScores& s : candidates)
      scores.insert(scores.end(),
                    {1.0 * s.clusters, static_cast<double>(s.iterations), s.converged ? 1.0 : 0.0,
                     s.collapsed ? 1.0 : 0.0, s.objective, s.xie_beni, s.xie_beni_unsquared,
                     s.partition_coefficient, s.modified_partition_coefficient});
    return {{{"fcm_state", {fuzzifier, 1.0 * iterations, 1.0 * reseeds}},
             {"fcm_scores", scores},
             {"fcm_best_centers", best_centers},
             {"fcm_centers", centers},
             {"fcm_spreads", spreads}},
            {}};
  }

  static Progress restore(const Snapshot& snapshot) {
    const auto& state = snapshot.shared.at("fcm_state");
    Progress progress{state.at(0),
                      {},
                      snapshot.shared.at("fcm_best_centers"),
                      snapshot.shared.at("fcm_centers"),
                      snapshot.shared.at("fcm_spreads"),
                      static_cast<int>(state.at(1)),
                      static_cast<int>(state.at(2))};
    const auto& scores = snapshot.shared.at("fcm_scores");
    for (auto s = scores.begin(); scores.end() - s >= score_fields; s += score_fields)
      progress.candidates.push_back({static_cast<int>(s[0]), static_cast<std::int64_t>(s[1]), s[2] != 0,
                                     s[3] != 0, s[4], s[5], s[6], s[7], s[8]});
    return progress;
  }
};

template <class Real>
class Fcm {
 public:
  Fcm(const Context& context, const Matrix<const Real>& points, const Vector<const Real>& weights,
      const FcmParams& params)
      : context_(context),
        points_(points),
        weights_(weights),
        params_(params),
        dimensions_(points.extent(1)) {
    Stage stage(context, "prepare");
    frame_ = fit_frame(context, points, params.scaling);
    blocks_ = make_point_blocks(context, points, weights, frame_.map);
    stage.record.bytes = 4.0 * static_cast<double>(points.size()) * sizeof(Real);
    const Snapshot* snapshot = context.observer->restored_checkpoint();
    if (snapshot != nullptr) progress_ = Progress::restore(*snapshot);
    if (snapshot == nullptr) progress_.fuzzifier = params.fuzzifier.value_or(paper_fuzzifier);
  }

  FuzzyClustering<Real> run() {
    auto& candidates = progress_.candidates;
    while (true) {
      for (auto clusters = params_.min_clusters + static_cast<int>(candidates.size());
           clusters <= last_count() && try_count(clusters);)
        ++clusters;
      if (!progress_.best_centers.empty()) break;
      progress_.fuzzifier = lower_fuzzifier(*context_.observer, params_, progress_.fuzzifier, "fcm");
      candidates.clear();
    }
    auto result = make_clustering(context_, blocks_, frame_, progress_.best_centers, progress_.fuzzifier,
                                  params_.memberships);
    FuzzyScores& chosen = candidates[result.scores.clusters - params_.min_clusters];
    result.scores.iterations = chosen.iterations;
    result.scores.converged = chosen.converged;
    chosen = result.scores;
    result.candidates = candidates;
    warn_about(result);
    return result;
  }

 private:
  /// Where the range ends, by the best count so far.
  [[nodiscard]] int wanted_count() const {
    const FcmParams defaults;
    if (!params_.widens || params_.min_clusters != defaults.min_clusters ||
        params_.max_clusters != defaults.max_clusters)
      return params_.max_clusters;
    const auto best = static_cast<int>(progress_.best_centers.size() / dimensions_);
    return std::clamp(2 * best, params_.max_clusters, int{widest_default_range});
  }

  [[nodiscard]] int last_count() const {
    return static_cast<int>(
        std::clamp<GlobalId>(blocks_.total / least_rows_per_cluster, params_.min_clusters, wanted_count()));
  }

  /// In the frame. There are fewer than `clusters` if the data has fewer distinct points.
  [[nodiscard]] std::vector<double> draw_seeds(int clusters, int attempt) const {
    const std::uint64_t seed = params_.seed + (static_cast<std::uint64_t>(attempt) << 32U);
    if (params_.scaling == ScalingMode::per_axis)
      return kmeans_plus_plus<Real>(context_, apply_scaling(context_.exec, points_, frame_.map), weights_,
                                    clusters, seed);
    return into_frame(frame_.map, kmeans_plus_plus(context_, points_, weights_, clusters, seed));
  }

  /// False if a range has run out of distinct points.
  bool seed(int clusters, const CenterUpdate<Real>& update) {
    const Stage stage(context_, "seed");
    // Seeding is also what counts the distinct points, so it runs even if centres are given.
    std::vector<double> centers = draw_seeds(clusters, 0);
    if (const std::size_t distinct = centers.size() / dimensions_; std::cmp_less(distinct, clusters)) {
      const auto problem =
          concat("fcm.clusters asks for ", clusters, ", but there are only ", distinct, " distinct points",
                 context_.comm.any(weights_.size() > 0) ? " of positive weight" : "");
      if (clusters == params_.min_clusters) throw InputError(problem);
      context_.observer->warn(concat(problem, "; the range ends there"));
      return false;
    }
    if (params_.initial_centers.empty())
      take_crisp_step(centers, update);
    else
      centers = into_frame(frame_.map, params_.initial_centers);
    start_from(centers, 0);
    return true;
  }

  /// A centre that lies on a point can be held there by its full membership. A nearly crisp step frees it.
  void take_crisp_step(std::vector<double>& centers, const CenterUpdate<Real>& update) const {
    update(context_, centers, std::min(progress_.fuzzifier, 1.05));
  }

  void start_from(const std::vector<double>& centers, int reseeds) {
    progress_.centers = centers;
    progress_.spreads.assign(centers.size() / dimensions_, INFINITY);
    progress_.iterations = 0;
    progress_.reseeds = reseeds;
  }

  /// Moves each collapsed centre to the fresh seed that lies farthest from all centres.
  void reseed(const std::vector<int>& collapsed, const CenterUpdate<Real>& update) {
    std::vector<double> centers = progress_.centers;
    const auto clusters = static_cast<int>(centers.size() / dimensions_);
    const std::vector<double> seeds = draw_seeds(clusters, progress_.reseeds + 1);
    std::vector<double> gaps(seeds.size() / dimensions_, INFINITY);
    const auto approach = [&](int k) {
      for (std::size_t s = 0; s < gaps.size(); ++s)
        gaps[s] = std::min(gaps[s], squared_distance(blocks_.dimensions, &seeds[s * dimensions_],
                                                     &centers[k * dimensions_]));
    };
    for (int k = 0; k < clusters; ++k) approach(k);
    for (const int k : collapsed) {
      const auto farthest = std::ranges::max_element(gaps) - gaps.begin();
      std::copy_n(&seeds[farthest * dimensions_], dimensions_, &centers[k * dimensions_]);
      approach(k);
    }
    context_.observer->note(
        concat("reseeded ", collapsed.size(), " of ", clusters, " centres that fell on others"));
    take_crisp_step(centers, update);
    start_from(centers, progress_.reseeds + 1);
  }

  /// Each centre's squared step, less what rounding explains.
  [[nodiscard]] std::vector<double> measure_steps(const std::vector<double>& before) const {
    const double rounding = 4 * std::numeric_limits<Real>::epsilon();
    std::vector<double> steps(before.size() / dimensions_);
    for (std::size_t i = 0; i < before.size(); ++i) {
      const double step = progress_.centers[i] - before[i];
      if (std::abs(step) > rounding * std::abs(before[i])) steps[i / dimensions_] += step * step;
    }
    return steps;
  }

  /// Centres that are falling together take ever smaller steps, but not against the gap between them.
  [[nodiscard]] bool centers_are_merging(const std::vector<double>& steps,
                                         const std::vector<double>& spreads) const {
    const auto separations =
        measure_separations(progress_.centers, blocks_.dimensions, 0.25 * std::ranges::max(spreads));
    for (std::size_t k = 0; k < steps.size(); ++k)
      if (separations[k].distance < 0.25 * spreads[k] && steps[k] > 1e-6 * separations[k].distance)
        return true;
    return false;
  }

  FuzzyScores iterate(int clusters, const CenterUpdate<Real>& update) {
    Stage stage(context_, "iterate");
    FuzzyScores outcome{.clusters = clusters};
    while (true) {
      const std::vector<double> before = progress_.centers;
      const double mean_spread = update(context_, progress_.centers, progress_.fuzzifier);
      outcome.iterations = ++progress_.iterations;
      ++stage.record.iterations;
      stage.record.flops += update.flops();
      stage.record.bytes += update.bytes();
      context_.observer->progress(1.0 * progress_.iterations / params_.max_iterations);

      const std::vector<double> steps = measure_steps(before);
      std::vector<double> spreads = progress_.spreads;
      for (double& spread : spreads) spread = std::min(spread, mean_spread);
      const auto settled = [&] {
        return params_.tolerance > 0 && std::ranges::equal(steps, spreads, [&](double step, double spread) {
                 return step <= params_.tolerance * params_.tolerance * spread;
               });
      };
      const bool last = progress_.iterations >= params_.max_iterations;
      if (last || settled() || progress_.iterations % iterations_per_collapse_check == 1) {
        const std::vector<int> collapsed =
            find_collapsed_centers(context_, blocks_, progress_.centers, spreads);
        outcome.collapsed = !collapsed.empty() && progress_.reseeds == max_reseeds;
        if (outcome.collapsed) return outcome;
        if (!collapsed.empty()) {
          reseed(collapsed, update);
          continue;
        }
        for (int k = 0; k < clusters; ++k)
          if (spreads[k] < mean_spread) progress_.spreads[k] = spreads[k];
        outcome.converged = settled() && !centers_are_merging(steps, spreads);
        if (outcome.converged || last) return outcome;
      }
      if (context_.observer->checkpoint_due()) context_.observer->save_checkpoint(progress_.save());
    }
  }

  bool try_count(int clusters) {
    const CenterUpdate<Real> update(context_.exec, blocks_, clusters);
    if (progress_.centers.empty() && !seed(clusters, update)) return false;
    FuzzyScores outcome = iterate(clusters, update);
    if (outcome.collapsed) {
      outcome.objective = outcome.xie_beni = outcome.xie_beni_unsquared = outcome.partition_coefficient =
          outcome.modified_partition_coefficient = std::numeric_limits<double>::quiet_NaN();
    } else if (params_.min_clusters < params_.max_clusters) {
      const Stage stage(context_, "score");
      FuzzyScores scores =
          score_centers(context_, blocks_, progress_.centers, progress_.fuzzifier, frame_.unit);
      scores.iterations = outcome.iterations;
      scores.converged = outcome.converged;
      outcome = scores;
    }
    const auto beats = [&](const FuzzyScores& other) {
      return other.collapsed || cost_of(outcome, params_.validity) < cost_of(other, params_.validity);
    };
    if (!outcome.collapsed && std::ranges::all_of(progress_.candidates, beats))
      progress_.best_centers = progress_.centers;
    progress_.candidates.push_back(outcome);
    progress_.centers.clear();
    return true;
  }

  void warn_about(const FuzzyClustering<Real>& result) const {
    Observer& observer = *context_.observer;
    if (!result.scores.converged)
      observer.warn(
          concat("the centres were still moving after fcm.max_iterations = ", params_.max_iterations));
    if (last_count() < wanted_count())
      observer.note(concat("the range ends at ", last_count(), " clusters, as there are only ", blocks_.total,
                           " rows"));
    if (result.candidates.size() == 1) return;
    observer.note(concat("the validity index chose ", result.scores.clusters, " clusters"));
    if (const auto lost = std::ranges::count(result.candidates, true, &FuzzyScores::collapsed); lost > 0)
      observer.warn(concat("the centres fell together for ", lost,
                           " of the cluster counts, which were left out; ",
                           "a fcm.fuzzifier nearer to 1 would let them compete"));
    if (result.scores.clusters == wanted_count())
      observer.warn(
          "the best cluster count is the last of fcm.clusters; a wider range may hold a better one");
  }

  const Context& context_;
  Matrix<const Real> points_;
  Vector<const Real> weights_;
  const FcmParams& params_;
  std::size_t dimensions_;
  Frame frame_;
  PointBlocks<Real> blocks_;
  Progress progress_;
};

}  // namespace

template <class Real>
FuzzyClustering<Real> cluster_fcm(const Context& context, const Matrix<const Real>& points,
                                  const Vector<const Real>& weights, const FcmParams& params) {
  validate(params);
  const std::size_t given = params.initial_centers.size();
  if (given > 0 && given != params.min_clusters * points.extent(1))
    throw InputError(concat("fcm.initial_centers has ", given, " values, but ", params.min_clusters,
                            " clusters of ", points.extent(1), " columns need ",
                            params.min_clusters * points.extent(1)));
  const FittedRows<Real> rows = condition_for_fit(context, points, weights, params.scaling, false);
  return Fcm<Real>(context, points, rows.weights, params).run();
}

MINICLUST_INSTANTIATE(cluster_fcm);

}  // namespace miniclust
