#pragma once

#include <string>
#include <vector>

#include "miniapp/files/hdf5.hpp"

namespace miniclust::app::h5 {

/// A dataset that is open to read, and whose values all have storage and can be decoded: HDF5 itself
/// returns zeros for the parts that have none. Failures are InputErrors on the calling rank.
class Dataset {
 public:
  Dataset(const std::string& path, const std::string& name) : Dataset(path, name, 0) {}

  [[nodiscard]] const std::vector<hsize_t>& shape() const { return shape_; }
  /// The extents of a chunk, or nothing if the dataset has none.
  [[nodiscard]] const std::vector<hsize_t>& chunk() const { return chunk_; }
  [[nodiscard]] hid_t type() const { return type_; }
  [[nodiscard]] hid_t id() const { return dataset_; }
  /// The files that hold the values: more than the one named, behind links and virtual datasets.
  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }
  /// What HDF5 gives for a number that was never written.
  [[nodiscard]] long double fill_value() const;

  /// Reads the box of `count` values from `start`, converted to `memory_type`.
  void read(const std::vector<hsize_t>& start, const std::vector<hsize_t>& count, hid_t memory_type,
            void* values) const;

  /// Throws InputError with "<file>: <dataset> <complaint>".
  [[noreturn]] void fail(const std::string& complaint) const;

 private:
  Dataset(std::string path, std::string name, int depth);
  [[noreturn]] void explain_failed_open(hid_t file) const;
  void check_filters(hid_t creation) const;
  void check_chunks(hid_t creation, hid_t space);
  void check_virtual_sources(hid_t creation, hid_t space, int depth);

  std::string path_;
  std::string name_;
  Handle dataset_;
  Handle type_;
  std::vector<hsize_t> shape_;
  std::vector<hsize_t> chunk_;
  std::vector<std::string> files_;
};

/// As in "/pos (300 x 3), /vel (300 x 3)", cut short if there are many.
std::string describe_datasets(hid_t file, const std::vector<std::string>& names);

}  // namespace miniclust::app::h5
