#pragma once

#include <string>

namespace miniclust::app {

/// Makes SIGINT, SIGHUP and SIGTERM remove the TemporaryFiles before they end the process. A signal that is
/// ignored or caught already stays so.
void remove_temporary_files_on_signals();

/// Removes a path when it goes out of scope. At most four exist at a time.
class TemporaryFile {
 public:
  explicit TemporaryFile(std::string path);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace miniclust::app
