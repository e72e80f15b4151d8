#include "miniapp/run/precision.hpp"

#include <fmt/format.h>

#include <limits>
#include <utility>

#include "core/numerics/rounding.hpp"
#include "core/portable/errors.hpp"

namespace miniclust::app {
namespace {

constexpr int single_digits = std::numeric_limits<float>::digits;

RoundingSample sample_table(const Job& job) {
  const Table& table = *job.point_table;
  std::vector<double> values;
  for (const RowRange run : RoundingSample::runs_of(table.rows()))
    table.read_blocks<double>(run, [&](GlobalId /*first*/, std::span<double> block) {
      values.insert(values.end(), block.begin(), block.end());
    });
  std::vector<bool> free(table.columns(), job.may_shift);
  for (std::size_t j = 0; j < job.periodic.size(); ++j) free[j] = job.may_shift && job.periodic[j] == 0;
  return {std::move(values), table.rows(), table.digits(), std::move(free)};
}

}  // namespace

void choose_precision(Job& job) {
  if (job.is_double()) return;
  const bool automatic = job.deck.is("precision", "auto");
  std::string loss;
  job.comm.share_input_errors([&] {
    if (job.comm.rank() != 0 || !job.point_table) return;
    loss = sample_table(job).single_precision_loss();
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
    if (job.comm.rank() == 0) offset = sample_table(job).offsets(digits);
  });
  job.comm.broadcast(std::span(offset), 0);
  for (std::size_t column = 0; column < offset.size(); ++column)
    if (offset[column] != 0)
      job.log->note(
          fmt::format("column {} sits far from zero: computing relative to {}", column, offset[column]));
  return offset;
}

}  // namespace miniclust::app
