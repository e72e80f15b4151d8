#pragma once

// Output files appear whole or not at all.

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>

#include "core/parallel/communicator.hpp"
#include "miniapp/files/temporary_file.hpp"

namespace miniclust::app {

/// A failure to write. It reaches the commands on every rank, with one text.
class OutputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Runs `work`. If it throws OutputError on any rank, every rank throws it.
void share_output_errors(const Communicator& comm, const std::function<void()>& work);

/// Follows links, so that a result lands where a link to it points.
std::string real_path(const std::string& path);
/// A new name in the folder of `target`, which does not match *.h5.
std::string temporary_beside(const std::string& target);

/// Allocates the first `bytes` of a file, or waits until a file is on disk. Both throw OutputError.
void reserve_space(const std::string& path, std::size_t bytes);
void sync_to_disk(const std::string& path);

/// A file that is written under a temporary name beside its target. Unless it is published, it is
/// removed and the target stays as it was. Every method is collective.
class StagedFile {
 public:
  StagedFile(Communicator comm, const std::string& target);

  /// Calls `write_to` with the temporary path.
  void write(const std::function<void(const std::string&)>& write_to) const;
  /// Writes rank 0's `text`.
  void write_text(const std::string& text) const;
  void publish() const;

 private:
  Communicator comm_;
  std::string target_;
  TemporaryFile temporary_;
};

}  // namespace miniclust::app
