#include "miniapp/files/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <sstream>

#include "core/portable/errors.hpp"
#include "miniapp/files/column_names.hpp"
#include "miniapp/files/snapshot.hpp"
#include "miniapp/files/table_part.hpp"

namespace miniclust::app {
namespace {

using h5::Handle;

/// Values in a block: few enough to stay in cache between reading and use.
constexpr GlobalId block_values = 1 << 19;

/// So many last rows of zeros are unlikely to be data.
constexpr GlobalId suspicious_zero_rows = 10;

/// How many of the last rows equal `row`.
GlobalId count_last_rows(const TablePart& part, const std::vector<double>& row) {
  const GlobalId width = part.columns();
  std::vector<double> block;
  GlobalId end = part.rows();
  for (GlobalId count = 1; end > 0; count = std::min(16 * count, block_values / part.stored_columns() + 1)) {
    const GlobalId first = std::max<GlobalId>(0, end - count);
    block.resize((end - first) * width);
    part.read(first, end - first, block.data());
    for (; end > first; --end)
      if (!std::equal(row.begin(), row.end(), &block[(end - 1 - first) * width])) return part.rows() - end;
  }
  return part.rows();
}

/// /points, or else the file's only matrix of numbers, or else its only dataset.
std::string default_dataset(const std::string& path) {
  Handle file;
  try {
    file = h5::open_file(path);
  } catch (const InputError& error) {
    throw InputError(concat("cannot read /points from ", error.what()));
  }
  if (h5::has_link(file, "/points")) return "/points";
  const std::vector<std::string> all = h5::list_datasets(file);
  std::vector<std::string> suitable;
  for (const std::string& name : all) {
    const Handle dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
    if (h5::extents(Handle(H5Dget_space(dataset))).size() == 2 && h5::is_number(Handle(H5Dget_type(dataset))))
      suitable.push_back(name);
  }
  const std::vector<std::string>& candidates = suitable.empty() ? all : suitable;
  if (candidates.size() == 1) return candidates.front();
  throw InputError(fmt::format("{}: there is no /points; set input.dataset. The file has {}", path,
                               h5::describe_datasets(file, candidates)));
}

std::string parent_group(const std::string& dataset) {
  return (std::filesystem::path("/") / dataset).parent_path();
}

}  // namespace

Table::Table(const Communicator& comm, std::vector<std::string> paths, TableLayout layout, Observer& observer)
    : paths_(std::move(paths)), layout_(std::move(layout)) {
  comm.share_input_errors([&] {
    if (layout_.datasets.empty()) layout_.datasets = {default_dataset(paths_.front())};
    types_ = split_by_particle_type(layout_.datasets);
    if (paths_.size() == 1) add_sibling_files(observer);
  });
  // Each rank looks at its share of the parts.
  starts_.assign(parts() + 1, 0);
  std::vector<GlobalId> widths(parts(), 0);
  std::vector<char> holders;
  std::size_t first_named = parts();
  comm.share_input_errors([&] {
    for (std::size_t i = comm.rank(); i < parts(); i += comm.size()) {
      if (paths_.size() > 1 && is_empty_part(i)) continue;
      const TablePart part(path_of(i), layout_of(i));
      starts_[i + 1] = part.rows();
      widths[i] = part.columns();
      if (!part.names().empty()) first_named = std::min(first_named, i);
      digits_ = std::max(digits_, part.digits());
      stored_columns_ = std::max(stored_columns_, part.stored_columns());
      for (const std::string& file : part.files())
        holders.insert(holders.end(), file.c_str(), file.c_str() + file.size() + 1);
    }
  });
  comm.all_reduce(std::span(starts_), Combine::sum);
  comm.all_reduce(std::span(widths), Combine::sum);
  digits_ = comm.max(digits_);
  stored_columns_ = comm.max(stored_columns_);
  holders = comm.all_gather(holders);
  std::istringstream names(std::string(holders.begin(), holders.end()));
  for (std::string file; std::getline(names, file, '\0');) files_.push_back(file);

  const std::size_t widest = std::ranges::max_element(widths) - widths.begin();
  columns_ = static_cast<int>(widths[widest]);
  for (std::size_t first = 0; first < parts(); first += paths_.size())
    if (std::all_of(&widths[first], &widths[first] + paths_.size(), std::logical_not()))
      comm.share_input_errors([&] { TablePart(path_of(first), layout_of(first)); });
  for (std::size_t i = 0; i < parts(); ++i) {
    const std::string dataset = layout_of(i).datasets.front();
    if (widths[i] == 0)
      observer.note(fmt::format("{} has no {}: taken as an empty part", path_of(i), dataset));
    else if (widths[i] != columns_)
      throw InputError(fmt::format("{}: {} has {} columns, but in {} it has {}", path_of(i), dataset,
                                   widths[i], path_of(widest), columns_));
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  if (rows() == 0) throw InputError(name() + " has 0 rows: no points");
  first_named = comm.min<GlobalId>(static_cast<GlobalId>(first_named));
  comm.share_input_errors([&] {
    if (comm.rank() == 0) check_headers();
    const TablePart part(path_of(widest), layout_of(widest));
    box_ = part.box();
    picked_columns_ = part.picked_columns();
    if (first_named < parts()) match_names(comm, first_named);
  });
}

/// The files that name their columns may have them in any order. That of `first_named` counts.
void Table::match_names(const Communicator& comm, std::size_t first_named) {
  names_ = TablePart(path_of(first_named), layout_of(first_named)).names();
  if (parts() == 1 || !layout_.names.empty()) return;
  layout_.names = names_;
  layout_.names_origin = path_of(first_named);
  for (std::size_t i = comm.rank(); i < parts(); i += comm.size())
    if (starts_[i + 1] > starts_[i]) TablePart(path_of(i), layout_of(i));
}

std::vector<std::string> Table::other_blocks() const { return find_other_blocks(paths_.front(), layout_); }

void Table::check_ends(const Communicator& comm, Observer& observer) const {
  std::vector<GlobalId> zero_rows(parts(), 0);
  comm.share_input_errors([&] {
    for (std::size_t i = comm.rank(); i < parts(); i += comm.size()) {
      if (starts_[i + 1] == starts_[i]) continue;
      const TablePart part(path_of(i), layout_of(i));
      const GlobalId count = count_last_rows(part, part.unwritten_row());
      if (count > 0 && part.has_own_fill_value())
        throw InputError(fmt::format(
            "{} and all later rows hold only the dataset's fill value, so they were never written",
            name_row(starts_[i + 1] - count)));
      zero_rows[i] = count;
    }
  });
  comm.all_reduce(std::span(zero_rows), Combine::sum);
  for (std::size_t i = 0; i < parts(); ++i)
    if (zero_rows[i] >= suspicious_zero_rows)
      observer.warn(fmt::format(
          "{} and all later rows, {} in all, are stored as zeros, as rows that were never written would be",
          name_row(starts_[i + 1] - zero_rows[i]), zero_rows[i]));
}

TableLayout Table::layout_of(std::size_t part) const {
  TableLayout layout = layout_;
  layout.datasets = types_[part / paths_.size()];
  return layout;
}

/// Simulation codes leave a particle type's whole group out of a part that has none of it.
bool Table::is_empty_part(std::size_t part) const {
  const std::string group = parent_group(layout_of(part).datasets.front());
  return group != "/" && !h5::has_link(h5::open_file(path_of(part)), group);
}

/// One file of a snapshot stands for all, unless it holds every particle, as a file of virtual datasets does.
void Table::add_sibling_files(Observer& observer) {
  for (std::size_t type = 0; type < types_.size(); ++type) {
    const SnapshotHeader header(paths_.front(), types_[type].front());
    if (header.files == 1 ||
        !header.differs_from(is_empty_part(type) ? 0 : TablePart(paths_.front(), layout_of(type)).rows()))
      continue;
    paths_ = list_snapshot_files(paths_.front(), header.files);
    return observer.note(fmt::format("the snapshot's header gives {} files: reading {} to {}", header.files,
                                     paths_.front(), paths_.back()));
  }
}

void Table::check_headers() const {
  for (std::size_t type = 0; type < types_.size(); ++type) {
    const SnapshotHeader header(paths_.front(), types_[type].front());
    const GlobalId count = starts_[(type + 1) * paths_.size()] - starts_[type * paths_.size()];
    if (header.differs_from(count))
      throw InputError(
          fmt::format("{} has {} rows, but the snapshot's header gives {:.0f} in {} files; input.file must "
                      "name each part of one snapshot",
                      name(), count, header.particles.value_or(0), header.files));
  }
}

std::string Table::name() const {
  return fmt::format("{}{}: {}", paths_.front(),
                     paths_.size() > 1 ? concat(" and ", paths_.size() - 1, " more") : "",
                     fmt::join(layout_.datasets, ", "));
}

std::string Table::name_row(GlobalId row) const {
  const std::size_t part = std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
  return fmt::format("{}: {} row {}", path_of(part), fmt::join(layout_of(part).datasets, ", "),
                     row - starts_[part]);
}

template <class T>
void Table::read_blocks(RowRange range, const std::function<void(GlobalId, std::span<T>)>& use) const {
  std::vector<T> block;
  for (std::size_t i = 0; i < parts(); ++i) {
    GlobalId row = std::max(range.first, starts_[i]) - starts_[i];
    const GlobalId end = std::min(range.first + range.count, starts_[i + 1]) - starts_[i];
    if (row >= end) continue;
    const TablePart part(path_of(i), layout_of(i));
    const GlobalId chunk = part.chunk_rows();
    const GlobalId step = std::max<GlobalId>(1, block_values / part.stored_columns() / chunk) * chunk;
    while (row < end) {
      const GlobalId count = std::min(end, (row / step + 1) * step) - row;
      block.resize(count * columns_);
      part.read(row, count, block.data());
      use(starts_[i] + row, block);
      row += count;
    }
  }
}

template void Table::read_blocks(RowRange, const std::function<void(GlobalId, std::span<float>)>&) const;
template void Table::read_blocks(RowRange, const std::function<void(GlobalId, std::span<double>)>&) const;
template void Table::read_blocks(RowRange,
                                 const std::function<void(GlobalId, std::span<long double>)>&) const;

}  // namespace miniclust::app
