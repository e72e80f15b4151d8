#include "core/pic/params.hpp"

#include <algorithm>
#include <cmath>

#include "core/density/params.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/parameter.hpp"

namespace miniclust {
namespace {

/// While an automatic count is not known, memory is planned for 16 clusters.
PicParams with_count(PicParams params, int clusters) {
  params.clusters = clusters > 0 ? clusters : 16;
  return params;
}

/// For each vertex, during the iteration and the k-means after it.
double iteration_bytes(const PicParams& params, int real_bytes) {
  const int vectors = params.iteration == PicIteration::block ? 4 * block_width(params.clusters) : 2;
  return 16.0 + real_bytes * (vectors + embedding_width(params));
}

/// For each vertex of a sparse graph with so many directed edges a vertex.
double graph_bytes(const PicParams& params, double arcs, int real_bytes, int ranks) {
  // While the matrix is built, an edge has two ends, a weight and a target. Sending it takes a second copy.
  const double building = (ranks > 1 ? 52 : 32) * arcs;
  return 12 + std::max(building, 1.15 * (4 + real_bytes) * arcs + iteration_bytes(params, real_bytes));
}

/// For each vertex, beside the point set.
double neighbor_bytes(const PicParams& params, const PicGraph& graph, int dimensions, int real_bytes,
                      int ranks) {
  const double found = (4.0 + real_bytes) * graph.searched;
  // The list of edges and the union-find.
  const double connecting = found + 8 * graph.used + 44;
  if (!graph.iterates) return std::max(connecting, found + 16 + real_bytes * params.clusters);
  // Fewer edges are mutual in more dimensions.
  const double arcs = graph.used * (1.15 + 0.035 * std::min(dimensions, 16));
  const double borders = 52;
  return borders +
         std::max(found + graph.used + 24 * (arcs + 1), graph_bytes(params, arcs, real_bytes, ranks));
}

/// The input, and `each` for the rows that are clustered or the extension to the others, whichever is more.
double with_input(const PicParams& params, GlobalId points, double row, double each, int real_bytes,
                  int ranks) {
  const auto all = static_cast<double>(points);
  const double directions = params.affinity == PicAffinity::cosine ? row : 0;
  const double extension = params.subsample < 1 ? 20 + real_bytes * embedding_width(params) + directions : 0;
  return (all * row + std::max(static_cast<double>(sampled_rows(params, points)) * each, all * extension)) /
         ranks;
}

}  // namespace

std::vector<Parameter> parameters(PicParams& p) {
  return {
      Parameter("pic.clusters", p.clusters,
                "Number of clusters; auto takes it from the density, or from a graph's spectrum.")
          .or_auto()
          .range(1, max_pic_clusters)
          .stored_by(
              [&p] {
                return p.clusters == 0 ? Parameter::Value()
                                       : Parameter::Value{static_cast<long double>(p.clusters)};
              },
              [&p](const Parameter::Value& value) {
                p.clusters = value.empty() ? 0 : static_cast<int>(value[0]);
              }),
      Parameter("pic.affinity", p.affinity,
                "Affinity of two points: nearest neighbours, Gaussian, or (1 + cosine) / 2.")
          .words({"knn", "rbf", "cosine"}),
      Parameter("pic.iteration", p.iteration,
                "block converges several vectors; classic stops one early, as in the paper.")
          .words({"block", "classic"}),
      Parameter("pic.start", p.start, "Start of the classic iteration.").words({"degree", "random"}),
      Parameter("pic.max_iterations", p.max_iterations,
                "Most products with the affinity; auto is 1000 (classic), 5000 (rbf) or 100000.")
          .or_auto()
          .range(1),
      Parameter("pic.tolerance", p.tolerance,
                "block: angle from the eigenvectors, auto 0.02. classic: the paper's, auto 1e-5 / n.")
          .or_auto()
          .range(0, 1),
      Parameter("pic.neighbors", p.neighbors,
                "Neighbours of knn; auto is 10, and up to 30 if there are too many components.")
          .or_auto()
          .range(1, max_pic_neighbors),
      Parameter("pic.width", p.width, "Standard deviation of the rbf affinity.").or_auto().above(0),
      Parameter("pic.subsample", p.subsample,
                "Share of the rows to cluster; each other row follows its nearest in the sample.")
          .above(0, 1),
      search_parameter("pic.search", p.search),
      scaling_parameter(p.scaling),
      periodic_parameter(p.periodic),
      seed_parameter(p.seed),
  };
}

void check_params(const PicParams& params, GlobalId rows) {
  check_ranges(params);
  if (params.clusters > rows)
    throw InputError(concat("pic.clusters is ", params.clusters, "; with ", rows, " rows, use 1 to ", rows));
  if (params.tolerance == 1.0) throw InputError("pic.tolerance is 1; use at least 0 and less than 1");
}

GlobalId sampled_rows(const PicParams& params, GlobalId rows) {
  if (params.subsample >= 1) return rows;
  const GlobalId share = std::llround(params.subsample * static_cast<double>(rows));
  return std::min(rows, std::max<GlobalId>(share, params.clusters));
}

PicGraph first_graph(const PicParams& params, bool iterates) {
  const int neighbors = params.neighbors.value_or(least_auto_neighbors);
  return {neighbors, neighbors, iterates || params.iteration == PicIteration::classic};
}

double estimate_memory(const PicParams& params, GlobalId points, int dimensions, int real_bytes, int ranks,
                       const std::optional<PicGraph>& graph) {
  if (params.clusters == 0)
    return std::max(estimate_memory(DensityParams(), points, dimensions, real_bytes, ranks),
                    estimate_memory(with_count(params, graph ? graph->clusters : 0), points, dimensions,
                                    real_bytes, ranks, graph));
  const double row = static_cast<double>(real_bytes) * dimensions;
  const double point_set = row + 20;
  const double iteration = iteration_bytes(params, real_bytes);
  double each = row + real_bytes + iteration;
  if (params.affinity == PicAffinity::knn) {
    each = point_set +
           neighbor_bytes(params, graph.value_or(first_graph(params, true)), dimensions, real_bytes, ranks);
  } else if (params.affinity == PicAffinity::rbf) {
    // Every rank holds all points and all rows of the vectors.
    each = point_set + row + 4 + (ranks > 1 ? 24 : 16) * real_bytes +
           ranks * (row + 4 + iteration + 8 * real_bytes + (ranks > 1 ? 40 : 0));
  }
  return with_input(params, points, row, each, real_bytes, ranks);
}

double estimate_graph_memory(const PicParams& params, GlobalId vertices, GlobalId edges, int real_bytes,
                             int ranks) {
  const double arcs = 2 * static_cast<double>(edges) / static_cast<double>(std::max<GlobalId>(vertices, 1));
  return (24 * static_cast<double>(edges) +
          static_cast<double>(vertices) *
              graph_bytes(with_count(params, params.clusters), arcs, real_bytes, ranks)) /
         ranks;
}

}  // namespace miniclust
