#include "core/numerics/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <limits>
#include <map>
#include <utility>

#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

constexpr int single_digits = std::numeric_limits<float>::digits;
/// A column this many spreads from zero would lose six bits.
constexpr double far_spreads = 64;
/// Smaller values come near the end of the range of single precision.
constexpr double least_single = 1e-32;
/// Of the sampled rows. Fewer may merge by chance.
constexpr double most_merged_share = 0.1;

}  // namespace

std::vector<RowRange> RoundingSample::runs_of(GlobalId rows) {
  constexpr int count = 8;
  constexpr GlobalId longest = 128;
  std::vector<RowRange> runs;
  for (int run = 0; run < count; ++run) {
    const RowRange share = even_share(rows, run, count);
    const GlobalId length = std::min(longest, share.count);
    runs.push_back({share.first + (share.count - length) / 2, length});
  }
  return runs;
}

RoundingSample::RoundingSample(std::vector<double> values, GlobalId rows, int stored_digits,
                               std::vector<bool> free)
    : values_(std::move(values)),
      rows_(rows),
      stored_digits_(stored_digits),
      free_(std::move(free)),
      sorted_columns_(free_.size()) {
  for (std::size_t i = 0; i < values_.size(); ++i)
    if (std::isfinite(values_[i])) sorted_columns_[i % free_.size()].push_back(values_[i]);
  for (std::vector<double>& column : sorted_columns_) std::ranges::sort(column);
}

double RoundingSample::largest(std::size_t column) const {
  const std::vector<double>& sorted = sorted_columns_[column];
  return sorted.empty() ? 0 : std::max(-sorted.front(), sorted.back());
}

std::vector<double> RoundingSample::offsets(int digits) const {
  std::vector<double> offset(free_.size(), 0);
  for (std::size_t column = 0; column < offset.size(); ++column) {
    const std::vector<double>& sorted = sorted_columns_[column];
    if (sorted.empty() || !free_[column]) continue;
    // Shifting a column that varies only by its own rounding would make that look like detail.
    const double range = sorted.back() - sorted.front();
    if (range > 0 && range <= std::ldexp(largest(column), 3 - std::max(stored_digits_, digits))) continue;
    // Double precision loses nothing but the last digits of 64-bit integers.
    if (digits > single_digits && (stored_digits_ <= digits || largest(column) <= 0x1p53)) continue;
    const double median = sorted[sorted.size() / 2];
    const std::size_t tail = sorted.size() / 10;
    const double spread = sorted[sorted.size() - 1 - tail] - sorted[tail];
    if (std::abs(median) > far_spreads * (spread > 0 ? spread : 1)) offset[column] = median;
  }
  return offset;
}

/// The share of the rows that single precision makes equal to a different row of an earlier run. Rows of one
/// run do not count, since those of a sorted table may be as near as they like.
double RoundingSample::merged_share() const {
  const auto differ_by_rounding = [](double a, double b) { return std::abs(a - b) <= 0x1p-46 * std::abs(a); };
  const std::vector<double> offset = offsets(single_digits);
  const std::size_t width = offset.size();
  std::map<std::vector<float>, const double*> first_with;
  double rows = 0;
  double merged = 0;
  const double* row = values_.data();
  for (const RowRange run : runs_of(rows_)) {
    const double* run_start = row;
    for (GlobalId i = 0; i < run.count; ++i, row += width) {
      std::vector<float> rounded(width);
      for (std::size_t j = 0; j < width; ++j) rounded[j] = static_cast<float>(row[j] - offset[j]);
      if (!std::ranges::all_of(rounded, [](float value) { return std::isfinite(value); })) continue;
      const double* first = first_with.try_emplace(std::move(rounded), row).first->second;
      ++rows;
      if (first < run_start && !std::equal(row, row + width, first, differ_by_rounding)) ++merged;
    }
  }
  return merged / std::max(rows, 1.0);
}

std::string RoundingSample::single_precision_loss() const {
  const bool rounds = stored_digits_ > single_digits;
  double most = 0;
  for (std::size_t column = 0; column < free_.size(); ++column) {
    const double own = largest(column);
    if (rounds && own > 0 && own < least_single)
      return concat("has values near ", std::setprecision(1), own, " in column ", column,
                    ", too small for single precision");
    most = std::max(most, own);
  }
  if (most > 0 && most < least_single)
    return concat("has only values up to ", std::setprecision(1), most, ", too small for single precision");
  if (rounds && merged_share() > most_merged_share)
    return "has many different rows that are equal in single precision";
  return "";
}

}  // namespace miniclust
