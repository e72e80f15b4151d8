#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace miniclust {

/// What one rank did in one stage. A stage may run several times under one name.
struct StageRecord {
  std::string name;
  double seconds = 0;
  std::int64_t iterations = 0;
  double flops = 0;  ///< Floating-point operations, by the count that stands beside the kernel.
  double bytes = 0;  ///< The least traffic to device memory that the kernels need.
  std::int64_t bytes_sent = 0;
  std::map<std::string, double> counts;  ///< Other counted work, such as "distances".
  double mpi_seconds = 0;                ///< The part of `seconds` in MPI's calls, waiting included.
};

/// `width` values for each of this rank's input rows, as raw bytes.
struct RowArray {
  std::size_t row_bytes = 0;
  std::vector<std::byte> data;
};

/// The state from which a method can resume. It is tied to rows, not ranks, so that another rank
/// count can read it.
struct Snapshot {
  std::map<std::string, std::vector<double>> shared;  ///< The same on every rank.
  /// An array `NAME.part` is ragged: the array `NAME` has each row's count of its items.
  std::map<std::string, RowArray> rows;
};

/// How a caller follows a run. The library never prints or opens files: it tells the observer, on
/// every rank. This base class ignores everything.
class Observer {
 public:
  virtual ~Observer() = default;

  /// A choice that the method made, such as a scaling or a parameter.
  virtual void note(const std::string& /*text*/) {}
  /// A result that needs a second look, such as a solve that did not converge.
  virtual void warn(const std::string& /*text*/) {}
  virtual void stage_started(const std::string& /*name*/) {}
  /// The share of the running stage that this rank has done. Not collective.
  virtual void progress(double /*fraction*/) {}
  virtual void stage_finished(const StageRecord& /*record*/) {}

  /// Collective. Methods ask between costly stages and between iterations, and call
  /// save_checkpoint if the answer, which is the same on every rank, is yes.
  virtual bool checkpoint_due() { return false; }
  /// Collective. May throw, on every rank, to stop the run.
  virtual void save_checkpoint(const Snapshot& /*snapshot*/) {}
  /// The state to resume from, or null.
  [[nodiscard]] virtual const Snapshot* restored_checkpoint() const { return nullptr; }
};

}  // namespace miniclust
