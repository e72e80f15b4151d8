#include "miniapp/files/column_names.hpp"

#include <algorithm>
#include <filesystem>

#include "core/portable/errors.hpp"
#include "miniapp/files/hdf5.hpp"

namespace miniclust::app {
namespace {

bool is_pandas_block(const std::filesystem::path& dataset) {
  const std::string leaf = dataset.filename();
  return leaf.starts_with("block") && leaf.ends_with("_values");
}

bool holds_numbers(hid_t type) {
  return H5Tget_class(type) == H5T_ARRAY ? h5::is_number(h5::Handle(H5Tget_super(type)))
                                         : h5::is_number(type);
}

}  // namespace

std::string absolute_name(const std::string& dataset) {
  return (std::filesystem::path("/") / dataset).lexically_normal();
}

std::vector<std::string> read_column_names(const std::string& path, const std::string& dataset) {
  const std::string name = absolute_name(dataset);
  if (name == "/points") return h5::text_dataset(h5::open_file(path), "/column_names");
  if (is_pandas_block(name))
    return h5::text_dataset(h5::open_file(path), name.substr(0, name.rfind('_')) + "_items");
  return {};
}

std::vector<std::string> find_other_blocks(const std::string& path, const TableLayout& layout) {
  const std::filesystem::path first = absolute_name(layout.datasets.front());
  const h5::Handle file = h5::open_file(path);
  std::vector<std::string> others;
  if (!h5::text_attribute(file, first.parent_path(), "pandas_type")) return others;

  if (is_pandas_block(first) && layout.columns.empty()) {
    for (int block = 0;; ++block) {
      const std::string name = first.parent_path() / concat("block", block, "_values");
      const h5::Handle dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
      if (!dataset.valid()) return others;
      // Dates are stored as numbers, with a `value_type`.
      if (holds_numbers(h5::Handle(H5Dget_type(dataset))) && H5Aexists(dataset, "value_type") <= 0 &&
          std::ranges::count(layout.datasets, name, absolute_name) == 0)
        others.push_back(name);
    }
  }
  const auto is_block = [](const std::string& field) { return field.starts_with("values_block_"); };
  if (std::ranges::none_of(layout.columns, is_block)) return others;
  const h5::Handle records(H5Dget_type(h5::Handle(H5Dopen2(file, first.c_str(), H5P_DEFAULT))));
  const std::vector<std::string> fields = h5::field_names(records);
  for (unsigned i = 0; i < fields.size(); ++i)
    if (is_block(fields[i]) && holds_numbers(h5::Handle(H5Tget_member_type(records, i))) &&
        std::ranges::count(layout.columns, fields[i]) == 0)
      others.push_back(fields[i]);
  return others;
}

}  // namespace miniclust::app
