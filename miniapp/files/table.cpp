#include "miniapp/files/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <sstream>

#include "core/portable/errors.hpp"
#include "miniapp/files/snapshot.hpp"
#include "miniapp/files/table_part.hpp"

namespace miniclust::app {
namespace {

using h5::Handle;

/// Values in a block: few enough to stay in cache between reading and use.
constexpr GlobalId block_values = 1 << 19;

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
  comm.share_input_errors([&] {
    for (std::size_t i = comm.rank(); i < parts(); i += comm.size()) {
      if (paths_.size() > 1 && is_empty_part(i)) continue;
      const TablePart part(path_of(i), layout_of(i));
      starts_[i + 1] = part.rows();
      widths[i] = part.columns();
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
      throw InputError(fmt::format("{}: {} has {} columns, but in {} it has {}", path_of(i), dataset, widths[i],
                                   path_of(widest), columns_));
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  if (rows() == 0) throw InputError(name() + " has 0 rows: no points");
  box_.assign(columns_, 0);
  comm.share_input_errors([&] {
    if (comm.rank() != 0) return;
    check_headers(observer);
    box_ = TablePart(path_of(widest), layout_of(widest)).box();
  });
  comm.broadcast(std::span(box_), 0);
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
    if (header.files == 1 || !header.differs_from(is_empty_part(type) ? 0 : TablePart(paths_.front(), layout_of(type)).rows()))
      continue;
    paths_ = list_snapshot_files(paths_.front(), header.files);
    return observer.note(fmt::format("the snapshot's header gives {} files: reading {} to {}", header.files, paths_.front(), paths_.back()));
  }
}

void Table::check_headers(Observer& observer) const {
  const std::string group = parent_group(layout_.datasets.front());
  const auto blocks = h5::number_attribute(h5::open_file(paths_.front()), group, "nblocks");
  if (blocks && blocks->front() > 1)
    observer.warn(
        fmt::format("{} holds only {} of the pandas table's columns, which is split into {} blocks; "
                    "miniclust-import reads them all",
                    name(), stored_columns_, blocks->front()));
  for (std::size_t type = 0; type < types_.size(); ++type) {
    const SnapshotHeader header(paths_.front(), types_[type].front());
    const GlobalId count = starts_[(type + 1) * paths_.size()] - starts_[type * paths_.size()];
    if (header.differs_from(count))
      throw InputError(fmt::format(
          "{} has {} rows, but the snapshot's header gives {:.0f} in {} files; input.file must name each part of one snapshot",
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
  return fmt::format("{}: {} row {}", path_of(part), fmt::join(layout_of(part).datasets, ", "), row - starts_[part]);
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
