#include "miniapp/commands/outputs.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <tuple>

#include "miniapp/device/runtime.hpp"
#include "miniapp/files/output_path.hpp"
#include "miniapp/files/staged_file.hpp"
#include "miniapp/files/xdmf.hpp"
#include "miniapp/run/clock.hpp"
#include "miniapp/run/memory.hpp"

namespace miniclust::app {
namespace {

std::vector<std::string> files_read(const Request& request, const Job& job) {
  std::vector<std::string> files = job.deck.input_paths();
  if (!request.file.empty()) files.push_back(request.file);
  for (const auto* table : {&job.point_table, &job.truth_table, &job.weight_table, &job.id_table})
    if (*table) files.insert(files.end(), (*table)->files().begin(), (*table)->files().end());
  return files;
}

/// The tuned deck would otherwise write over the scores that chose it.
std::string best_deck_text(Deck deck) {
  for (const char* key : {"output.file", "output.report", "output.deck"}) deck.set(key, "null");
  std::vector<Entry> entries = deck.entries();
  std::erase_if(entries, [](const Entry& entry) { return is_within(entry.name, "tune"); });
  return sign_deck(as_nested_yaml(entries));
}

}  // namespace

Outputs::Outputs(const Request& request, const Job& job) {
  const auto named = [&](const char* key, const std::string& fallback) {
    return job.deck.has(key) ? job.deck.text(key) : fallback;
  };
  kind_ = std::array{
      "result", "points", "result", "prediction", "sample", "result"}[static_cast<int>(request.command)];
  result_ = named("output.file", request.command == Command::benchmark ? "" : kind_ + ".h5");
  report_ = named("output.report", "");
  if (job.deck.flag("output.xdmf") && request.command != Command::sample) {
    if (!job.generator && !job.point_table)
      job.deck.fail("output.xdmf", "is only for input that is a table of points");
    if (result_.empty()) job.deck.fail("output.xdmf", "describes a result, so give output.file too");
    if (!is_fit_for_xdmf(result_))
      job.deck.fail(
          "output.xdmf",
          "cannot refer to a file with a colon or a control character in its name; change output.file");
    xdmf_ = std::filesystem::path(result_).replace_extension(".xdmf");
  }
  if (request.command == Command::tune) deck_ = named("output.deck", "tuned.yaml");
  if (request.command == Command::run) checkpoint_ = named("checkpoint.file", result_ + ".checkpoint");

  job.comm.share_input_errors([&] {
    if (job.comm.rank() != 0) return;
    std::vector<std::string> taken = files_read(request, job);
    for (const auto& [key, path, kind] : {std::tuple("output.file", result_, kind_.c_str()),
                                          {"output.report", report_, report_kind},
                                          {"output.xdmf", xdmf_, xdmf_kind},
                                          {"output.deck", deck_, deck_kind},
                                          {"checkpoint.file", checkpoint_, "checkpoint"}}) {
      if (path.empty()) continue;
      check_output_path(key, path, kind, taken);
      taken.push_back(path);
    }
  });
}

void Outputs::write(Job& job) const {
  const Communicator& comm = job.comm;
  const double start = elapsed_seconds();
  job.result.set_attribute("deck", job.deck.yaml());
  job.result.set_attribute("method", job.deck.text("method"));
  if (!xdmf_.empty()) put_xdmf_cells(job.result, comm);
  if (!result_.empty()) {
    const StagedFile result(comm, result_);
    result.write([&](const std::string& path) { job.result.write(comm, path, kind_); });
    result.publish();
  }
  job.log->discard();

  std::string failures;
  const auto write_text = [&](const std::string& path, const std::string& text) {
    try {
      const StagedFile file(comm, path);
      file.write_text(text);
      file.publish();
    } catch (const OutputError& error) {
      failures += fmt::format("{}; ", error.what());
    }
  };
  if (job.best_deck) write_text(deck_, best_deck_text(*job.best_deck));
  if (!xdmf_.empty()) write_text(xdmf_, describe_as_xdmf(job.result, result_, job.points));
  StageRecord writing;
  writing.name = "write";
  writing.seconds = elapsed_seconds() - start;
  job.log->stage_finished(writing);

  const std::vector<StageSummary> stages = summarize_stages(comm, job.log->stages());
  const std::int64_t peak_bytes = comm.max(peak_device_bytes());
  const double compute_seconds = comm.max(job.compute_seconds);
  job.report.set("peak_bytes", peak_bytes);
  job.report.set("peak_resident_bytes", static_cast<std::int64_t>(comm.max(peak_resident_bytes())));
  job.report.set("compute_seconds", compute_seconds);
  job.report.set("total_seconds", comm.max(elapsed_seconds()));
  job.report.set("warnings", job.log->warnings());
  job.report.set("deck", job.deck.yaml());
  if (!report_.empty()) write_text(report_, job.report.json(stages));

  const auto points = static_cast<double>(job.points);
  job.log->print_table(stages, points);
  if (compute_seconds > 0)
    job.log->print(
        fmt::format("{:<16}{:>10.4f}{:>24.3g}\n", "compute", compute_seconds, points / compute_seconds));
  job.log->print(fmt::format("\n{}; peak memory {}\n", job.report.summary_line(),
                             bytes_text(static_cast<double>(peak_bytes))));
  if (!failures.empty()) throw OutputError(fmt::format("{}{} itself is complete", failures, result_));
  if (!result_.empty())
    job.log->print(fmt::format("wrote {}{}\n", result_, job.best_deck ? " and " + deck_ : ""));
}

}  // namespace miniclust::app
