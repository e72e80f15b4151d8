#include "miniapp/files/output_file.hpp"

#include <array>

#include "core/portable/errors.hpp"
#include "miniapp/files/checksum.hpp"
#include "miniapp/files/hdf5.hpp"
#include "miniapp/files/staged_file.hpp"
#include "miniapp/version.hpp"

namespace miniclust::app {
namespace {

using h5::Handle;

/// Room for what describes one dataset or attribute. HDF5 gives back what it does not use.
constexpr std::size_t metadata_bytes = 4096;

template <class Status>
Status check(Status status) {
  if (status < 0) throw OutputError(h5::last_error());
  return status;
}

hid_t native_type(ElementType type) {
  return std::array{H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_INT32,
                    H5T_NATIVE_INT64, H5T_NATIVE_UINT8,  H5T_NATIVE_UINT64}[static_cast<int>(type)];
}

std::size_t row_bytes(const OutputFile::Array& array) {
  return std::max<std::size_t>(array.columns, 1) * H5Tget_size(native_type(array.type));
}

Handle make_space(hsize_t rows, hsize_t columns) {
  const std::array shape{rows, columns};
  return Handle(check(H5Screate_simple(columns == 0 ? 1 : 2, shape.data(), nullptr)));
}

Handle with_parent_groups() {
  Handle links(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_create_intermediate_group(links, 1));
  return links;
}

void create_dataset(hid_t file, const std::string& name, const OutputFile::Array& array, GlobalId rows) {
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  check(H5Pset_obj_track_times(creation, false));
  const Handle dataset(
      check(H5Dcreate2(file, name.c_str(), native_type(array.type), make_space(rows, array.columns),
                       with_parent_groups(), creation, H5P_DEFAULT)));
}

void write_rows(hid_t dataset, const OutputFile::Array& array, GlobalId first) {
  // One write stays under 2 GiB, which is the limit of some MPI-IO layers.
  const hsize_t step =
      std::max<hsize_t>(1, array.make_piece ? array.piece_rows : (hsize_t{1} << 30) / row_bytes(array));
  const Handle stored(check(H5Dget_space(dataset)));
  for (hsize_t row = 0; row < array.rows; row += step) {
    const std::array<hsize_t, 2> start{first + row, 0};
    const std::array<hsize_t, 2> count{std::min<hsize_t>(step, array.rows - row), array.columns};
    check(H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
    const auto piece = array.make_piece
                           ? array.make_piece({static_cast<GlobalId>(row), static_cast<GlobalId>(count[0])})
                           : nullptr;
    check(
        H5Dwrite(dataset, native_type(array.type), make_space(count[0], count[1]), stored, H5P_DEFAULT,
                 piece ? piece.get() : static_cast<const char*>(array.data.get()) + row * row_bytes(array)));
  }
}

void write_attribute(hid_t file, const std::string& object, const std::string& name,
                     const OutputFile::Attribute& value) {
  if (object != "/" && !h5::has_link(file, object))
    const Handle group(
        check(H5Gcreate2(file, object.c_str(), with_parent_groups(), H5P_DEFAULT, H5P_DEFAULT)));
  const auto write = [&](hid_t type, hid_t space, const void* data) {
    const Handle attribute(check(H5Acreate_by_name(file, object.c_str(), name.c_str(), type, space,
                                                   H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
    check(H5Awrite(attribute, type, data));
  };
  const Handle scalar(H5Screate(H5S_SCALAR));
  if (const auto* whole = std::get_if<std::int64_t>(&value)) write(H5T_NATIVE_INT64, scalar, whole);
  if (const auto* real = std::get_if<double>(&value)) write(H5T_NATIVE_DOUBLE, scalar, real);
  if (const auto* list = std::get_if<std::vector<double>>(&value); list != nullptr && !list->empty())
    write(H5T_NATIVE_DOUBLE, make_space(list->size(), 0), list->data());
  if (const auto* text = std::get_if<std::string>(&value)) {
    const Handle type(H5Tcopy(H5T_C_S1));
    check(H5Tset_size(type, H5T_VARIABLE));
    check(H5Tset_cset(type, H5T_CSET_UTF8));
    const char* letters = text->c_str();
    write(type, scalar, static_cast<const void*>(&letters));
  }
}

/// The layout of HDF5 1.8 is the first with checksums on the metadata.
Handle make_access_list() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  return access;
}

/// Opens the file to write, on all ranks of `comm` at once if that is not null.
Handle open_to_write(const std::string& path, [[maybe_unused]] const Communicator* comm) {
  const Handle access = make_access_list();
#ifdef H5_HAVE_PARALLEL
  if (comm != nullptr) check(H5Pset_fapl_mpio(access, comm->raw(), MPI_INFO_NULL));
#endif
  return Handle(check(H5Fopen(path.c_str(), H5F_ACC_RDWR, access)));
}

#ifdef H5_HAVE_PARALLEL
constexpr bool parallel_hdf5 = true;
#else
constexpr bool parallel_hdf5 = false;
#endif

}  // namespace

std::uint64_t OutputFile::checksum_terms(const Communicator& comm,
                                         const std::map<std::string, std::vector<GlobalId>>& starts) const {
  std::uint64_t terms = 0;
  for (const char* name : checked_texts)
    if (const auto found = attributes_.find({"/", name}); found != attributes_.end() && comm.rank() == 0)
      terms += checksum_of_text(name, std::get<std::string>(found->second));
  for (const auto& [name, array] : arrays_)
    if (is_checked_dataset(name) && (array.distributed || comm.rank() == 0))
      terms += checksum_of_rows(
          name, array.distributed ? starts.at(name)[comm.rank()] : 0,
          {static_cast<const std::byte*>(array.data.get()), array.rows * row_bytes(array)}, row_bytes(array));
  return terms;
}

void OutputFile::write(const Communicator& comm, const std::string& path, const std::string& kind) {
  h5::start_library();
  set_attribute("program", std::string("miniclust"));
  set_attribute("kind", kind);
  set_attribute("format_version", format_version);
  set_attribute("version", std::string(program_version));
  std::map<std::string, std::vector<GlobalId>> starts;
  std::size_t bytes = metadata_bytes * (1 + arrays_.size() + attributes_.size());
  for (const auto& [name, array] : arrays_) {
    if (array.distributed) starts[name] = comm.offsets(static_cast<GlobalId>(array.rows));
    bytes += (array.distributed ? starts[name].back() : array.rows) * row_bytes(array);
  }
  set_attribute("checksum", sum_as_text(comm, checksum_terms(comm, starts)));

  // Rank 0 lays the file out. It reserves the space first, because HDF5 does not recover from a full disk.
  share_output_errors(comm, [&] {
    if (comm.rank() != 0) return;
    Handle file(check(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, make_access_list())));
    reserve_space(path, bytes);
    for (const auto& [name, array] : arrays_) {
      create_dataset(file, name, array,
                     array.distributed ? starts[name].back() : static_cast<GlobalId>(array.rows));
      if (!array.distributed) write_rows(Handle(H5Dopen2(file, name.c_str(), H5P_DEFAULT)), array, 0);
    }
    for (const auto& [place, value] : attributes_) write_attribute(file, place.first, place.second, value);
    check(H5Fclose(file.release()));
  });

  // With a serial HDF5 the ranks take turns. So they do if the path has a colon, before which MPI-IO would
  // read the name of a file system.
  const bool together = parallel_hdf5 && comm.size() > 1 && path.find(':') == std::string::npos;
  for (int turn = 0; turn < (together ? 1 : comm.size()); ++turn) {
    share_output_errors(comm, [&] {
      if (!together && turn != comm.rank()) return;
      Handle file = open_to_write(path, together ? &comm : nullptr);
      for (const auto& [name, first_rows] : starts) {
        Handle dataset(check(H5Dopen2(file, name.c_str(), H5P_DEFAULT)));
        write_rows(dataset, arrays_[name], first_rows[comm.rank()]);
        check(H5Dclose(dataset.release()));
      }
      check(H5Fclose(file.release()));
      sync_to_disk(path);
    });
  }
}

}  // namespace miniclust::app
