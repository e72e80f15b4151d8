#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "core/arrays/cluster.hpp"
#include "core/parallel/communicator.hpp"

namespace miniclust::python {

/// One call of the library from Python. It runs without the GIL, and takes it only to look for signals and to
/// log.
class Session final : public Observer {
 public:
  /// `comm` is a communicator's Fortran handle. `log` is None or takes a line of text. Only the main thread
  /// `handles_signals`.
  Session(std::optional<int> comm, int gpu, nanobind::object log, bool handles_signals);

  /// Returns `work(options)`.
  template <class Work>
  auto run(const Work& work) {
    const nanobind::gil_scoped_release released;
    const Clock::time_point start = Clock::now();
    std::optional<Communicator> comm;
    if (handle_) comm.emplace(MPI_Comm_f2c(*handle_));
    comm_ = comm && comm->size() > 1 ? &*comm : nullptr;
    auto result = work(CallOptions{comm_, {std::shared_ptr<Observer>(), this}, false, gpu_});
    seconds += std::chrono::duration<double>(Clock::now() - start).count();
    if (stop_) std::rethrow_exception(stop_);
    return result;
  }

  void note(const std::string& text) override;
  void warn(const std::string& text) override;
  void stage_started(const std::string& name) override;
  void progress(double fraction) override;
  void stage_finished(const StageRecord& record) override;
  bool checkpoint_due() override;

  std::vector<std::string> warnings;
  double seconds = 0;

 private:
  using Clock = std::chrono::steady_clock;

  void look_for_signals();
  /// Several ranks can stop only together, in checkpoint_due.
  void stop_if_alone();

  std::optional<int> handle_;
  int gpu_;
  nanobind::object log_;
  bool handles_signals_;
  const Communicator* comm_ = nullptr;
  std::string stage_;
  std::exception_ptr stop_;  ///< What a signal handler or the log raised.
  Clock::time_point last_look_ = Clock::now();
  Clock::time_point last_progress_ = Clock::now();
};

}  // namespace miniclust::python
