#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/fuzzy/params.hpp"
#include "core/parallel/observer.hpp"

namespace miniclust {

/// Dynamic fuzzy c-means on one stream. It is sequential, so it runs on the host, in double precision.
/// How the stream is cut into pieces, and when it is asked for its centres, changes nothing.
class DfcmStream {
 public:
  /// `scaling` and `memberships` are not used. Throws InputError if `params` is unfit.
  DfcmStream(const DfcmParams& params, int dimensions);
  DfcmStream(const DfcmStream& other);
  DfcmStream& operator=(const DfcmStream& other);
  ~DfcmStream();

  /// `points` is row-major; `weights` is empty or has a value for each row. Throws InputError, and takes
  /// nothing, if a value is not finite or a weight is negative.
  void push(std::span<const double> points, std::span<const double> weights = {});

  /// (summaries, d) The means of the groups of points that stand for the stream so far.
  [[nodiscard]] std::vector<double> summary_means() const;
  /// Takes many points with at most one check, under `regrow`. Those in `points`, which must be finite and
  /// have positive `weights`, arrive whole. Of `summarized` others it gets only `moments`, (summaries, d +
  /// 2): the weighted sum of the offsets from the mean of the summary that they join, their weight, and the
  /// weighted sum of their squared distances from that mean.
  void push_batch(std::span<const double> points, std::span<const double> weights,
                  std::span<const double> moments, std::int64_t summarized);

  struct Centers {
    std::vector<double> values;  ///< (clusters, d). Empty until two different points have come.
    bool converged = false;
    double flops = 0;  ///< Of finding them.
  };
  /// The centres that the stream would end with if it ended here.
  [[nodiscard]] Centers centers() const;

  /// Forgets the centres but not the points, which do not depend on the fuzzifier. Only for `regrow`.
  void change_fuzzifier(double fuzzifier);

  /// The count that the running search holds. It lags behind centers(), and costs nothing.
  [[nodiscard]] int running_clusters() const;
  [[nodiscard]] std::int64_t checks() const;
  /// Of push() so far: 5 d + 10 for a membership, and 3 d for a distance to a summary.
  [[nodiscard]] double flops() const;

  [[nodiscard]] Snapshot save() const;
  /// `snapshot` comes from a stream with the same parameters.
  void restore(const Snapshot& snapshot);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace miniclust
