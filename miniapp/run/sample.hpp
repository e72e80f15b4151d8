#pragma once

#include <span>

#include "miniapp/run/job.hpp"

namespace miniclust::app {

/// Whether `row` is in a sample of that `share` of the rows.
bool is_sampled(GlobalId row, double share);

/// This rank's part of about `wanted` rows of input.file, less job.offset. Bad rows are left out. Collective.
template <class Real>
std::vector<Real> read_sample(Job& job, GlobalId wanted);

/// Collects about output.sample_points rows of the input, chosen by their numbers alone.
class Sample {
 public:
  explicit Sample(const Job& job);

  /// Offers this rank's rows from `first` on, in order.
  void add(GlobalId first, std::span<const double> rows);
  /// Adds this rank's rows of the job's table, and their checksum to the job's.
  void add_table(Job& job);
  /// Adds /points and their /rows to the result.
  void put(Job& job);

 private:
  std::size_t dimensions_;
  double share_;
  std::vector<GlobalId> rows_;
  std::vector<double> points_;
};

}  // namespace miniclust::app
