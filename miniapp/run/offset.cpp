#include "miniapp/run/offset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/portable/errors.hpp"

namespace miniclust::app {
namespace {

constexpr int sample_runs = 8;
constexpr GlobalId run_rows = 128;
/// A column this many spreads from zero would lose six bits.
constexpr double far_spreads = 64;

/// Each column's finite values, sorted, in a few runs of rows spread over the table.
std::vector<std::vector<double>> sample_columns(const Table& table) {
  std::vector<std::vector<double>> columns(table.columns());
  for (int run = 0; run < sample_runs; ++run) {
    const RowRange share = even_share(table.rows(), run, sample_runs);
    const GlobalId count = std::min(run_rows, share.count);
    table.read_blocks<double>({share.first + (share.count - count) / 2, count},
                              [&](GlobalId /*first*/, std::span<double> block) {
                                for (std::size_t i = 0; i < block.size(); ++i)
                                  if (std::isfinite(block[i]))
                                    columns[i % columns.size()].push_back(block[i]);
                              });
  }
  for (std::vector<double>& column : columns) std::ranges::sort(column);
  return columns;
}

double offset_of(const std::vector<double>& sorted) {
  const double median = sorted[sorted.size() / 2];
  const std::size_t tail = sorted.size() / 10;
  const double spread = sorted[sorted.size() - 1 - tail] - sorted[tail];
  return std::abs(median) > far_spreads * (spread > 0 ? spread : 1) ? median : 0;
}

}  // namespace

std::vector<double> choose_offset(const Job& job, int digits) {
  const Table& table = *job.point_table;
  std::vector<double> offset(table.columns(), 0);
  const bool single = digits == std::numeric_limits<float>::digits;
  if (!single && table.digits() <= digits) return offset;

  job.comm.share_input_errors([&] {
    if (job.comm.rank() != 0) return;
    const std::vector<std::vector<double>> columns = sample_columns(table);
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const std::vector<double>& sorted = columns[column];
      if (sorted.empty()) continue;
      const double largest = std::max(-sorted.front(), sorted.back());
      if (single && largest > 0 && largest < 1e-32)
        throw InputError(
            fmt::format("{} has values near {:.1g} in column {}, too small for single precision; "
                        "set precision=double",
                        table.name(), largest, column));
      // Shifting a column that varies only by its own rounding would make that look like detail.
      const double range = sorted.back() - sorted.front();
      if (range > 0 && range <= std::ldexp(largest, 3 - std::max(table.digits(), digits))) continue;
      // Double precision loses nothing but the last digits of 64-bit integers.
      if (job.may_shift && (job.periodic.empty() || job.periodic[column] == 0) && (single || largest > 0x1p53)) offset[column] = offset_of(sorted);
      if (offset[column] != 0)
        job.log->note(
            fmt::format("column {} sits far from zero: computing relative to {}", column, offset[column]));
    }
  });
  job.comm.broadcast(std::span(offset), 0);
  return offset;
}

}  // namespace miniclust::app
