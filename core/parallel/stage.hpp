#pragma once

#include <Kokkos_Timer.hpp>
#include <cstdint>
#include <exception>
#include <string>

#include "core/parallel/context.hpp"

namespace miniclust {

/// Times a scope as one stage of the report, inside the Kokkos Tools region "miniclust::<name>".
/// Stages do not nest. Add the counted work to `record`; the observer gets it at the scope's end.
class Stage {
 public:
  Stage(const Context& context, const std::string& name) : context_(context) {
    record.name = name;
    context.exec.fence("miniclust::stage::start");
    context.observer->stage_started(name);
    Kokkos::Profiling::pushRegion("miniclust::" + name);
    timer_.reset();
  }
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() {
    context_.exec.fence("miniclust::stage::finish");
    record.seconds = timer_.seconds();
    record.bytes_sent = context_.comm.bytes_sent() - sent_before_;
    record.mpi_seconds = context_.comm.mpi_seconds() - mpi_seconds_before_;
    if (context_.comm.size() > 1) {
      record.counts["rounds"] = static_cast<double>(context_.comm.rounds() - rounds_before_);
      record.counts["bytes_sent"] = static_cast<double>(record.bytes_sent);
      record.counts["messages"] = static_cast<double>(context_.comm.messages() - messages_before_);
    }
    Kokkos::Profiling::popRegion();
    if (std::uncaught_exceptions() == exceptions_before_) context_.observer->stage_finished(record);
  }

  StageRecord record;

 private:
  const Context& context_;
  std::int64_t sent_before_ = context_.comm.bytes_sent();
  double mpi_seconds_before_ = context_.comm.mpi_seconds();
  std::int64_t rounds_before_ = context_.comm.rounds();
  std::int64_t messages_before_ = context_.comm.messages();
  int exceptions_before_ = std::uncaught_exceptions();
  Kokkos::Timer timer_;
};

}  // namespace miniclust
