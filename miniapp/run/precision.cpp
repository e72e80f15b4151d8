#include "miniapp/run/precision.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/portable/errors.hpp"

namespace miniclust::app {
namespace {

constexpr int single_digits = std::numeric_limits<float>::digits;
constexpr int sample_runs = 8;
constexpr GlobalId run_rows = 128;
/// A column this many spreads from zero would lose six bits.
constexpr double far_spreads = 64;
/// Smaller values come near the end of the range of single precision.
constexpr double least_single = 1e-32;
/// Of the sampled rows. Fewer may merge by chance.
constexpr double most_merged_share = 0.1;

/// A few runs of rows spread over a table.
struct SampledRuns {
  explicit SampledRuns(const Table& table) : sorted_columns(table.columns()) {
    for (int run = 0; run < sample_runs; ++run) {
      const RowRange share = even_share(table.rows(), run, sample_runs);
      const GlobalId count = std::min(run_rows, share.count);
      table.read_blocks<double>({share.first + (share.count - count) / 2, count},
                                [&](GlobalId /*first*/, std::span<double> block) {
                                  runs[run].insert(runs[run].end(), block.begin(), block.end());
                                });
      for (std::size_t i = 0; i < runs[run].size(); ++i)
        if (std::isfinite(runs[run][i])) sorted_columns[i % sorted_columns.size()].push_back(runs[run][i]);
    }
    for (std::vector<double>& column : sorted_columns) std::ranges::sort(column);
  }

  [[nodiscard]] double largest(std::size_t column) const {
    const std::vector<double>& sorted = sorted_columns[column];
    return sorted.empty() ? 0 : std::max(-sorted.front(), sorted.back());
  }

  std::vector<double> runs[sample_runs];            ///< Row-major.
  std::vector<std::vector<double>> sorted_columns;  ///< The finite values.
};

std::vector<double> offsets_of(const Job& job, const SampledRuns& sample, int digits) {
  std::vector<double> offset(sample.sorted_columns.size(), 0);
  for (std::size_t column = 0; column < offset.size(); ++column) {
    const std::vector<double>& sorted = sample.sorted_columns[column];
    if (sorted.empty() || !job.may_shift || (!job.periodic.empty() && job.periodic[column] != 0)) continue;
    // Shifting a column that varies only by its own rounding would make that look like detail.
    const double range = sorted.back() - sorted.front();
    if (range > 0 &&
        range <= std::ldexp(sample.largest(column), 3 - std::max(job.point_table->digits(), digits)))
      continue;
    // Double precision loses nothing but the last digits of 64-bit integers.
    if (digits > single_digits && sample.largest(column) <= 0x1p53) continue;
    const double median = sorted[sorted.size() / 2];
    const std::size_t tail = sorted.size() / 10;
    const double spread = sorted[sorted.size() - 1 - tail] - sorted[tail];
    if (std::abs(median) > far_spreads * (spread > 0 ? spread : 1)) offset[column] = median;
  }
  return offset;
}

/// The share of the sampled rows that single precision makes equal to a different row of an earlier run. Rows
/// of one run do not count, since those of a sorted file may be as near as they like.
double merged_share(const SampledRuns& sample, const std::vector<double>& offset) {
  const auto differ_by_rounding = [](double a, double b) { return std::abs(a - b) <= 0x1p-46 * std::abs(a); };
  const std::size_t width = offset.size();
  std::map<std::vector<float>, std::pair<int, const double*>> first_with;
  double rows = 0;
  double merged = 0;
  for (int run = 0; run < sample_runs; ++run) {
    for (std::size_t start = 0; start < sample.runs[run].size(); start += width) {
      const double* row = &sample.runs[run][start];
      std::vector<float> rounded(width);
      for (std::size_t j = 0; j < width; ++j) rounded[j] = static_cast<float>(row[j] - offset[j]);
      if (!std::ranges::all_of(rounded, [](float value) { return std::isfinite(value); })) continue;
      const auto [first_run, first] = first_with.try_emplace(rounded, run, row).first->second;
      ++rows;
      if (first_run != run && !std::equal(row, row + width, first, differ_by_rounding)) ++merged;
    }
  }
  return merged / std::max(rows, 1.0);
}

/// What single precision would lose of the points, or nothing.
std::string find_loss(const Job& job) {
  const Table& table = *job.point_table;
  const SampledRuns sample(table);
  const bool rounds = table.digits() > single_digits;
  double largest = 0;
  for (int column = 0; column < table.columns(); ++column) {
    const double own = sample.largest(column);
    if (rounds && own > 0 && own < least_single)
      return fmt::format("has values near {:.1g} in column {}, too small for single precision", own, column);
    largest = std::max(largest, own);
  }
  if (largest > 0 && largest < least_single)
    return fmt::format("has only values up to {:.1g}, too small for single precision", largest);
  if (rounds && merged_share(sample, offsets_of(job, sample, single_digits)) > most_merged_share)
    return "has many different rows that are equal in single precision";
  return "";
}

}  // namespace

void choose_precision(Job& job) {
  if (job.is_double()) return;
  const bool automatic = job.deck.is("precision", "auto");
  std::string loss;
  job.comm.share_input_errors([&] {
    if (job.comm.rank() != 0 || !job.point_table) return;
    loss = find_loss(job);
    if (loss.empty()) return;
    if (!automatic)
      throw InputError(fmt::format("{} {}; set precision=double", job.point_table->name(), loss));
    job.log->note(fmt::format("the input {}: computing in double precision", loss));
  });
  if (automatic) job.deck.set("precision", job.comm.any(!loss.empty()) ? "double" : "single");
}

std::vector<double> choose_offset(const Job& job, int digits) {
  const Table& table = *job.point_table;
  std::vector<double> offset(table.columns(), 0);
  if (digits > single_digits && table.digits() <= digits) return offset;
  job.comm.share_input_errors([&] {
    if (job.comm.rank() == 0) offset = offsets_of(job, SampledRuns(table), digits);
  });
  job.comm.broadcast(std::span(offset), 0);
  for (std::size_t column = 0; column < offset.size(); ++column)
    if (offset[column] != 0)
      job.log->note(
          fmt::format("column {} sits far from zero: computing relative to {}", column, offset[column]));
  return offset;
}

}  // namespace miniclust::app
