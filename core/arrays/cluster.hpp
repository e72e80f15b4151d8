#pragma once

// Clusters plain arrays. The caller includes and starts neither Kokkos nor MPI.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/dbscan/params.hpp"
#include "core/density/params.hpp"
#include "core/fuzzy/params.hpp"
#include "core/parallel/observer.hpp"
#include "core/pic/params.hpp"
#include "core/sparse_grid/params.hpp"

namespace miniclust {

class Communicator;

/// The caller's values, of which (i, j) is data[i * row_stride + j * column_stride].
template <class Real>
struct ArrayRef {
  const Real* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 1;
  std::ptrdiff_t row_stride = 1;
  std::ptrdiff_t column_stride = 1;
  bool on_device = false;  ///< Whether `data` is in a GPU's memory.
};

using AnyArray = std::variant<ArrayRef<float>, ArrayRef<double>, ArrayRef<std::int64_t>>;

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
  bool catalogue = false;  ///< Whether the result has one.
  int gpu = -1;            ///< The number of the GPU that Kokkos must use; negative for any.
};

/// Single precision would lose some of the points' detail, which double precision keeps.
struct PrecisionError : InputError {
  explicit PrecisionError(const std::string& loss)
      : InputError("the input " + loss + "; set precision=double") {}
};

using NamedArrays = std::map<std::string, std::vector<double>>;

/// A result in host memory. Matrices are row-major, and what a method does not have is empty. Arrays of rows
/// are this rank's, and the others are the same on every rank.
template <class Real>
struct Clustering {
  std::vector<Label> labels{};  ///< (rows)
  Label clusters = 0;
  bool converged = true;
  std::vector<double> density{};            ///< (rows) Of density and the sparse grid.
  std::vector<double> centers{};            ///< (clusters, columns) Of fcm and dfcm.
  std::vector<Real> memberships{};          ///< (rows, clusters) Of fcm and dfcm.
  std::vector<Real> embedding{};            ///< (rows, embedding_width) Of pic.
  std::vector<float> strengths{};           ///< (rows) Of density and the sparse grid.
  std::vector<std::int32_t> core{};         ///< (rows) Of dbscan: 1 for a core point.
  std::vector<Real> reach{};                ///< (rows) Of density and the sparse grid, with `keep_reach`.
  NamedArrays catalogue{};                  ///< The fields of a Catalogue.
  NamedArrays tree{};                       ///< Of density and the sparse grid, named as in a result file.
  std::map<std::string, double> figures{};  ///< Single values, named as in a report.
  NamedArrays model{};                      ///< For `predict` and `continue_stream`.
};

/// Clusters in the precision `Real`. `Params` chooses the method: DensityParams, DbscanParams,
/// SparseGridParams, FcmParams, DfcmParams or PicParams. `weights` is empty or has a value for each row;
/// dbscan and pic take them only for a catalogue. The first call starts Kokkos unless it is running, and it
/// then stops with the process. Calls from several threads take turns. Bad input throws InputError.
template <class Real, class Params>
Clustering<Real> cluster_in(const AnyArray& points, const Params& params, const CallOptions& options = {},
                            const AnyArray& weights = {});

/// The same in the points' own precision.
template <class Real, class Params>
Clustering<Real> cluster(const ArrayRef<Real>& points, const Params& params, const CallOptions& options = {},
                         const ArrayRef<Real>& weights = {}) {
  return cluster_in<Real>(points, params, options, weights);
}

/// This rank's part of an undirected graph, in host memory. Repeated edges add up, in either direction.
struct GraphRef {
  const GlobalId* edges = nullptr;  ///< (count, 2) Vertices are numbered from 0, over all ranks.
  const double* weights = nullptr;  ///< (count), or null for ones.
  std::size_t count = 0;
  std::size_t rows = 0;  ///< The vertices whose labels this rank gets. Ranks have consecutive blocks.
};

/// Power iteration clustering of a graph. `weights` are those of the vertices, for a catalogue.
template <class Real>
Clustering<Real> cluster_graph(const GraphRef& graph, const PicParams& params,
                               const CallOptions& options = {}, const AnyArray& weights = {});

/// Labels new `points` by a result of fcm or dfcm, or by one of density or the sparse grid that was made from
/// `known` with `keep_reach`. Of `fitted` it reads `model`, `labels`, `strengths` and `reach`.
template <class Real>
Clustering<Real> predict(const Clustering<Real>& fitted, const AnyArray& known, const AnyArray& points,
                         const CallOptions& options = {}, bool memberships = false);

/// Adds `points` to the stream of a dfcm result's `model`, on one rank. The labels are those of `points`. The
/// first piece has fixed the scaling and the fuzzifier.
template <class Real>
Clustering<Real> continue_stream(const NamedArrays& model, const AnyArray& points, const DfcmParams& params,
                                 const CallOptions& options = {}, const AnyArray& weights = {});

template <class Real>
struct Neighbors {
  std::vector<GlobalId> rows;   ///< (rows, k) Nearest first.
  std::vector<Real> distances;  ///< (rows, k) Euclidean.
};

/// Each row's `k` nearest other rows, exactly, on one rank. `periodic` is as in DensityParams.
template <class Real>
Neighbors<Real> nearest_neighbors(const AnyArray& points, int k, const std::vector<double>& periodic = {},
                                  const CallOptions& options = {});

}  // namespace miniclust
