#include "miniapp/run/sample.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "miniapp/files/fingerprint.hpp"
#include "miniapp/run/precision.hpp"

namespace miniclust::app {

// A hash, because every k-th row would miss clusters whose rows alternate.
bool is_sampled(GlobalId row, double share) {
  return static_cast<double>(fingerprint_term(row, 0) >> 11) * 0x1p-53 < share;
}

template <class Real>
std::vector<Real> read_sample(Job& job, GlobalId wanted) {
  if (job.offset.empty()) job.offset = choose_offset(job, std::numeric_limits<Real>::digits);
  const double share = static_cast<double>(wanted) / static_cast<double>(job.points);
  const std::size_t width = job.dimensions;
  std::vector<Real> kept;
  std::vector<Real> point(width);
  job.comm.share_input_errors([&] {
    job.point_table->read_blocks<double>(job.my_rows(), [&](GlobalId row, std::span<double> rows) {
      for (; !rows.empty(); ++row, rows = rows.subspan(width)) {
        if (!is_sampled(row, share)) continue;
        for (std::size_t j = 0; j < width; ++j) point[j] = static_cast<Real>(rows[j] - job.offset[j]);
        if (std::ranges::all_of(point, [](Real value) { return std::isfinite(value); }))
          kept.insert(kept.end(), point.begin(), point.end());
      }
    });
  });
  return kept;
}

template std::vector<float> read_sample(Job&, GlobalId);
template std::vector<double> read_sample(Job&, GlobalId);

Sample::Sample(const Job& job)
    : dimensions_(job.dimensions),
      share_(job.deck.real("output.sample_points") / static_cast<double>(job.points)) {}

void Sample::add(GlobalId first, std::span<const double> rows) {
  for (GlobalId row = first; !rows.empty(); ++row, rows = rows.subspan(dimensions_)) {
    if (!is_sampled(row, share_)) continue;
    rows_.push_back(row);
    points_.insert(points_.end(), rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(dimensions_));
  }
}

void Sample::add_table(Job& job) {
  const auto take = [&]<class Stored>(GlobalId first, std::span<Stored> block) {
    job.input_checksum += checksum_of(block, first * job.dimensions);
    add(first, std::vector<double>(block.begin(), block.end()));
  };
  // Wide numbers are read as a run reads them, so that the checksums agree.
  if (job.point_table->digits() > std::numeric_limits<double>::digits)
    job.point_table->read_blocks<long double>(job.my_rows(), take);
  else
    job.point_table->read_blocks<double>(job.my_rows(), take);
}

void Sample::put(Job& job) {
  job.result.set_attribute("input_rows", job.points);
  job.result.put_rows("/rows", std::move(rows_));
  job.result.put_rows("/points", std::move(points_), dimensions_);
}

}  // namespace miniclust::app
