#include "miniapp/files/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <sstream>

#include "core/portable/errors.hpp"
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
    : paths_(std::move(paths)), layout_(std::move(layout)), starts_(paths_.size() + 1, 0) {
  // Each rank looks at its share of the files.
  std::vector<GlobalId> widths(paths_.size(), 0);
  std::vector<char> holders;
  comm.share_input_errors([&] {
    if (layout_.datasets.empty()) layout_.datasets = {default_dataset(paths_.front())};
    for (std::size_t i = comm.rank(); i < paths_.size(); i += comm.size()) {
      if (paths_.size() > 1 && is_empty_part(paths_[i])) continue;
      const TablePart part(paths_[i], layout_);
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
  if (columns_ == 0) comm.share_input_errors([&] { TablePart(paths_.front(), layout_); });
  for (std::size_t i = 0; i < paths_.size(); ++i) {
    if (widths[i] == 0)
      observer.note(fmt::format("{} has no {}: taken as an empty part", paths_[i], layout_.datasets.front()));
    else if (widths[i] != columns_)
      throw InputError(fmt::format("{}: {} has {} columns, but in {} it has {}", paths_[i],
                                   layout_.datasets.front(), widths[i], paths_[widest], columns_));
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  if (rows() == 0) throw InputError(name() + " has 0 rows: no points");
  comm.share_input_errors([&] {
    if (comm.rank() == 0) check_snapshot_header(observer);
  });
}

/// Simulation codes leave a particle type's whole group out of a part that has none of it.
bool Table::is_empty_part(const std::string& path) const {
  const std::string group = parent_group(layout_.datasets.front());
  return group != "/" && !h5::has_link(h5::open_file(path), group);
}

void Table::check_snapshot_header(Observer& observer) const {
  const Handle file = h5::open_file(paths_.front());
  const std::string group = parent_group(layout_.datasets.front());
  if (const auto blocks = h5::number_attribute(file, group, "nblocks"); blocks && blocks->front() > 1)
    observer.warn(
        fmt::format("{} holds only {} of the pandas table's columns, which is split into {} blocks; "
                    "miniclust-import reads them all",
                    name(), stored_columns_, blocks->front()));

  const std::string prefix = "/PartType";
  const auto parts = h5::number_attribute(file, "/Header", "NumFilesPerSnapshot");
  const auto totals = h5::number_attribute(file, "/Header", "NumPart_Total");
  if (!parts || parts->front() < 2 || !totals || !group.starts_with(prefix)) return;
  const auto type = static_cast<std::size_t>(group.back() - '0');
  // The total is stored in 32 bits, with the rest in another attribute.
  if (type >= totals->size() ||
      static_cast<std::uint32_t>(rows() - static_cast<GlobalId>((*totals)[type])) == 0)
    return;
  const std::string text = fmt::format("{} has {} rows, but the snapshot's header gives {:.0f} in {} files",
                                       name(), rows(), (*totals)[type], parts->front());
  if (paths_.size() > 1) throw InputError(text + "; input.file must name each part of one snapshot");
  observer.warn(text + "; a glob in input.file reads them all");
}

std::string Table::name() const {
  return fmt::format("{}{}: {}", paths_.front(),
                     paths_.size() > 1 ? concat(" and ", paths_.size() - 1, " more") : "",
                     fmt::join(layout_.datasets, ", "));
}

std::string Table::name_row(GlobalId row) const {
  const std::size_t part = std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
  return fmt::format("{}: {} row {}", paths_[part], fmt::join(layout_.datasets, ", "), row - starts_[part]);
}

template <class T>
void Table::read_blocks(RowRange range, const std::function<void(GlobalId, std::span<T>)>& use) const {
  std::vector<T> block;
  for (std::size_t i = 0; i < paths_.size(); ++i) {
    GlobalId row = std::max(range.first, starts_[i]) - starts_[i];
    const GlobalId end = std::min(range.first + range.count, starts_[i + 1]) - starts_[i];
    if (row >= end) continue;
    const TablePart part(paths_[i], layout_);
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
