#include "miniapp/files/input_file.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/portable/errors.hpp"
#include "miniapp/files/dataset.hpp"
#include "miniapp/files/fingerprint.hpp"
#include "miniapp/files/packing.hpp"

namespace miniclust::app {
namespace {

/// Returns what `work` gives on this rank, unless it throws InputError on any.
template <class Work>
auto with_shared_errors(const Communicator& comm, const Work& work) {
  decltype(work()) result{};
  comm.share_input_errors([&] { result = work(); });
  return result;
}

template <class T>
std::vector<T> read_box(const h5::Dataset& dataset, RowRange rows) {
  if (!h5::is_number(dataset.type()))
    dataset.fail("holds " + h5::type_text(dataset.type()) + ", not numbers");
  std::vector<hsize_t> count = dataset.shape();
  std::vector<hsize_t> start(count.size(), 0);
  const auto stored = static_cast<GlobalId>(count.empty() ? 1 : count[0]);
  if (rows.count > 0 && (rows.first < 0 || rows.first + rows.count > stored))
    dataset.fail(concat("has ", stored, " rows, but ", rows.first + rows.count, " are needed"));
  if (rows.count <= 0) return {};
  if (!count.empty()) {
    start[0] = rows.first;
    count[0] = rows.count;
  }
  std::size_t size = 1;
  for (const hsize_t extent : count) size *= extent;
  std::vector<T> values(size);

  const Packing packing(dataset);
  // HDF5 would silently clip or truncate what an integer cannot hold.
  const bool may_not_fit = std::is_integral_v<T> && (H5Tget_class(dataset.type()) == H5T_FLOAT ||
                                                     H5Tget_size(dataset.type()) > sizeof(T));
  if (packing.is_plain() && !may_not_fit) {
    dataset.read(start, count, h5::native_type<T>(), values.data());
    return values;
  }
  if constexpr (std::is_arithmetic_v<T>) {
    std::vector<double> wide(size);
    dataset.read(start, count, H5T_NATIVE_DOUBLE, wide.data());
    packing.unpack(std::span(wide));
    for (std::size_t i = 0; i < size; ++i) {
      if (std::is_integral_v<T> &&
          (wide[i] != std::trunc(wide[i]) ||
           std::abs(wide[i]) > static_cast<double>(std::numeric_limits<T>::max() - 1024)))
        dataset.fail(concat("has ", std::isnan(wide[i]) ? "no value" : concat(wide[i]), " in row ",
                            rows.first + i / (size / rows.count), ", where a whole number of at most ",
                            8 * sizeof(T), " bits is needed"));
      values[i] = static_cast<T>(wide[i]);
    }
    return values;
  }
  dataset.fail("does not hold plain bytes");
}

}  // namespace

InputFile::InputFile(Communicator comm, std::string path) : comm_(std::move(comm)), path_(std::move(path)) {
  comm_.share_input_errors([&] { h5::open_file(path_); });
}

bool InputFile::has(const std::string& name) const {
  return with_shared_errors(comm_, [&] { return h5::has_link(h5::open_file(path_), name); });
}

std::vector<GlobalId> InputFile::shape(const std::string& dataset) const {
  const auto shape = with_shared_errors(comm_, [&] { return h5::Dataset(path_, dataset).shape(); });
  return {shape.begin(), shape.end()};
}

std::vector<std::string> InputFile::datasets(const std::string& group) const {
  auto names = with_shared_errors(comm_, [&] { return h5::list_datasets(h5::open_file(path_)); });
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(group + "/"); });
  return names;
}

template <class T>
std::vector<T> InputFile::read_rows(const std::string& dataset, RowRange rows) const {
  std::vector<T> values =
      with_shared_errors(comm_, [&] { return read_box<T>(h5::Dataset(path_, dataset), rows); });

  // Ranges may overlap, as those of offsets do. A row counts on the first rank that reads it.
  const auto ends = comm_.all_gather(std::vector<GlobalId>{rows.count > 0 ? rows.first + rows.count : 0});
  GlobalId first_new = rows.first;
  for (int rank = 0; rank < comm_.rank(); ++rank) first_new = std::max(first_new, ends[rank]);
  const auto size = static_cast<GlobalId>(values.size());
  const GlobalId width = size / std::max<GlobalId>(rows.count, 1);
  for (GlobalId i = (first_new - rows.first) * width; i < size; ++i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &values[i], sizeof(T));
    fingerprint_ += fingerprint_term(rows.first * width + i, bits);
  }
  return values;
}

template <class T>
std::vector<T> InputFile::read(const std::string& dataset) const {
  const std::vector<GlobalId> extents = shape(dataset);
  return read_rows<T>(dataset, {0, extents.empty() ? 1 : extents[0]});
}

bool InputFile::has_attribute(const std::string& name, const std::string& object) const {
  return with_shared_errors(comm_, [&] {
    const h5::Handle file = h5::open_file(path_);
    if (object != "/" && !h5::has_link(file, object)) return false;
    const htri_t exists = H5Aexists_by_name(file, object.c_str(), name.c_str(), H5P_DEFAULT);
    if (exists < 0) throw InputError(concat(path_, ": the file is damaged (", h5::last_error(), ")"));
    return exists > 0;
  });
}

std::vector<double> InputFile::attribute(const std::string& name, const std::string& object) const {
  const auto values =
      with_shared_errors(comm_, [&] { return h5::number_attribute(h5::open_file(path_), object, name); });
  if (!values) throw InputError(concat(path_, ": ", object, " has no numeric attribute ", name));
  return *values;
}

std::string InputFile::text_attribute(const std::string& name, const std::string& object) const {
  const auto text =
      with_shared_errors(comm_, [&] { return h5::text_attribute(h5::open_file(path_), object, name); });
  if (!text)
    throw InputError(concat(path_, ": ", object, " has no text attribute ", name, ", or it is damaged"));
  return *text;
}

#define MINICLUST_INSTANTIATE(T)                                                    \
  template std::vector<T> InputFile::read_rows(const std::string&, RowRange) const; \
  template std::vector<T> InputFile::read(const std::string&) const;
MINICLUST_INSTANTIATE(float)
MINICLUST_INSTANTIATE(double)
MINICLUST_INSTANTIATE(std::int32_t)
MINICLUST_INSTANTIATE(std::int64_t)
MINICLUST_INSTANTIATE(std::byte)

}  // namespace miniclust::app
