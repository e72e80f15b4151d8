#pragma once

// Clusters plain arrays. The caller includes and starts neither Kokkos nor MPI.

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "core/dbscan/params.hpp"
#include "core/density/params.hpp"
#include "core/fuzzy/params.hpp"
#include "core/parallel/observer.hpp"
#include "core/pic/params.hpp"
#include "core/sparse_grid/params.hpp"

namespace miniclust {

class Communicator;

/// The caller's float or double values, of which (i, j) is data[i * row_stride + j * column_stride].
template <class Real>
struct ArrayRef {
  const Real* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 1;
  std::ptrdiff_t row_stride = 1;
  std::ptrdiff_t column_stride = 1;
  bool on_device =
      false;  ///< Whether `data` is in a GPU's memory. The work that fills it must have finished.
};

template <class Real>
ArrayRef<Real> row_major(const Real* data, std::size_t rows, std::size_t columns = 1) {
  return {data, rows, columns, static_cast<std::ptrdiff_t>(columns), 1};
}
template <class Real>
ArrayRef<Real> column_major(const Real* data, std::size_t rows, std::size_t columns) {
  return {data, rows, columns, 1, static_cast<std::ptrdiff_t>(rows)};
}
/// A Kokkos view of one or two dimensions, in any layout, on the host or the device.
template <class View>
ArrayRef<typename View::non_const_value_type> array_of(const View& view) {
  const auto stride = [&](unsigned axis) {
    return static_cast<std::ptrdiff_t>(axis < View::rank ? view.stride(axis) : 1);
  };
  return {view.data(), view.extent(0), View::rank > 1 ? view.extent(View::rank - 1) : 1,
          stride(0),   stride(1),      std::string_view(View::memory_space::name()) != "Host"};
}

struct CallOptions {
  const Communicator* comm = nullptr;  ///< If given, each of its ranks passes its own rows.
  std::shared_ptr<Observer> observer = std::make_shared<Observer>();
};

/// A result in host memory. Matrices are row-major, and what a method does not have is empty.
template <class Real>
struct Clustering {
  std::vector<Label> labels;  ///< (rows)
  Label clusters = 0;
  bool converged = true;
  std::vector<Real> density{};      ///< (rows) Of density and the sparse grid.
  std::vector<double> centers{};    ///< (clusters, columns) Of fcm and dfcm.
  std::vector<Real> memberships{};  ///< (rows, clusters) Of fcm and dfcm.
  std::vector<Real> embedding{};    ///< (rows, embedding_width) Of pic.
  std::vector<float> strengths{};   ///< (rows) Of density and the sparse grid.
  std::vector<std::int32_t> core{};  ///< (rows) Of dbscan: 1 for a core point.
};

/// `Params` chooses the method: DensityParams, DbscanParams, SparseGridParams, FcmParams, DfcmParams or PicParams. `weights` is empty or,
/// but for dbscan and pic, has a value for each row. The first call starts Kokkos unless it is running, and it
/// then stops with the process. Calls from several threads take turns. Bad input throws InputError.
template <class Real, class Params>
Clustering<Real> cluster(const ArrayRef<Real>& points, const Params& params, const CallOptions& options = {},
                         const ArrayRef<Real>& weights = {});

}  // namespace miniclust
