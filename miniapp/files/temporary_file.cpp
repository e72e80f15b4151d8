#include "miniapp/files/temporary_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <stdexcept>
#include <utility>

namespace miniclust::app {
namespace {

std::array<std::atomic<const char*>, 4> temporary_paths;

void remove_and_end(int signal) {
  for (const char* path : temporary_paths)
    if (path != nullptr) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void replace_listed_path(const char* before, const char* after) {
  const auto found = std::find(temporary_paths.begin(), temporary_paths.end(), before);
  if (found == temporary_paths.end()) throw std::logic_error("too many temporary files");
  *found = after;
}

}  // namespace

void remove_temporary_files_on_signals() {
  for (const int signal : {SIGINT, SIGHUP, SIGTERM}) {
    struct sigaction present{};
    if (sigaction(signal, nullptr, &present) == 0 && present.sa_handler == SIG_DFL)
      std::signal(signal, remove_and_end);
  }
}

TemporaryFile::TemporaryFile(std::string path) : path_(std::move(path)) {
  replace_listed_path(nullptr, path_.c_str());
}

TemporaryFile::~TemporaryFile() {
  unlink(path_.c_str());
  replace_listed_path(path_.c_str(), nullptr);
}

}  // namespace miniclust::app
