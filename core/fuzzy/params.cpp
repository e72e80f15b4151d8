#include "core/fuzzy/params.hpp"

#include <algorithm>
#include <cmath>

#include "core/kmeans/pool_size.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

template <class Value, class... Advice>
void require(bool holds, const char* section, const char* key, Value value, const Advice&... advice) {
  if (!holds) throw InputError(concat(section, ".", key, " is ", value, "; use ", advice...));
}

}  // namespace

void validate(const FuzzyParams& params, const char* section) {
  const double fuzzifier = params.fuzzifier.value_or(paper_fuzzifier);
  require(fuzzifier > 1 && fuzzifier <= max_fuzzifier, section, "fuzzifier", fuzzifier,
          "a value above 1 and at most ", max_fuzzifier);
  require(params.tolerance >= 0 && std::isfinite(params.tolerance), section, "tolerance", params.tolerance,
          "0 or more");
  require(params.max_iterations >= 1, section, "max_iterations", params.max_iterations, "1 or more");
}

void validate(const DynamicRules& rules, const char* section) {
  require(rules.membership_threshold >= 0 && rules.membership_threshold <= 1, section, "membership_threshold",
          rules.membership_threshold, "0 to 1");
  require(rules.movement_threshold >= 0, section, "movement_threshold", rules.movement_threshold,
          "0 or more");
  require(rules.initial_points >= 2, section, "initial_points", rules.initial_points, "2 or more");
  require(rules.window >= 1 && rules.window <= max_fuzzy_clusters, section, "window", rules.window, "1 to ",
          max_fuzzy_clusters);
  require(rules.min_clusters >= 2 && rules.min_clusters <= max_fuzzy_clusters, section, "min_clusters",
          rules.min_clusters, "2 to ", max_fuzzy_clusters);
  require(rules.max_clusters == 0 ||
              (rules.max_clusters >= rules.min_clusters && rules.max_clusters <= max_fuzzy_clusters),
          section, "max_clusters", rules.max_clusters, rules.min_clusters, " to ", max_fuzzy_clusters);
}

void validate(const FcmParams& params) {
  validate(params, "fcm");
  for (const int clusters : {params.min_clusters, params.max_clusters})
    require(clusters >= 2 && clusters <= max_fuzzy_clusters, "fcm", "clusters", clusters, "2 to ",
            max_fuzzy_clusters);
  const auto range = concat("[", params.min_clusters, ", ", params.max_clusters, "]");
  require(params.min_clusters <= params.max_clusters, "fcm", "clusters", range, "[least, most]");
  require(params.initial_centers.empty() || params.min_clusters == params.max_clusters, "fcm", "clusters",
          range, "one count with fcm.initial_centers");
  if (!std::ranges::all_of(params.initial_centers, [](double value) { return std::isfinite(value); }))
    throw InputError("fcm.initial_centers holds a value that is not a finite number");
}

void validate(const DfcmParams& params) {
  validate(static_cast<const FuzzyParams&>(params), "dfcm");
  validate(static_cast<const DynamicRules&>(params), "dfcm");
  if (params.variant == DfcmVariant::paper) return;
  constexpr int most = 8 * max_fuzzy_clusters;
  const int least = std::max(64, 4 * std::max(params.min_clusters, params.max_clusters));
  require(params.summaries >= least && params.summaries <= most, "dfcm", "summaries", params.summaries, least,
          " to ", most, " (at least four for each cluster)");
}

void check_literal_length(std::int64_t points) {
  if (points > max_literal_stream)
    throw InputError(concat("dfcm.variant: paper takes at most ", max_literal_stream,
                            " points, since its time is quadratic, but there are ", points, "; use regrow"));
}

FuzzyMemory estimate_memory(const FuzzyParams& params, int clusters, std::int64_t points, int dimensions,
                            bool weighted, int real_bytes, int ranks, bool gpu, int workers) {
  const double rows = std::ceil(static_cast<double>(points) / ranks);
  // The input, its copy in blocks, and the labels; or, if they are more, the distances of the seeding.
  const double values = 2.0 * (dimensions + (weighted ? 1 : 0));
  // Two scales for each point, and for each part of the centres while that leaves a large GPU unfilled.
  const double parts =
      std::clamp(std::floor(4e6 / real_bytes / std::max(rows, 1.0)), 1.0, std::max(1.0, clusters / 40.0));
  const double scales = gpu && clusters > gpu_chunk_clusters ? 2 * parts * rows * real_bytes : 0;
  // The sample that k-means++ draws. If it is large, each rank's device holds all of it.
  const double pool = std::min(static_cast<double>(points), 2 * pool_draw(clusters));
  const double sample = !pool_suits_device(pool, dimensions) ? pool / ranks * (8 * dimensions + 12)
                                                             : pool * (8 * dimensions + 48);
  // A worker takes 512 rows or more, against a chunk of the centres on a GPU.
  const double chunks = gpu ? std::ceil(1.0 * clusters / gpu_chunk_clusters) : 1;
  const double sums =
      std::min(workers / chunks, std::ceil(rows / 512)) * (clusters + 2) * (dimensions + 2) * (gpu ? 32 : 40);
  return {rows * (values * real_bytes + (params.memberships ? 4 : 8)) + sample + sums + scales,
          params.memberships ? rows * clusters * real_bytes : 0};
}

}  // namespace miniclust
