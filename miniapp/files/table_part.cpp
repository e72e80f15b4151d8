#include "miniapp/files/table_part.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <memory>
#include <set>
#include <span>

#include "miniapp/files/column_names.hpp"
#include "miniapp/files/snapshot.hpp"

namespace miniclust::app {
namespace {

using h5::Handle;

constexpr GlobalId max_columns = 1 << 20;

int significand_bits(hid_t type) {
  if (H5Tget_class(type) != H5T_FLOAT) return static_cast<int>(8 * H5Tget_size(type));
  std::size_t mantissa = 0;
  H5Tget_fields(type, nullptr, nullptr, nullptr, nullptr, &mantissa);
  return static_cast<int>(mantissa) + 1;
}

std::optional<GlobalId> as_index(const std::string& text) {
  GlobalId index = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, index);
  return error == std::errc() && stop == end && index >= 0 ? std::optional(index) : std::nullopt;
}

}  // namespace

TablePart::TablePart(const std::string& path, TableLayout layout) : layout_(std::move(layout)) {
  if (std::string& name = layout_.datasets.front();
      layout_.datasets.size() == 1 && name.ends_with("/Masses")) {
    const double mass = SnapshotHeader(path, name).mass;
    if (mass > 0 && !h5::has_link(h5::open_file(path), name)) {
      mass_ = mass;
      digits_ = std::numeric_limits<double>::digits;
      name = particle_group(name).value_or("") + "/Coordinates";
      layout_.columns = {"0"};
    }
  }
  for (const std::string& name : layout_.datasets) {
    add_source(path, name);
    if (name.ends_with("/Coordinates")) sources_.back().box = SnapshotHeader(path, name).box;
    if (sources_.back().rows != rows())
      sources_.back().dataset.fail(
          fmt::format("has {} rows, but {} has {}", sources_.back().rows, layout_.datasets.front(), rows()));
  }
  read_names(path);
  pick_columns();
}

void TablePart::add_source(const std::string& path, const std::string& name) {
  Source& source = sources_.emplace_back(Source{h5::Dataset(path, name)});
  const h5::Dataset& dataset = source.dataset;
  const std::vector<hsize_t>& shape = dataset.shape();
  if (shape.empty()) dataset.fail("is a single value, not an array");
  const int first_axis = layout_.frame ? 1 : 0;
  const int axes = static_cast<int>(shape.size()) - first_axis;
  if (axes > 2 || axes < 1 || (layout_.frame && layout_.datasets.size() == 1 && axes == 1))
    dataset.fail(fmt::format("has shape {}; points are n x d, or frames x n x d with input.frame",
                             h5::shape_text(shape)));
  if (layout_.frame && static_cast<hsize_t>(*layout_.frame) >= shape[0])
    dataset.fail(
        fmt::format("has {} frames, numbered from 0, but input.frame is {}", shape[0], *layout_.frame));

  add_fields(source);
  if (axes == 2 && (source.width > 1 || !source.fields.front().name.empty()))
    dataset.fail(fmt::format("is {} {}; those must be a 1-D dataset", h5::shape_text(shape),
                             h5::type_text(dataset.type())));
  const bool transposed = axes == 2 && layout_.transpose.value_or(false);
  source.row_axis = first_axis + (transposed ? 1 : 0);
  source.rows = static_cast<GlobalId>(shape[source.row_axis]);
  if (axes == 2) source.width = static_cast<GlobalId>(shape[first_axis + (transposed ? 0 : 1)]);
  if (source.width == 0) dataset.fail(fmt::format("has shape {}: no coordinates", h5::shape_text(shape)));
  if (source.width > max_columns)
    dataset.fail(fmt::format("has shape {}, and a row may have at most {} columns; see input.transpose",
                             h5::shape_text(shape), max_columns));

  source.packing = Packing(dataset);
  if (source.packing.scales()) digits_ = std::max(digits_, std::numeric_limits<double>::digits);
}

void TablePart::add_fields(Source& source) {
  const h5::Dataset& dataset = source.dataset;
  if (H5Tget_class(dataset.type()) != H5T_COMPOUND) return add_field(source, "", dataset.type());

  const std::vector<std::string> names = h5::field_names(dataset.type());
  if (layout_.datasets.size() > 1) dataset.fail("holds records, which cannot be one of several datasets");
  if (layout_.columns.empty())
    dataset.fail(fmt::format("holds records; name the fields to use in {}, from: {}", layout_.columns_key,
                             fmt::join(names, ", ")));
  for (const std::string& column : layout_.columns) {
    const auto named = std::ranges::find(names, column);
    const auto index = static_cast<std::size_t>(
        named != names.end() ? named - names.begin() : as_index(column).value_or(std::ssize(names)));
    if (index >= names.size())
      dataset.fail(fmt::format("has no field {}; {} can name: {}", column, layout_.columns_key,
                               fmt::join(names, ", ")));
    if (std::ranges::count(source.fields, names[index], &Field::name) > 0)
      dataset.fail(fmt::format("has its field {} named twice in {}", names[index], layout_.columns_key));
    add_field(source, names[index], Handle(H5Tget_member_type(dataset.type(), index)));
  }
  layout_.columns.clear();
}

void TablePart::add_field(Source& source, const std::string& name, hid_t type) {
  Field field{name, {}, 1};
  const bool is_array = H5Tget_class(type) == H5T_ARRAY;
  const Handle element(is_array ? H5Tget_super(type) : H5Tcopy(type));
  if (!h5::is_number(element))
    source.dataset.fail(
        fmt::format("holds {}{}, not numbers", h5::type_text(element), name.empty() ? "" : " in " + name));
  if (is_array) {
    field.shape.resize(H5Tget_array_ndims(type));
    H5Tget_array_dims2(type, field.shape.data());
    for (const hsize_t extent : field.shape) field.width *= static_cast<GlobalId>(extent);
  }
  digits_ = std::max(digits_, significand_bits(element));
  source.width += field.width;
  source.fields.push_back(field);
}

void TablePart::read_names(const std::string& path) {
  for (const std::string& dataset : layout_.datasets)
    for (std::string& name : read_column_names(path, dataset)) {
      std::ranges::replace(name, '\n', ' ');
      stored_names_.push_back(name);
    }
  // The importer numbers the columns of a table without a header.
  bool numbered = true;
  for (GlobalId i = 0; i < std::ssize(stored_names_); ++i)
    numbered = numbered && as_index(stored_names_[i]) == i;
  if (numbered || std::ssize(stored_names_) != stored_columns() ||
      std::set(stored_names_.begin(), stored_names_.end()).size() != stored_names_.size())
    stored_names_.clear();
}

void TablePart::pick_columns() {
  std::vector<Pick> all;
  for (std::size_t source = 0; source < sources_.size(); ++source)
    for (GlobalId column = 0; column < sources_[source].width; ++column)
      all.push_back({source, column, all.size()});
  const h5::Dataset& dataset = sources_.front().dataset;
  const auto named = [&](const std::string& name) { return std::ranges::find(stored_names_, name); };
  if (!layout_.names.empty() && !stored_names_.empty()) {
    layout_.columns.clear();
    for (const std::string& name : layout_.names) {
      if (named(name) == stored_names_.end())
        dataset.fail(fmt::format("has no column {}, which {} has; its columns are {}", name,
                                 layout_.names_origin, fmt::join(stored_names_, ", ")));
      layout_.columns.push_back(std::to_string(named(name) - stored_names_.begin()));
    }
  }
  for (const std::string& column : layout_.columns) {
    const GlobalId index = as_index(column).value_or(
        named(column) == stored_names_.end() ? std::ssize(all) : named(column) - stored_names_.begin());
    if (index < std::ssize(all)) {
      picks_.push_back(all[index]);
    } else if (layout_.columns_are_a_guess && layout_.columns.size() == all.size()) {
      layout_.columns.clear();
      break;
    } else {
      dataset.fail(
          fmt::format("has columns 0 to {}{}, but {} names {}", all.size() - 1,
                      stored_names_.empty() ? "" : fmt::format(" ({})", fmt::join(stored_names_, ", ")),
                      layout_.columns_key, column));
    }
  }
  if (layout_.columns.empty() || std::ranges::equal(picks_, all, {}, &Pick::position, &Pick::position)) {
    layout_.columns.clear();
    picks_ = all;
  }
}

std::vector<std::string> TablePart::names() const {
  std::vector<std::string> picked;
  for (const Pick& pick : picks_)
    if (!stored_names_.empty()) picked.push_back(stored_names_[pick.position]);
  return picked;
}

std::vector<std::string> TablePart::picked_columns() const {
  std::vector<std::string> fields;
  for (const Field& field : sources_.front().fields)
    if (!field.name.empty()) fields.push_back(field.name);
  return fields.empty() ? layout_.columns : fields;
}

std::vector<double> TablePart::unwritten_row() const {
  std::vector<double> fills;
  for (const Source& source : sources_)
    source.packing.unpack(
        std::span(&fills.emplace_back(static_cast<double>(source.dataset.fill_value())), 1));
  std::vector<double> row;
  for (const Pick& pick : picks_) row.push_back(fills[pick.source]);
  return row;
}

bool TablePart::has_own_fill_value() const {
  return std::ranges::any_of(sources_, [](const Source& source) { return source.dataset.fill_value() != 0; });
}

GlobalId TablePart::stored_columns() const {
  GlobalId total = 0;
  for (const Source& source : sources_) total += source.width;
  return total;
}

std::vector<double> TablePart::box() const {
  std::vector<double> lengths;
  for (const Pick& pick : picks_) {
    const std::vector<double>& box = sources_[pick.source].box;
    const double length = box.size() == 1 ? box[0] : pick.column < std::ssize(box) ? box[pick.column] : 0;
    lengths.push_back(std::isfinite(length) && length > 0 ? length : 0);
  }
  return lengths;
}

GlobalId TablePart::chunk_rows() const {
  hsize_t most = 1;
  for (const Source& source : sources_)
    if (!source.dataset.chunk().empty()) most = std::max(most, source.dataset.chunk()[source.row_axis]);
  return static_cast<GlobalId>(most);
}

std::vector<std::string> TablePart::files() const {
  std::vector<std::string> all;
  for (const Source& source : sources_)
    all.insert(all.end(), source.dataset.files().begin(), source.dataset.files().end());
  return all;
}

template <class T>
void TablePart::read_source(const Source& source, GlobalId first, GlobalId count, T* values) const {
  const auto field_type = [](const Field& field) {
    return Handle(field.shape.empty()
                      ? H5Tcopy(h5::native_type<T>())
                      : H5Tarray_create2(h5::native_type<T>(), field.shape.size(), field.shape.data()));
  };
  Handle type = field_type(source.fields.front());
  if (!source.fields.front().name.empty()) {
    type = Handle(H5Tcreate(H5T_COMPOUND, source.width * sizeof(T)));
    std::size_t place = 0;
    for (const Field& field : source.fields) {
      H5Tinsert(type, field.name.c_str(), place, field_type(field));
      place += field.width * sizeof(T);
    }
  }
  std::vector<hsize_t> extents = source.dataset.shape();
  std::vector<hsize_t> start(extents.size(), 0);
  if (layout_.frame) {
    start[0] = *layout_.frame;
    extents[0] = 1;
  }
  start[source.row_axis] = first;
  extents[source.row_axis] = count;
  source.dataset.read(start, extents, type, values);
  source.packing.unpack(std::span(values, count * source.width));
}

template <class T>
void TablePart::read(GlobalId first, GlobalId count, T* values) const {
  if (mass_ > 0) return std::fill(values, values + count, static_cast<T>(mass_));
  const int first_axis = layout_.frame ? 1 : 0;
  if (sources_.size() == 1 && layout_.columns.empty() && sources_.front().row_axis == first_axis)
    return read_source(sources_.front(), first, count, values);

  const std::size_t width = picks_.size();
  for (std::size_t s = 0; s < sources_.size(); ++s) {
    if (std::ranges::count(picks_, s, &Pick::source) == 0) continue;
    const Source& source = sources_[s];
    const auto stored = std::make_unique_for_overwrite<T[]>(count * source.width);
    read_source(source, first, count, stored.get());
    const bool transposed = source.row_axis != first_axis;
    const GlobalId row_step = transposed ? 1 : source.width;
    const GlobalId column_step = transposed ? count : 1;
    for (std::size_t column = 0; column < width; ++column) {
      if (picks_[column].source != s) continue;
      const T* from = stored.get() + picks_[column].column * column_step;
      for (GlobalId row = 0; row < count; ++row) values[row * width + column] = from[row * row_step];
    }
  }
}

template void TablePart::read(GlobalId, GlobalId, float*) const;
template void TablePart::read(GlobalId, GlobalId, double*) const;
template void TablePart::read(GlobalId, GlobalId, long double*) const;

}  // namespace miniclust::app
