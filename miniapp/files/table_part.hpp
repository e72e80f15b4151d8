#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "miniapp/files/dataset.hpp"
#include "miniapp/files/packing.hpp"
#include "miniapp/files/table_layout.hpp"

namespace miniclust::app {

/// The rows of a table that one file holds, in any of the layouts that users bring. Failures are
/// InputErrors on the calling rank.
class TablePart {
 public:
  TablePart(const std::string& path, TableLayout layout);

  [[nodiscard]] GlobalId rows() const { return sources_.front().rows; }
  [[nodiscard]] int columns() const { return static_cast<int>(picks_.size()); }
  /// The columns before any were picked.
  [[nodiscard]] GlobalId stored_columns() const;
  /// The bits of significand that hold every picked value exactly.
  [[nodiscard]] int digits() const { return digits_; }
  /// The most rows in a chunk, which is cheapest to read whole.
  [[nodiscard]] GlobalId chunk_rows() const;
  [[nodiscard]] std::vector<std::string> files() const;
  /// For each column, the length of the box that a snapshot's header gives it, or 0.
  [[nodiscard]] std::vector<double> box() const;
  /// The names of the picked columns, if the file has different names for all.
  [[nodiscard]] std::vector<std::string> names() const;
  /// The input.columns that pick the same columns: fields or numbers, or nothing for all.
  [[nodiscard]] std::vector<std::string> picked_columns() const;
  /// The row that HDF5 gives where none was written, once it is unpacked.
  [[nodiscard]] std::vector<double> unwritten_row() const;
  /// Whether the writer chose another fill value than 0.
  [[nodiscard]] bool has_own_fill_value() const;

  /// T is float, double or long double; `values` is (count, columns()).
  template <class T>
  void read(GlobalId first, GlobalId count, T* values) const;

 private:
  /// A record's field, or a dataset's element type if `name` is empty: one number or an array of them.
  struct Field {
    std::string name;
    std::vector<hsize_t> shape;
    GlobalId width = 1;
  };
  struct Source {
    h5::Dataset dataset;
    std::vector<Field> fields{};
    int row_axis = 0;
    GlobalId rows = 0;
    GlobalId width = 0;  ///< Numbers in a row, as read.
    Packing packing{};
    std::vector<double> box{};  ///< Of a snapshot's coordinates, as its header gives it.
  };
  struct Pick {
    std::size_t source;
    GlobalId column;
    std::size_t position;  ///< Among the columns of all sources.
  };

  void add_source(const std::string& path, const std::string& name);
  void add_fields(Source& source);
  void add_field(Source& source, const std::string& name, hid_t type);
  void read_names(const std::string& path);
  void pick_columns();
  template <class T>
  void read_source(const Source& source, GlobalId first, GlobalId count, T* values) const;

  TableLayout layout_;
  std::vector<Source> sources_;
  std::vector<Pick> picks_;
  std::vector<std::string> stored_names_;  ///< One for each stored column, or none.
  int digits_ = 0;
  /// If positive, the one mass that a snapshot's header gives in place of a dataset. The source only counts
  /// rows.
  double mass_ = 0;
};

}  // namespace miniclust::app
