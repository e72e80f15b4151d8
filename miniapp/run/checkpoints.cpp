#include "miniapp/run/checkpoints.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "core/portable/errors.hpp"
#include "miniapp/files/checksum.hpp"
#include "miniapp/files/output_file.hpp"
#include "miniapp/files/staged_file.hpp"
#include "miniapp/files/stored_file.hpp"
#include "miniapp/run/clock.hpp"

namespace miniclust::app {
namespace {

std::atomic<bool> got_sigterm = false;
std::atomic<bool> got_sigusr1 = false;

/// The keys that decide the saved state. Files are left out, because their contents are compared.
std::string parameters_of(const Deck& deck) {
  std::vector<Entry> entries = deck.entries();
  const std::vector<std::string> paths = deck.input_paths();
  std::erase_if(entries, [&](const Entry& entry) {
    for (const char* section :
         {"output", "checkpoint", "walltime", "memory_limit", "gpu_aware_mpi", "input.truth",
          "input.truth_column", "calorimeter.pairing", "calorimeter.max_mass"})
      if (is_within(entry.name, section)) return true;
    return std::ranges::count(paths, entry.values.front()) > 0;
  });
  return as_nested_yaml(entries);
}

/// The rows of "NAME.*" that belong to this rank, by the `counts` in the array "NAME".
GlobalId count_items(const RowArray& counts) {
  GlobalId items = 0;
  for (std::size_t at = 0; at + sizeof(GlobalId) <= counts.data.size(); at += sizeof(GlobalId)) {
    GlobalId count = 0;
    std::memcpy(&count, &counts.data[at], sizeof(count));
    items += std::max<GlobalId>(count, 0);
  }
  return items;
}

Snapshot read_snapshot(const Communicator& comm, const InputFile& file, GlobalId rows) {
  Snapshot snapshot;
  for (const std::string& name : file.datasets("/shared"))
    snapshot.shared[name.substr(std::string("/shared/").size())] = file.read<double>(name);
  // In sorted order, counts come before their ragged arrays.
  std::vector<std::string> datasets = file.datasets("/rows");
  std::ranges::sort(datasets);
  for (const std::string& dataset : datasets) {
    const std::string name = dataset.substr(std::string("/rows/").size());
    const auto counts = snapshot.rows.find(name.substr(0, name.find('.')));
    const GlobalId mine = counts == snapshot.rows.end() ? rows : count_items(counts->second);
    snapshot.rows[name] = {static_cast<std::size_t>(file.shape(dataset).back()),
                           file.read_rows<std::byte>(dataset, {comm.offsets(mine)[comm.rank()], mine})};
  }
  return snapshot;
}

/// Whether `snapshot` has anything on this rank that `earlier` has not.
bool adds_to(const Snapshot& snapshot, const Snapshot& earlier) {
  for (const auto& [name, values] : snapshot.shared) {
    const auto found = earlier.shared.find(name);
    if (found == earlier.shared.end() ||
        !std::ranges::equal(std::as_bytes(std::span(values)), std::as_bytes(std::span(found->second))))
      return true;
  }
  return std::ranges::any_of(snapshot.rows, [&](const auto& item) {
    const auto found = earlier.rows.find(item.first);
    return found == earlier.rows.end() || found->second.data != item.second.data;
  });
}

}  // namespace

void catch_stop_signals() {
  std::signal(SIGTERM, [](int /*signal*/) { got_sigterm = true; });
  std::signal(SIGUSR1, [](int /*signal*/) { got_sigusr1 = true; });
}

void CheckpointingLog::enable(const Deck& deck, const std::string& path, bool resume) {
  path_ = path;
  parameters_ = parameters_of(deck);
  interval_ = deck.optional_real("checkpoint.interval");
  walltime_ = deck.optional_real("walltime");
  offers_until_stop_ = deck.optional_integer<std::int64_t>("checkpoint.stop_after");
  const bool exists = comm_.any(comm_.rank() == 0 && std::filesystem::exists(path));
  if (exists && !resume)
    throw InputError(
        path +
        " is the checkpoint of an unfinished run; pass --resume to continue it, or remove it to start again");
  resuming_ = resume && exists;
  if (resuming_) check_parameters(deck);
  if (resume && !exists) note(fmt::format("there is no checkpoint {}: starting from the beginning", path));
}

void CheckpointingLog::check_parameters(const Deck& deck) const {
  const std::string stored = open_stored_file(comm_, path_, "checkpoint").text_attribute("parameters");
  std::map<std::string, std::pair<std::string, std::string>> values;
  for (const Entry& entry : parse_entries(stored, path_)) values[entry.name].first = value_as_yaml(entry);
  for (const Entry& entry : parse_entries(parameters_, "deck"))
    values[entry.name].second = value_as_yaml(entry);
  const auto or_unset = [](const std::string& value) { return value.empty() ? "unset" : value; };
  // A key that is newer than the checkpoint, and left at its default, does not count.
  for (const auto& [key, pair] : values)
    if (pair.first != pair.second && (!pair.first.empty() || deck.given(key)))
      throw InputError(
          fmt::format("{}: cannot resume, because the parameters differ: {} was {} and is now {}; "
                      "remove it to start again",
                      path_, key, or_unset(pair.first), or_unset(pair.second)));
}

void CheckpointingLog::begin(GlobalId rows, std::uint64_t fingerprint) {
  if (path_.empty() || !fingerprint_.empty()) return;
  fingerprint_ = sum_as_text(comm_, fingerprint);
  last_save_ = last_offer_ = elapsed_seconds();
  if (!resuming_) return;

  const InputFile file(comm_, path_);
  if (file.text_attribute("fingerprint") != fingerprint_)
    throw InputError(path_ +
                     ": cannot resume, because the input data differ from those of the saved run; "
                     "remove it to start again");
  restored_ = read_snapshot(comm_, file, rows);
  note("resuming from " + path_);
}

void CheckpointingLog::stop_if_signalled() const {
  if (!unsaved_command_.empty() && comm_.any(got_sigterm || got_sigusr1))
    throw Stopped(fmt::format("stopped on a signal; {} has no checkpoints and wrote nothing, so run it again",
                              unsaved_command_));
}

void CheckpointingLog::stage_started(const std::string& name) {
  stop_if_signalled();
  Log::stage_started(name);
}

bool CheckpointingLog::checkpoint_due() {
  stop_if_signalled();
  if (path_.empty()) return false;
  const double now = elapsed_seconds();
  const double gap = now - std::exchange(last_offer_, now);
  // A resumed run first rebuilds what it had not saved, which it will not do again.
  if (std::exchange(offered_, true) || !resuming_) longest_gap_ = std::max(longest_gap_, gap);
  Reason reason = Reason::none;
  if (interval_ && now - last_save_ >= *interval_) reason = Reason::interval;
  if (offers_until_stop_ && --*offers_until_stop_ <= 0) reason = Reason::stop_after;
  // Leaves room for the longest wait so far between two chances, and for saving.
  if (walltime_ && now + 1.5 * longest_gap_ >= 0.95 * *walltime_) reason = Reason::walltime;
  if (got_sigusr1) reason = Reason::warning_signal;
  if (got_sigterm) reason = Reason::ending_signal;
  reason_ = static_cast<Reason>(comm_.max(static_cast<int>(reason)));
  return reason_ != Reason::none;
}

void CheckpointingLog::write(const Snapshot& snapshot) {
  OutputFile contents;
  contents.set_attribute("parameters", parameters_);
  contents.set_attribute("fingerprint", fingerprint_);
  for (const auto& [name, values] : snapshot.shared) contents.put("/shared/" + name, values);
  for (const auto& [name, array] : snapshot.rows) {
    const auto width = static_cast<std::size_t>(
        comm_.max<GlobalId>(std::max<GlobalId>(1, static_cast<GlobalId>(array.row_bytes))));
    const std::shared_ptr<const void> borrowed(std::shared_ptr<void>(), array.data.data());
    contents.put_array("/rows/" + name,
                       {ElementType::byte, borrowed, array.data.size() / width, width, true});
  }
  const StagedFile file(comm_, path_);
  file.write([&](const std::string& path) { contents.write(comm_, path, "checkpoint"); });
  file.publish();
  saved_ = true;
}

void CheckpointingLog::save_checkpoint(const Snapshot& snapshot) {
  // A job that stopped for time without progress would be queued again for ever. One signal is heeded all the
  // same.
  const bool must_stop = reason_ == Reason::stop_after || reason_ == Reason::ending_signal ||
                         (reason_ == Reason::warning_signal && !resuming_);
  const Snapshot nothing;
  const bool progress = comm_.any(adds_to(snapshot, restored_ ? *restored_ : nothing));
  if (!progress) longest_gap_ = 0;
  try {
    if (progress || (must_stop && !saved_ && !resuming_)) {
      write(snapshot);
      last_save_ = elapsed_seconds();
      if (reason_ <= Reason::interval) note("saved " + path_);
    }
  } catch (const OutputError& error) {
    if (must_stop || reason_ == Reason::warning_signal) throw;
    warn(concat(error.what(), "; the run goes on without this checkpoint"));
    last_save_ = elapsed_seconds();
    if (reason_ == Reason::walltime) walltime_.reset();
    return;
  }
  if (!must_stop && (reason_ <= Reason::interval || !saved_)) return;
  const char* cause = reason_ > Reason::walltime    ? "on a signal"
                      : reason_ == Reason::walltime ? "near the walltime"
                                                    : "at checkpoint.stop_after";
  throw Stopped(fmt::format("stopped {} and saved {}; run again with --resume", cause, path_));
}

void CheckpointingLog::discard() {
  std::error_code ignored;
  if (comm_.rank() == 0 && (saved_ || resuming_)) std::filesystem::remove(path_, ignored);
}

}  // namespace miniclust::app
