#include "core/pic/clustering.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "core/graph/labels.hpp"
#include "core/numerics/conditioning.hpp"
#include "core/numerics/scaling.hpp"
#include "core/parallel/stage.hpp"
#include "core/pic/count.hpp"
#include "core/pic/dense_affinity.hpp"
#include "core/pic/graphs.hpp"
#include "core/pic/iteration.hpp"
#include "core/pic/nearest_rows.hpp"
#include "core/pic/regularized_affinity.hpp"
#include "core/portable/atomics.hpp"
#include "core/portable/buffer_pool.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/parameter.hpp"

namespace miniclust {
namespace {

/// Columns whose spreads differ more than this are taken to be in different units.
constexpr double uneven_ranges = 10;
/// Beyond this range, or below its inverse, squared distances leave single precision.
constexpr double extreme_range = 1e10;

template <class Work>
auto in_stage(const Context& context, const std::string& name, const Work& work) {
  const Stage stage(context, name);
  return work();
}

/// Also sets `params.scaling` to the one that it chose, and `params.periodic` to the box of the scaled
/// points.
template <class Real>
ConditionedPoints<Real> scale_points(const Context& context, const Matrix<const Real>& points,
                                     PicParams& params) {
  const Stage stage(context, "scale");
  const std::vector<double> periods = periods_of(params.periodic, points.extent_int(1));
  if (!periods.empty() && params.affinity != PicAffinity::knn)
    throw InputError("input.periodic needs pic.affinity: knn");
  params.periodic.clear();
  // Angles, and a width that the user gave, belong to the input's units.
  if (params.scaling == ScalingMode::automatic && (params.affinity == PicAffinity::cosine || params.width))
    params.scaling = ScalingMode::none;
  if (params.scaling != ScalingMode::automatic && periods.empty()) {
    const Bounds bounds = find_bounds(context, points);
    if (params.scaling == ScalingMode::none) return {{points}};
    return {{apply_scaling(context.exec, points, fit_scaling(bounds, params.scaling, -0.5, 0.5))}};
  }
  Conditioning conditioning = fit_conditioning<Real>(context, {points}, params.scaling, periods);
  const double widest = conditioning.widest;
  if (params.scaling == ScalingMode::automatic && widest <= uneven_ranges * conditioning.narrowest &&
      !conditioning.compresses()) {
    // The columns share their units, however many they are.
    const bool moderate =
        widest == 0 || (widest * conditioning.farthest < extreme_range && widest > 1 / extreme_range);
    if (moderate && periods.empty() && !conditioning.spreads()) {
      params.scaling = ScalingMode::none;
      return {{points}};
    }
    conditioning.proportional = true;
    for (ColumnMap& column : conditioning.columns)
      if (column.factor > 0) column.factor = moderate ? 1 : 1 / widest;
  }
  params.periodic = mapped_periods(conditioning.columns);
  return condition_points<Real>(context, {points}, conditioning);
}

/// On a line, the graph of neighbours is the same chain at any density, so it hides the valleys. Its
/// iteration also takes a time that grows with the square of its length. The rbf affinity of a sample has
/// neither fault.
void suit_to_line(GlobalId rows, PicParams& params) {
  if (params.affinity != PicAffinity::knn || params.iteration != PicIteration::block || params.neighbors ||
      !params.periodic.empty())
    return;
  params.affinity = PicAffinity::rbf;
  const double sample = std::max(4000.0, 200.0 * params.clusters);
  if (params.subsample >= 1) params.subsample = std::min(1.0, sample / static_cast<double>(rows));
}

std::string surplus_warning(const Pieces& pieces, const PicParams& params) {
  return concat("the clusters are not separated: the graph has ", pieces.kept + pieces.surplus,
                " large components, but pic.clusters is ", params.clusters);
}

/// Says what became of the components that are not clustered.
void report_pieces(const Context& context, const Pieces& pieces, const PicParams& params, const char* fate) {
  if (pieces.surplus > 0)
    context.observer->warn(concat(surplus_warning(pieces, params), "; the ", pieces.rows_aside,
                                  " rows outside the largest ", pieces.kept, " ", fate));
  else if (pieces.rows_aside > 0)
    context.observer->warn(
        concat(pieces.rows_aside, " rows are isolated or in tiny components of the graph, and ", fate));
}

template <class Real>
PicResult<Real> cluster_by_neighbors(const Context& context, const Matrix<const Real>& points,
                                     const PointSet<Real>& set, const ToRows<Real>& to_rows,
                                     const PicParams& params, const PicGraphCheck& check) {
  ConnectedNeighbors<Real> neighbors = connect_neighbors(context, set, params, check);
  const Pieces& pieces = neighbors.pieces;
  if (!params.neighbors && neighbors.used > least_auto_neighbors)
    context.observer->note(
        concat("raised the neighbours to ", neighbors.used, ", as the graph had too many components"));
  report_pieces(context, pieces, params, "join the cluster nearest to their component");
  PicResult<Real> result;
  NeighborDensity density;
  if (!neighbors.iterates) {
    result = cluster_components<Real>(context, set.to_rows(context, pieces.piece), params);
  } else {
    density = density_for_borders(context, set, neighbors.graph);
    auto affinity = in_stage(context, "affinity", [&] {
      Arcs arcs = neighbor_arcs(context, neighbors);
      neighbors.graph = {};
      return std::make_unique<SparseAffinity<Real>>(context, set.rows, std::move(arcs));
    });
    result = cluster_affinity<Real>(context, std::move(affinity), to_rows, params, true);
    result.separated =
        result.separated && check_borders(context, density, set.rows, result.labels, params.clusters);
  }
  result.used.neighbors = neighbors.used;
  result.separated = result.separated && pieces.surplus == 0;
  if (pieces.rows_aside > 0) {
    Stage stage(context, "extend");
    copy_nearest_labels(context, points, set.to_rows(context, pieces.components.group), result.labels,
                        set.periods, stage.record);
  }
  return result;
}

/// Labels the rows that have no affinity to any other.
template <class Real>
void label_isolated(const Context& context, const Matrix<const Real>& points, const Vector<Label>& labels) {
  const GlobalId isolated = context.comm.sum(count_where(
      context.exec, "miniclust::pic::count_isolated", labels.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return labels(i) == noise_label; }));
  if (isolated == 0) return;
  context.observer->warn(
      concat(isolated, " rows have no affinity to any other, and join the nearest cluster"));
  Stage stage(context, "extend");
  const GlobalId first = context.comm.offsets(static_cast<GlobalId>(labels.size()))[context.comm.rank()];
  copy_nearest_labels(context, points,
                      make_sequence(context.exec, "miniclust::pic::rows", labels.size(), first), labels, {},
                      stage.record);
}

template <class Real>
PicResult<Real> cluster_all_rows(const Context& context, const Matrix<const Real>& points,
                                 const PicParams& params, const PicGraphCheck& check) {
  const auto as_one_cluster = [&] {
    return cluster_components<Real>(
        context, make_filled<Label>(context.exec, "miniclust::pic::labels", points.extent(0), 0), params);
  };
  PicResult<Real> result;
  if (params.affinity == PicAffinity::cosine) {
    if (context.comm.sum(static_cast<GlobalId>(points.extent(0))) == 1) return as_one_cluster();
    auto affinity = in_stage(context, "affinity", [&] { return make_cosine_affinity(context, points); });
    result = cluster_affinity<Real>(context, std::move(affinity), std::identity(), params);
  } else {
    const PointSet<Real> set =
        in_stage(context, "neighbors", [&] { return make_point_set(context, points, params.periodic); });
    if (set.total_vertices == 1) return as_one_cluster();
    const ToRows<Real> to_rows = [&](const Matrix<Real>& values) { return set.to_rows(context, values); };
    if (params.affinity == PicAffinity::knn)
      return cluster_by_neighbors(context, points, set, to_rows, params, check);
    const double width = params.width ? *params.width : choose_rbf_width(context, set);
    if (!params.width) context.observer->note(concat("chose the rbf width ", width));
    auto affinity = in_stage(context, "affinity", [&] { return make_rbf_affinity(context, set, width); });
    result = cluster_affinity<Real>(context, std::move(affinity), to_rows, params, true);
    result.used.width = width;
    StageRecord search;
    const NeighborDensity density =
        density_for_borders(context, set, find_neighbors(context, set, least_auto_neighbors, search));
    result.separated =
        result.separated && check_borders(context, density, set.rows, result.labels, params.clusters);
  }
  label_isolated(context, points, result.labels);
  return result;
}

template <class Real>
PicResult<Real> cluster_sample(const Context& context, const Matrix<const Real>& points, GlobalId wanted,
                               const PicParams& params, const PicGraphCheck& check) {
  const ExecSpace& exec = context.exec;
  context.observer->note(
      concat("clustering a sample of ", wanted, " rows; each other row follows its nearest in it"));
  const auto chosen = sample_rows(context, points.extent(0), wanted, params.seed);
  PicResult<Real> result =
      cluster_all_rows<Real>(without_checkpoints(context, true),
                             gather(exec, "miniclust::pic::sample", points, chosen), params, check);

  Stage stage(context, "extend");
  const Matrix<const Real> places =
      params.affinity == PicAffinity::cosine ? Matrix<const Real>(cosine_features(exec, points)) : points;
  const auto nearest = find_nearest_rows<Real>(
      context, gather(exec, "miniclust::pic::sample", places, chosen), places, params.periodic, stage.record);
  result.labels = fetch_rows(context, result.labels, flat(nearest.rows));
  result.embedding = fetch_rows(context, result.embedding, flat(nearest.rows));
  return result;
}

/// Whether a cluster has vertices of two `piece`s.
bool mixes_pieces(const Context& context, const Vector<const Label>& labels, const Vector<const Label>& piece,
                  int clusters) {
  // Each cluster's least piece, and then its greatest one, negated.
  const auto least = make_filled<Label>(context.exec, "miniclust::pic::least_pieces", 2 * clusters, clusters);
  Kokkos::parallel_for(
      "miniclust::pic::least_pieces", range(context.exec, labels.size()), KOKKOS_LAMBDA(std::int64_t v) {
        if (labels(v) == noise_label || piece(v) == noise_label) return;
        lower_atomically(least(labels(v)), piece(v));
        lower_atomically(least(clusters + labels(v)), -piece(v));
      });
  const std::vector<Label> found = all_reduce_to_host(context, least, Combine::min);
  for (int c = 0; c < clusters; ++c)
    if (found[c] < -found[clusters + c]) return true;
  return false;
}

template <class Real>
std::unique_ptr<Affinity<Real>> edge_affinity(const Context& context, const EdgeList& graph,
                                              const Vector<const GlobalId>& keys, const Pieces* pieces) {
  const Stage stage(context, "affinity");
  return std::make_unique<SparseAffinity<Real>>(context, keys, edge_arcs(context, graph, pieces));
}

template <class Real>
PicResult<Real> cluster_edges_by_block(const Context& context, const EdgeList& graph,
                                       const Vector<const GlobalId>& keys, const Pieces& pieces,
                                       const PicParams& params) {
  report_pieces(context, pieces, params, "are labelled -1");
  if (pieces.kept == params.clusters) return cluster_components<Real>(context, pieces.piece, params);
  auto affinity = edge_affinity<Real>(context, graph, keys, &pieces);
  const Vector<const double> degree = affinity->degree;
  PicResult<Real> result = cluster_affinity<Real>(context, std::move(affinity), std::identity(), params);
  if (!has_dangling_cluster(context, graph, result.labels, params.clusters, result.eigenvalues))
    return result;

  affinity = in_stage(context, "affinity", [&] {
    return make_regularized_affinity<Real>(context, keys, edge_arcs(context, graph, &pieces), degree);
  });
  PicResult<Real> regularized = cluster_affinity<Real>(without_checkpoints(context, false),
                                                       std::move(affinity), std::identity(), params);
  result.products = regularized.products += result.products;
  // Regularising spoils the clusters of a mesh or a neighbour graph.
  if (!regularized.converged || measure_modularity(context, graph, regularized.labels, params.clusters) <=
                                    measure_modularity(context, graph, result.labels, params.clusters))
    return result;
  context.observer->note("a cluster was only a dangling set of vertices, so the degrees are regularised");
  if (!regularized.separated)
    context.observer->warn(
        "the clusters are not separated: many vertices lie between two of them; try another pic.clusters");
  regularized.eigenvalues = result.eigenvalues;
  return regularized;
}

/// Spark iterates on every component, so this sets none aside for the embedding. One vector can take the same
/// values on two components, so these overrule its clusters.
template <class Real>
PicResult<Real> cluster_edges_by_classic(const Context& context, const EdgeList& graph,
                                         const Vector<const GlobalId>& keys, const Pieces& pieces,
                                         const PicParams& params) {
  const bool by_components = pieces.kept > 1 && pieces.kept == params.clusters;
  PicResult<Real> result = cluster_affinity<Real>(context, edge_affinity<Real>(context, graph, keys, nullptr),
                                                  std::identity(), params, by_components);
  if (by_components) {
    report_pieces(context, pieces, params, "are labelled -1");
    result.labels = pieces.piece;
  } else if (pieces.surplus > 0) {
    context.observer->warn(surplus_warning(pieces, params));
  } else if (pieces.kept > 1 && mixes_pieces(context, result.labels, pieces.piece, params.clusters)) {
    result.separated = false;
    context.observer->warn(
        "the clusters are not separated: one of them spans two components of the graph; use "
        "pic.iteration=block");
  }
  return result;
}

template <class Real>
void number_clusters(const Context& context, const PicParams& params, PicResult<Real>& result) {
  const Stage stage(context, "labels");
  result.clusters = static_cast<Label>(number_by_first_row(context, result.labels, params.clusters).size());
  if (result.clusters == params.clusters) return;
  result.separated = false;
  context.observer->warn(concat("the clusters are not separated: the embedding tells only ", result.clusters,
                                " groups apart, but pic.clusters is ", params.clusters));
}

}  // namespace

template <class Real>
PicResult<Real> cluster_pic(const Context& context, const Matrix<const Real>& points, const PicParams& params,
                            const PicGraphCheck& check) {
  check_local_count(context.comm, static_cast<GlobalId>(points.extent(0)));
  const GlobalId rows = context.comm.sum(static_cast<GlobalId>(points.extent(0)));
  check_params(params, rows);
  const BufferPool pool(context.exec);
  PicParams resolved = params;
  if (params.clusters == 0) resolved.clusters = count_clusters(context, points, params);
  const auto [scaled, repeats] = scale_points(context, points, resolved);
  if (points.extent(1) == 1) suit_to_line(rows, resolved);
  const GlobalId sample = sampled_rows(resolved, rows);
  PicResult<Real> result = sample < rows ? cluster_sample(context, scaled.points, sample, resolved, check)
                                         : cluster_all_rows(context, scaled.points, resolved, check);
  if (repeats) {
    // Equal rows were spread apart, and all follow one of their copies.
    const auto copies = repeats->best_copies(
        context, make_filled(context.exec, "miniclust::pic::copies", points.extent(0), 1.0F));
    result.labels = fetch_rows(context, result.labels, copies);
    result.embedding = fetch_rows(context, result.embedding, copies);
  }
  result.used.periodic = params.periodic;
  number_clusters(context, resolved, result);
  return result;
}

template <class Real>
PicGraph try_pic_graph(const Context& context, const Matrix<const Real>& points, const PicParams& params) {
  PicParams resolved = params;
  if (params.clusters == 0) resolved.clusters = count_clusters(context, points, params);
  const Matrix<const Real> scaled = scale_points(context, points, resolved).rows.points;
  const PointSet<Real> set = make_point_set(context, scaled, resolved.periodic);
  PicGraph graph = first_graph(params, false);
  if (set.total_vertices > 1)
    connect_neighbors(context, set, resolved, [&](const PicGraph& next) { graph = next; });
  return graph;
}

template <class Real>
PicResult<Real> cluster_pic(const Context& context, const EdgeList& graph, const PicParams& params) {
  const GlobalId vertices = check_edges(context, graph);
  check_params(params, vertices);
  const BufferPool pool(context.exec);
  if (params.subsample < 1) throw InputError("pic.subsample needs points, but the input is a graph");
  if (params.clusters == 0) {
    PicParams counted = params;
    counted.clusters = count_clusters<Real>(context, graph, vertices, params);
    return cluster_pic<Real>(context, graph, counted);
  }
  const RowRange mine = even_share(vertices, context.comm.rank(), context.comm.size());
  check_local_count(context.comm, mine.count);
  const auto keys = make_sequence(context.exec, "miniclust::pic::vertices", mine.count, mine.first);
  PicParams resolved = params;
  resolved.affinity = PicAffinity::knn;

  const Pieces pieces =
      in_stage(context, "components", [&] { return find_pieces(context, graph, keys, params.clusters); });
  PicResult<Real> result = params.iteration == PicIteration::block
                               ? cluster_edges_by_block<Real>(context, graph, keys, pieces, resolved)
                               : cluster_edges_by_classic<Real>(context, graph, keys, pieces, resolved);
  result.separated = result.separated && pieces.surplus == 0;
  number_clusters(context, params, result);
  return result;
}

template PicResult<float> cluster_pic(const Context&, const Matrix<const float>&, const PicParams&,
                                      const PicGraphCheck&);
template PicResult<double> cluster_pic(const Context&, const Matrix<const double>&, const PicParams&,
                                       const PicGraphCheck&);
MINICLUST_INSTANTIATE(try_pic_graph);
template PicResult<float> cluster_pic(const Context&, const EdgeList&, const PicParams&);
template PicResult<double> cluster_pic(const Context&, const EdgeList&, const PicParams&);

}  // namespace miniclust
