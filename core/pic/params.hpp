#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/portable/types.hpp"

namespace miniclust {

enum class PicAffinity : std::uint8_t {
  knn,     ///< A sparse graph of nearest neighbours.
  rbf,     ///< exp(-|x - y|^2 / (2 width^2)) between all points.
  cosine,  ///< (1 + cos) / 2 between all points.
};

enum class PicIteration : std::uint8_t {
  block,    ///< Several vectors under a Chebyshev filter, to convergence.
  classic,  ///< One vector, stopped early: the paper's algorithm 2.
};

enum class PicStart : std::uint8_t { degree, random };

/// An empty optional is chosen from the data or from the other values.
struct PicParams {
  int clusters = 3;                         ///< 0 takes the count from the data.
  PicAffinity affinity = PicAffinity::knn;  ///< Not used with an edge list.
  PicIteration iteration = PicIteration::block;
  PicStart start = PicStart::degree;  ///< Of `classic`.
  std::optional<int> max_iterations;  ///< Products with the affinity matrix.
  /// `block`: the angle between the vectors and the leading eigenvectors. `classic`: the paper's epsilon.
  std::optional<double> tolerance;
  std::optional<int> neighbors;  ///< Of `knn`.
  std::optional<double> width;   ///< Of `rbf`.
  double subsample = 1;          ///< The share of the rows to cluster. The others follow their nearest.
  ScalingMode scaling = ScalingMode::automatic;
  std::uint64_t seed = 1;
  NeighborSearch search = NeighborSearch::exact;  ///< Of `knn`.
  std::vector<double>
      periodic{};  ///< Of `knn`: one box length, or one for each column with 0 for an open one.
};

inline constexpr int max_pic_clusters = 1000;
inline constexpr int max_pic_neighbors = 128;
/// Unless `neighbors` is given, it rises between these while the graph has too many components.
inline constexpr int least_auto_neighbors = 10;
inline constexpr int most_auto_neighbors = 30;

std::vector<Parameter> parameters(PicParams& p);
/// Throws InputError, naming the key, for a value that is out of range or does not suit `rows` rows.
void check_params(const PicParams& params, GlobalId rows);

/// The vectors that `block` iterates: at least four more than the clusters, and a multiple of eight.
constexpr int block_width(int clusters) { return (clusters + 4 + 7) / 8 * 8; }

/// The columns of the embedding.
constexpr int embedding_width(const PicParams& params) {
  return params.iteration == PicIteration::block ? params.clusters : 1;
}

/// The rows that are clustered when `rows` are given.
GlobalId sampled_rows(const PicParams& params, GlobalId rows);

/// What the values decide about a run with `knn`, and so about its memory.
struct PicGraph {
  int searched = 0;      ///< The neighbours that are found for each point.
  int used = 0;          ///< Those that are its edges.
  bool iterates = true;  ///< Not if `block` finds that the components are the clusters.
  int clusters = 0;      ///< Once an automatic count is known.
};
/// Told of each graph before its memory is taken; the last is the run's. It may throw, on every rank.
using PicGraphCheck = std::function<void(const PicGraph&)>;

/// The graph of a run that does not raise its neighbours, and iterates if it must or if `iterates`.
PicGraph first_graph(const PicParams& params, bool iterates);

/// The most bytes that one rank's device holds during a run, its block of the input included. Without a
/// `graph`, that of a run which iterates on its first.
double estimate_memory(const PicParams& params, GlobalId points, int dimensions, int real_bytes, int ranks,
                       const std::optional<PicGraph>& graph = {});
double estimate_graph_memory(const PicParams& params, GlobalId vertices, GlobalId edges, int real_bytes,
                             int ranks);

}  // namespace miniclust
