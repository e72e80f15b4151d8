#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "miniapp/deck/deck.hpp"
#include "miniapp/run/log.hpp"

namespace miniclust::app {

/// Thrown on every rank to stop a command, once it has saved what it can.
class Stopped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Makes SIGTERM and SIGUSR1 ask for a checkpoint and a stop, in place of ending the process.
void catch_stop_signals();

/// A log that also saves and restores a method's state. An array "NAME.*" of a Snapshot is ragged: the array
/// "NAME" gives, as a 64-bit integer, how many of its rows belong to each input row.
class CheckpointingLog : public Log {
 public:
  explicit CheckpointingLog(Communicator comm) : Log(comm.rank() == 0), comm_(std::move(comm)) {}

  /// Turns checkpoints on. It refuses a stored one unless it is to `resume` and the parameters are the
  /// deck's.
  void enable(const Deck& deck, const std::string& path, bool resume);
  /// For a `command` that saves nothing: a signal then stops it at the next stage or iteration.
  void stop_without_saving(std::string command) { unsaved_command_ = std::move(command); }
  /// Call when the input has been read. `rows` is this rank's count, and `fingerprint` its part of the
  /// input's. Loads the state to resume from, unless its data differ.
  void begin(GlobalId rows, std::uint64_t fingerprint);
  /// Removes the checkpoint that this run saved or resumed.
  void discard();

  void stage_started(const std::string& name) override;
  bool checkpoint_due() override;
  void save_checkpoint(const Snapshot& snapshot) override;
  [[nodiscard]] const Snapshot* restored_checkpoint() const override {
    return restored_ ? &*restored_ : nullptr;
  }

 private:
  enum class Reason : std::uint8_t { none, interval, stop_after, walltime, warning_signal, ending_signal };

  void check_parameters(const Deck& deck) const;
  void stop_if_signalled() const;
  void write(const Snapshot& snapshot);

  Communicator comm_;
  std::string path_;
  std::string unsaved_command_;
  std::string parameters_;
  std::string fingerprint_;
  std::optional<double> interval_;
  std::optional<double> walltime_;
  std::optional<std::int64_t> offers_until_stop_;
  bool resuming_ = false;
  bool saved_ = false;  ///< By this run.
  bool offered_ = false;
  Reason reason_ = Reason::none;
  double last_save_ = 0;
  double last_offer_ = 0;
  double longest_gap_ = 0;
  std::optional<Snapshot> restored_;
};

}  // namespace miniclust::app
