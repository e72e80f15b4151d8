#include "miniapp/files/staged_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>

#include "core/portable/errors.hpp"
#include "miniapp/files/hdf5.hpp"

namespace miniclust::app {
namespace {

namespace fs = std::filesystem;

/// Follows links, so that a result lands where a link to it points.
fs::path real_path(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path) : resolved;
}

/// It has no colon, which MPI-IO would read as a file system's prefix, and does not match *.h5.
std::string temporary_beside(const fs::path& target) {
  return target.parent_path() / concat("miniclust-", std::hex, std::random_device()(), getpid(), ".partial");
}

bool written_by_miniclust(const fs::path& path) {
  h5::start_library();
  const h5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  if (file.valid()) return h5::text_attribute(file, "/", "program") == "miniclust";
  std::string start(100, '\0');
  std::ifstream(path).read(start.data(), static_cast<std::streamsize>(start.size()));
  return start.find(text_signature) != std::string::npos;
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

void check_output_path(const std::string& key, const std::string& path,
                       const std::vector<std::string>& inputs) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(concat(key, " is ", path, ", ", cause));
  };
  const fs::path target = real_path(path);
  std::error_code error;
  for (const std::string& input : inputs)
    if (target == real_path(input) || fs::equivalent(target, input, error))
      refuse("which this run also reads or writes; choose another name");

  const fs::file_status status = fs::status(target, error);
  if (!fs::status_known(status)) refuse("which cannot be written: " + error.message());
  if (fs::exists(status)) {
    if (!fs::is_regular_file(status)) refuse("which is not a regular file");
    if (fs::file_size(target) > 0 && !written_by_miniclust(target))
      refuse("which exists and was not written by miniclust; remove it or choose another name");
    if (access(target.c_str(), W_OK) != 0) refuse(concat("which cannot be written: ", std::strerror(errno)));
  }
  const std::string probe = temporary_beside(target);
  if (!std::ofstream(probe))
    refuse(concat("but the folder ", target.parent_path().string(),
                  " cannot be written: ", std::strerror(errno)));
  fs::remove(probe);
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
    : comm_(std::move(comm)), target_(real_path(target)) {
  const std::string name = comm_.rank() == 0 ? temporary_beside(target_) : "";
  const std::vector<char> letters = comm_.all_gather(std::vector<char>(name.begin(), name.end()));
  temporary_.assign(letters.begin(), letters.end());
}

StagedFile::~StagedFile() {
  if (comm_.rank() == 0) std::remove(temporary_.c_str());
}

void StagedFile::write(const std::function<void(const std::string&)>& write_to) const {
  try {
    write_to(temporary_);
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
    if (fs::exists(earlier)) fs::permissions(temporary_, earlier.permissions(), error);
    fs::rename(temporary_, target_, error);
    if (error) throw OutputError(concat("cannot write ", target_, ": ", error.message()));
  });
}

}  // namespace miniclust::app
