#pragma once

#include <string>

#include "miniapp/commands/commands.hpp"
#include "miniapp/run/job.hpp"

namespace miniclust::app {

/// The files that a command writes. Collective throughout.
class Outputs {
 public:
  /// Throws InputError for a path that cannot be written or must not be replaced.
  Outputs(const Request& request, const Job& job);

  [[nodiscard]] const std::string& result() const { return result_; }
  [[nodiscard]] const std::string& checkpoint() const { return checkpoint_; }

  /// Writes the result and discards the checkpoint, then writes the other files and prints the closing table.
  /// If one of the others fails, it throws OutputError only at the end.
  void write(Job& job) const;

 private:
  std::string kind_;
  std::string result_;  ///< Empty for a benchmark that keeps no result.
  std::string report_;
  std::string xdmf_;
  std::string deck_;
  std::string checkpoint_;
};

}  // namespace miniclust::app
