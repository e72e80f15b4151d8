#include "miniapp/run/log.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "miniapp/run/clock.hpp"

namespace miniclust::app {

std::string bytes_text(double bytes) {
  for (const char* unit : {"B", "kB", "MB", "GB", "TB"}) {
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return fmt::format("{:.3g} PB", bytes);
}

Log::Log(bool prints) : prints_(prints), terminal_(isatty(STDOUT_FILENO) != 0) {}

void Log::clear_bar() {
  if (std::exchange(bar_shown_, false)) print("\r\033[K");
}

void Log::print(const std::string& text) {
  if (!prints_) return;
  clear_bar();
  // A log that cannot be written must not cost the run its result.
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

void Log::note(const std::string& text) { print(fmt::format("[{:8.2f}] {}\n", elapsed_seconds(), text)); }

void Log::warn(const std::string& text) {
  if (std::ranges::count(warnings_, text) > 0) return;
  warnings_.push_back(text);
  clear_bar();
  if (prints_) std::fputs(fmt::format("miniclust: warning: {}\n", text).c_str(), stderr);
}

void Log::stage_started(const std::string& name) {
  stage_ = name;
  stage_start_ = last_progress_ = elapsed_seconds();
}

void Log::progress(double fraction) {
  const double now = elapsed_seconds();
  const double spent = now - stage_start_;
  if (fraction <= 0 || now - last_progress_ < (terminal_ ? 0.25 : std::max(5.0, spent / 4))) return;
  last_progress_ = now;
  fraction = std::min(fraction, 1.0);
  const std::string state =
      fmt::format("{:.0f}%, about {:.0f} s left", 100 * fraction, spent * (1 - fraction) / fraction);
  if (!terminal_) return note(stage_ + ": " + state);
  print(fmt::format("{} [{:<30}] {}", stage_, std::string(static_cast<std::size_t>(30 * fraction), '#'),
                    state));
  bar_shown_ = true;
}

void Log::stage_finished(const StageRecord& record) {
  const auto sum = std::ranges::find(stages_, record.name, &StageRecord::name);
  if (sum == stages_.end() || record.seconds > 1)
    note(fmt::format("{}: {:.3f} s{}", record.name, record.seconds,
                     record.iterations > 1 ? fmt::format(", {} iterations", record.iterations) : ""));
  if (sum == stages_.end()) return stages_.push_back(record);
  sum->seconds += record.seconds;
  sum->mpi_seconds += record.mpi_seconds;
  sum->iterations += record.iterations;
  sum->flops += record.flops;
  sum->bytes += record.bytes;
  sum->bytes_sent += record.bytes_sent;
  for (const auto& [what, count] : record.counts) sum->counts[what] += count;
}

void Log::print_table(const std::vector<StageSummary>& stages, double points) {
  constexpr const char* row = "{:<16}{:>10}{:>12}{:>12}{:>10}{:>10}\n";
  std::string table =
      "\n" + fmt::format(row, "stage", "seconds", "iterations", "points/s", "GFLOP/s", "sent");
  for (const StageSummary& stage : stages) {
    const StageRecord& total = stage.total;
    const double seconds = std::max(total.seconds, 1e-9);
    table += fmt::format(row, total.name, fmt::format("{:.4f}", seconds),
                         total.iterations > 0 ? std::to_string(total.iterations) : "-",
                         fmt::format("{:.3g}", points / seconds),
                         total.flops > 0 ? fmt::format("{:.1f}", total.flops / seconds / 1e9) : "-",
                         total.bytes_sent > 0 ? bytes_text(static_cast<double>(total.bytes_sent)) : "-");
  }
  print(table);
}

}  // namespace miniclust::app
