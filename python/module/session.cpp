#include "python/module/session.hpp"

#include <algorithm>
#include <iomanip>
#include <utility>

#include "core/portable/errors.hpp"

namespace miniclust::python {

namespace nb = nanobind;
using namespace std::chrono_literals;

Session::Session(std::optional<int> comm, int gpu, nb::object log, bool handles_signals)
    : handle_(comm), gpu_(gpu), log_(std::move(log)), handles_signals_(handles_signals) {}

// It is also called from a destructor, so it does not throw.
void Session::note(const std::string& text) {
  if (log_.is_none() || stop_) return;
  const nb::gil_scoped_acquire held;
  try {
    log_(text.c_str());
  } catch (const nb::python_error&) {
    stop_ = std::current_exception();
  }
}

void Session::warn(const std::string& text) {
  if (std::ranges::count(warnings, text) == 0) warnings.push_back(text);
}

void Session::stage_started(const std::string& name) {
  stage_ = name;
  last_progress_ = Clock::now();
  stop_if_alone();
}

void Session::progress(double fraction) {
  if (Clock::now() - last_progress_ > 1s) {
    last_progress_ = Clock::now();
    note(concat(stage_, ": ", static_cast<int>(100 * std::min(fraction, 1.0)), "%"));
  }
  stop_if_alone();
}

void Session::stage_finished(const StageRecord& record) {
  if (!log_.is_none())
    note(concat(record.name, ": ", std::fixed, std::setprecision(3), record.seconds, " s"));
}

bool Session::checkpoint_due() {
  stop_if_alone();
  if (comm_ == nullptr || !comm_->any(stop_ != nullptr)) return false;
  if (stop_) std::rethrow_exception(stop_);
  throw std::runtime_error("another rank was interrupted");
}

void Session::look_for_signals() {
  // A busy Python thread can keep the GIL for milliseconds.
  if (!handles_signals_ || stop_ || Clock::now() - last_look_ < 50ms) return;
  const nb::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) stop_ = std::make_exception_ptr(nb::python_error());
  last_look_ = Clock::now();
}

void Session::stop_if_alone() {
  look_for_signals();
  if (stop_ && comm_ == nullptr) std::rethrow_exception(stop_);
}

}  // namespace miniclust::python
