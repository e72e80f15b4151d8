#include "miniapp/files/staged_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>

#include "core/portable/errors.hpp"

namespace miniclust::app {
namespace {

namespace fs = std::filesystem;

/// Rank 0's choice.
std::string agree_on_temporary(const Communicator& comm, const std::string& target) {
  const std::string name = comm.rank() == 0 ? temporary_beside(target) : "";
  const std::vector<char> letters = comm.all_gather(std::vector<char>(name.begin(), name.end()));
  return {letters.begin(), letters.end()};
}

/// Runs `call`, which returns an error number, on the open file.
template <class Call>
void with_descriptor(const std::string& path, const Call& call) {
  const int descriptor = open(path.c_str(), O_RDWR);
  const int error = descriptor < 0 ? errno : call(descriptor);
  if (descriptor >= 0) close(descriptor);
  if (error != 0 && error != EOPNOTSUPP && error != EINVAL) throw OutputError(std::strerror(error));
}

}  // namespace

void share_output_errors(const Communicator& comm, const std::function<void()>& work) {
  try {
    comm.share_input_errors([&] {
      try {
        work();
      } catch (const OutputError& error) {
        throw InputError(error.what());
      }
    });
  } catch (const InputError& error) {
    throw OutputError(error.what());
  }
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path) : resolved;
}

std::string temporary_beside(const std::string& target) {
  return fs::path(target).parent_path() /
         concat("miniclust-", std::hex, std::random_device()(), getpid(), ".partial");
}

void reserve_space(const std::string& path, std::size_t bytes) {
  // Not posix_fallocate, which writes every block where the file system cannot reserve.
  with_descriptor(path, [&](int descriptor) {
    return fallocate(descriptor, 0, 0, static_cast<off_t>(bytes)) == 0 ? 0 : errno;
  });
}

void sync_to_disk(const std::string& path) {
  with_descriptor(path, [](int descriptor) { return fsync(descriptor) == 0 ? 0 : errno; });
}

StagedFile::StagedFile(Communicator comm, const std::string& target)
    : comm_(std::move(comm)), target_(real_path(target)), temporary_(agree_on_temporary(comm_, target_)) {}

void StagedFile::write(const std::function<void(const std::string&)>& write_to) const {
  try {
    write_to(temporary_.path());
  } catch (const OutputError& error) {
    throw OutputError(concat("cannot write ", target_, ": ", error.what()));
  }
}

void StagedFile::write_text(const std::string& text) const {
  write([&](const std::string& path) {
    share_output_errors(comm_, [&] {
      if (comm_.rank() != 0) return;
      if (!(std::ofstream(path) << text << std::flush)) throw OutputError(std::strerror(errno));
      sync_to_disk(path);
    });
  });
}

void StagedFile::publish() const {
  share_output_errors(comm_, [&] {
    if (comm_.rank() != 0) return;
    std::error_code error;
    // A result that its owner made private stays so.
    const fs::file_status earlier = fs::status(target_, error);
    if (fs::exists(earlier)) fs::permissions(temporary_.path(), earlier.permissions(), error);
    fs::rename(temporary_.path(), target_, error);
    if (error) throw OutputError(concat("cannot write ", target_, ": ", error.message()));
  });
}

}  // namespace miniclust::app
