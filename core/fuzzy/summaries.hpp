#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace miniclust {

/// A bounded stand-in for a stream of weighted points, on the host. It holds the points themselves until
/// it is full, and from then on summaries: a weight, a mean and a spread each. The total weight, the mean
/// and the total variance stay exact.
class Summaries {
 public:
  Summaries(int dimensions, int capacity);

  /// `weight` is above 0.
  void add(std::span<const double> point, double weight);

  /// Adds points to summary i by their `moments`, as DfcmStream::push_batch describes them.
  void absorb(int i, std::span<const double> moments);

  [[nodiscard]] int count() const { return count_; }
  /// Columns lie this far apart, and can be read to their ends.
  [[nodiscard]] int stride() const { return stride_; }
  [[nodiscard]] const double* column(int j) const { return &table_[static_cast<std::size_t>(j) * stride_]; }
  [[nodiscard]] const double* weights() const { return column(dimensions_); }
  /// The mean squared distance of a summary's points from its mean.
  [[nodiscard]] const double* spreads() const { return column(dimensions_ + 1); }
  /// Distances from a point to a summary that were computed so far.
  [[nodiscard]] std::int64_t comparisons() const { return comparisons_; }

  [[nodiscard]] std::vector<double> save() const;
  void restore(const std::vector<double>& saved);

 private:
  double& at(int j, int i) { return table_[static_cast<std::size_t>(j) * stride_ + i]; }
  [[nodiscard]] std::vector<double> mean_of(int i) const;
  void measure(std::span<const double> point);
  [[nodiscard]] int least_distance() const;
  void merge_into(int i, std::span<const double> mean, double weight, double spread);
  void compress();

  int dimensions_;
  int capacity_;
  int stride_;
  int count_ = 0;
  double reach_ =
      -1;  ///< A point this near a summary, squared, joins it. Negative until the first compression.
  std::int64_t comparisons_ = 0;
  std::vector<double> table_;      ///< Columns: the coordinates, the weights, the spreads.
  std::vector<double> distances_;  ///< Squared, from the point last measured.
};

}  // namespace miniclust
