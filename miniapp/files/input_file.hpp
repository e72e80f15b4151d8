#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/parallel/communicator.hpp"

namespace miniclust::app {

/// An HDF5 file to read. Every method is collective, and an InputError, which names the file and the
/// dataset, is thrown on all ranks. T is float, double, std::int32_t, std::int64_t or std::byte; values
/// are unpacked and converted, and a value that an integer T cannot hold is refused.
class InputFile {
 public:
  InputFile(Communicator comm, std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] std::vector<GlobalId> shape(const std::string& dataset) const;
  /// The paths of the datasets below `group`.
  [[nodiscard]] std::vector<std::string> datasets(const std::string& group) const;

  /// This rank's `rows` of the first axis, row-major.
  template <class T>
  [[nodiscard]] std::vector<T> read_rows(const std::string& dataset, RowRange rows) const;
  /// A whole dataset, on every rank.
  template <class T>
  [[nodiscard]] std::vector<T> read(const std::string& dataset) const;

  [[nodiscard]] bool has_attribute(const std::string& name, const std::string& object = "/") const;
  /// A numeric attribute; a scalar has one element.
  [[nodiscard]] std::vector<double> attribute(const std::string& name, const std::string& object = "/") const;
  [[nodiscard]] std::string text_attribute(const std::string& name, const std::string& object = "/") const;

  /// This rank's part of the fingerprint of all that was read so far.
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  Communicator comm_;
  std::string path_;
  mutable std::uint64_t fingerprint_ = 0;
};

}  // namespace miniclust::app
