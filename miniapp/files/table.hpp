#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/parallel/communicator.hpp"
#include "core/parallel/observer.hpp"
#include "miniapp/files/table_layout.hpp"

namespace miniclust::app {

/// A table of numbers whose rows may be spread over several files, and over a snapshot's particle types.
class Table {
 public:
  /// Collective. Checks every file, and tells `observer` what a user should know about them.
  Table(const Communicator& comm, std::vector<std::string> paths, TableLayout layout, Observer& observer);

  [[nodiscard]] GlobalId rows() const { return starts_.back(); }
  [[nodiscard]] int columns() const { return columns_; }
  /// The columns before any were picked.
  [[nodiscard]] GlobalId stored_columns() const { return stored_columns_; }
  /// The bits of significand that hold every value exactly.
  [[nodiscard]] int digits() const { return digits_; }
  /// The files that hold the values, those behind links included.
  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }
  /// For each column, the length of the box that a snapshot's header gives it, or 0.
  [[nodiscard]] const std::vector<double>& box() const { return box_; }
  /// The names of the columns, if a file has any.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// The input.columns that pick the same columns of the first file that has rows.
  [[nodiscard]] const std::vector<std::string>& picked_columns() const { return picked_columns_; }
  /// The blocks of numbers that are left out of a pandas table. Not collective.
  [[nodiscard]] std::vector<std::string> other_blocks() const;
  /// As in "a.h5: /points".
  [[nodiscard]] std::string name() const;
  /// As in "a.h5: /points row 17", with the row counted within its file.
  [[nodiscard]] std::string name_row(GlobalId row) const;

  /// Reads `range` in blocks of a few megabytes, and gives `use` each one's first row and row-major
  /// values. Not collective. T is float, double or long double.
  template <class T>
  void read_blocks(RowRange range, const std::function<void(GlobalId, std::span<T>)>& use) const;

  /// Collective. HDF5 keeps no record of what was written within a chunk or a contiguous dataset, so this
  /// looks at the files' last rows. It refuses those that hold a fill value of the writer's choice, and warns
  /// of many zeros.
  void check_ends(const Communicator& comm, Observer& observer) const;

 private:
  /// Parts are the files, once for each particle type.
  [[nodiscard]] std::size_t parts() const { return paths_.size() * types_.size(); }
  [[nodiscard]] const std::string& path_of(std::size_t part) const { return paths_[part % paths_.size()]; }
  [[nodiscard]] TableLayout layout_of(std::size_t part) const;
  [[nodiscard]] bool is_empty_part(std::size_t part) const;
  void add_sibling_files(Observer& observer);
  void check_headers() const;
  void match_names(const Communicator& comm, std::size_t first_named);

  std::vector<std::string> paths_;
  TableLayout layout_;
  std::vector<std::vector<std::string>> types_;  ///< The datasets of each.
  std::vector<double> box_;
  std::vector<GlobalId> starts_;  ///< Each part's first row, and the total.
  std::vector<std::string> files_;
  std::vector<std::string> names_;
  std::vector<std::string> picked_columns_;
  int columns_ = 0;
  GlobalId stored_columns_ = 0;
  int digits_ = 0;
};

}  // namespace miniclust::app
