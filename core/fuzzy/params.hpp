#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/portable/types.hpp"

namespace miniclust {

/// The index that chooses among cluster counts.
enum class Validity : std::uint8_t {
  xie_beni,            ///< Compactness over the least squared separation of two centres.
  xie_beni_unsquared,  ///< The paper's equation 6.
  partition_coefficient,
  modified_partition_coefficient,
};

inline constexpr double paper_fuzzifier = 1.8;
/// Above this, u^m underflows in single precision.
inline constexpr double max_fuzzifier = 10;
/// Seeding and the checks between centres take time in proportion to its square.
inline constexpr int max_fuzzy_clusters = 2048;

/// A GPU's scratch memory holds the memberships of at most so many centres. More need two values a point.
inline constexpr int gpu_chunk_clusters = 20;

/// The default range of fcm widens no further.
inline constexpr int widest_default_range = 64;

/// The literal dFCM revisits every point at each arrival, so its time grows with the square of this.
inline constexpr int max_literal_stream = 50000;

/// What fcm and dfcm share.
struct FuzzyParams {
  ScalingMode scaling = ScalingMode::automatic;  ///< `automatic` keeps the units, but heeds no strays.
  /// If empty, the paper's, lowered for as long as the centres fall together.
  std::optional<double> fuzzifier;
  double tolerance = 1e-4;  ///< On a centre's step, as a share of the clusters' rms radius.
  int max_iterations = 300;
  bool memberships = true;  ///< Whether to return them.
};

struct FcmParams : FuzzyParams {
  int min_clusters = 2;
  int max_clusters = 10;
  /// Whether this default range goes on to twice its best count. Any other range is kept.
  bool widens = true;
  Validity validity = Validity::xie_beni;
  std::uint64_t seed = 1;
  /// (clusters, d) in the input's units, for one cluster count. If empty, k-means++.
  std::vector<double> initial_centers;
};

enum class DfcmVariant : std::uint8_t {
  regrow,  ///< Rival centre sets are made afresh from the current one, and the end of the stream is checked.
  paper,   ///< Section 3 as printed: rivals come from stored sets, and every point is kept.
};

/// What makes an arrival start a validity check.
enum class DfcmTrigger : std::uint8_t {
  membership,  ///< Its largest membership is below `membership_threshold`.
  movement,    ///< It moves the centres by more than `movement_threshold` (equation 7).
};

/// The rules by which the cluster count follows a stream.
struct DynamicRules {
  DfcmVariant variant = DfcmVariant::regrow;
  Validity validity = Validity::modified_partition_coefficient;
  DfcmTrigger trigger = DfcmTrigger::membership;
  double membership_threshold = 0.8;
  double movement_threshold = 0.01;  ///< In the points' units.
  int initial_points = 10;
  int window = 2;  ///< A check compares the counts from C - window to C + window.
  int min_clusters = 2;
  int max_clusters = 0;  ///< 0 leaves the upper end open.
};

struct DfcmParams : FuzzyParams, DynamicRules {
  int summaries = 1024;  ///< The most points, or summaries of points, that `regrow` keeps.
};

std::vector<Parameter> parameters(const std::string& section, DynamicRules& p);
std::vector<Parameter> parameters(FcmParams& p);
std::vector<Parameter> parameters(DfcmParams& p);

/// Each throws InputError, naming the deck key, if the values are unfit.
void validate(const DynamicRules& rules, const char* section);
void validate(const FcmParams& params);
void validate(const DfcmParams& params);
/// Throws InputError if a stream of `points` is too long for the literal variant.
void check_literal_length(std::int64_t points);

/// The most memory that one rank's device holds during a run, its block of the input included.
struct FuzzyMemory {
  double point_bytes = 0;       ///< Falls with the precision and more ranks.
  double membership_bytes = 0;  ///< 0 without `memberships`.
};
/// The teams that a large GPU runs at once.
inline constexpr int gpu_workers = 528;
/// `clusters` is the largest count that the run may choose. Only fcm has `workers`, each with its own sums:
/// the threads of a CPU, or `gpu_workers`.
FuzzyMemory estimate_memory(const FuzzyParams& params, int clusters, std::int64_t points, int dimensions,
                            bool weighted, int real_bytes, int ranks, bool gpu = false, int workers = 0);

}  // namespace miniclust
