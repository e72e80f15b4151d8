#include "core/fuzzy/params.hpp"

#include <algorithm>
#include <cmath>

#include "core/kmeans/pool_size.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/parameter.hpp"

namespace miniclust {
namespace {

using Value = Parameter::Value;

Parameter validity_parameter(const std::string& section, Validity& validity) {
  return Parameter(section + ".validity", validity,
                   "The index that chooses the cluster count; the paper prints xie_beni_unsquared.")
      .words({"xie_beni", "xie_beni_unsquared", "partition_coefficient", "modified_partition_coefficient"});
}

std::vector<Parameter> with_shared(const std::string& section, FuzzyParams& p, std::vector<Parameter> own) {
  own.insert(own.end(), {Parameter(section + ".fuzzifier", p.fuzzifier,
                                   "The exponent m. auto is 1.8, lowered if the centres fall together.")
                             .or_auto()
                             .above(1, max_fuzzifier),
                         Parameter(section + ".tolerance", p.tolerance,
                                   "Iteration stops at a step of this share of the clusters' rms radius.")
                             .range(0),
                         Parameter(section + ".max_iterations", p.max_iterations,
                                   "Most iterations for one set of centres.")
                             .range(1),
                         Parameter("output.memberships", p.memberships, "Store the n x c memberships."),
                         scaling_parameter(p.scaling)});
  return own;
}

}  // namespace

std::vector<Parameter> parameters(const std::string& section, DynamicRules& p) {
  return {
      Parameter(section + ".variant", p.variant,
                "How rival centre sets are made; paper uses the stored sets, as printed.")
          .words({"regrow", "paper"}),
      validity_parameter(section, p.validity),
      Parameter(section + ".trigger", p.trigger,
                "What starts a validity check; movement is the paper's equation 7.")
          .words({"membership", "movement"}),
      Parameter(section + ".membership_threshold", p.membership_threshold,
                "A point whose largest membership is lower starts a check.")
          .range(0, 1),
      Parameter(section + ".movement_threshold", p.movement_threshold,
                "With trigger: movement, an update that moves the centres further starts a check.")
          .range(0),
      Parameter(section + ".initial_points", p.initial_points,
                "Points that arrive before the first centres are placed.")
          .range(2),
      Parameter(section + ".window", p.window, "A check compares the counts within this of the present one.")
          .range(1, max_fuzzy_clusters),
      Parameter(section + ".min_clusters", p.min_clusters, "Least cluster count.")
          .range(2, max_fuzzy_clusters),
      Parameter(section + ".max_clusters", p.max_clusters, "Upper bound on the cluster count.")
          .range(2, max_fuzzy_clusters)
          .stored_by(
              [&p] { return p.max_clusters == 0 ? Value{} : Value{1.0L * p.max_clusters}; },
              [&p](const Value& most) { p.max_clusters = most.empty() ? 0 : static_cast<int>(most[0]); }),
  };
}

std::vector<Parameter> parameters(FcmParams& p) {
  const auto counts = [](const FcmParams& of) {
    return Value{1.0L * of.min_clusters, 1.0L * of.max_clusters};
  };
  return with_shared(
      "fcm", p,
      {Parameter("fcm.clusters", p.min_clusters,
                 "A count, or [least, most]. Unset: as many as initial_centers has, or from 2 to 10 and on "
                 "to twice the best.")
           .range(2, max_fuzzy_clusters)
           .list(1, 2)
           .stored_by([&p, counts] { return p.widens && counts(p) == counts({}) ? Value{} : counts(p); },
                      [&p, counts](const Value& given) {
                        const Value range = given.empty() ? counts({}) : given;
                        p.min_clusters = static_cast<int>(range.front());
                        p.max_clusters = static_cast<int>(range.back());
                        p.widens = given.empty();
                      }),
       validity_parameter("fcm", p.validity), seed_parameter(p.seed)});
}

std::vector<Parameter> parameters(DfcmParams& p) {
  std::vector<Parameter> own = parameters("dfcm", p);
  own.push_back(
      Parameter("dfcm.summaries", p.summaries,
                "Most points, or summaries of points, that are kept; four for each cluster or more.")
          .range(64, 8 * max_fuzzy_clusters));
  return with_shared("dfcm", p, own);
}

void validate(const DynamicRules& rules, const char* section) {
  if (rules.max_clusters != 0 && rules.max_clusters < rules.min_clusters)
    throw InputError(concat(section, ".max_clusters is ", rules.max_clusters,
                            "; use at least min_clusters, which is ", rules.min_clusters));
}

void validate(const FcmParams& params) {
  check_ranges(params);
  const auto range = concat("fcm.clusters is [", params.min_clusters, ", ", params.max_clusters, "]");
  if (params.min_clusters > params.max_clusters) throw InputError(range + "; use [least, most]");
  if (!params.initial_centers.empty() && params.min_clusters != params.max_clusters)
    throw InputError(range + "; use one count with fcm.initial_centers");
  if (!std::ranges::all_of(params.initial_centers, [](double value) { return std::isfinite(value); }))
    throw InputError("fcm.initial_centers holds a value that is not a finite number");
}

void validate(const DfcmParams& params) {
  check_ranges(params);
  validate(params, "dfcm");
  const int least = 4 * std::max(params.min_clusters, params.max_clusters);
  if (params.variant == DfcmVariant::regrow && params.summaries < least)
    throw InputError(concat("dfcm.summaries is ", params.summaries, "; use at least ", least,
                            ", which is four for each cluster"));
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
  const double parts = std::clamp(std::floor(16.0 * gpu_filling_threads / real_bytes / std::max(rows, 1.0)),
                                  1.0, std::max(1.0, clusters / 40.0));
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
