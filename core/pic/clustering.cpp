#include "core/pic/clustering.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "core/graph/labels.hpp"
#include "core/numerics/scaling.hpp"
#include "core/parallel/stage.hpp"
#include "core/pic/dense_affinity.hpp"
#include "core/pic/graphs.hpp"
#include "core/pic/iteration.hpp"
#include "core/pic/nearest_rows.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

/// Columns whose ranges differ more than this are taken to be in different units.
constexpr double uneven_ranges = 10;
/// Beyond this range, or below its inverse, squared distances leave single precision.
constexpr double extreme_range = 1e10;

template <class Work>
auto in_stage(const Context& context, const std::string& name, const Work& work) {
  const Stage stage(context, name);
  return work();
}

ScalingMode choose_scaling(const Context& context, const Bounds& bounds, const PicParams& params) {
  if (params.scaling != ScalingMode::automatic) return params.scaling;
  // Angles, and a width that the user gave, belong to the input's units.
  if (params.affinity == PicAffinity::cosine || params.width) return ScalingMode::none;
  double widest = 0;
  double narrowest = std::numeric_limits<double>::max();
  for (std::size_t j = 0; j < bounds.low.size(); ++j) {
    const double span = bounds.high[j] - bounds.low[j];
    widest = std::max(widest, span);
    if (span > 0) narrowest = std::min(narrowest, span);
  }
  if (widest / uneven_ranges > narrowest) {
    context.observer->note(concat("scaled each column to a range of 1, as the ranges run from ", narrowest,
                                  " to ", widest, "; input.scaling=none keeps them"));
    return ScalingMode::per_axis;
  }
  if (widest == 0 || (widest < extreme_range && widest > 1 / extreme_range)) return ScalingMode::none;
  context.observer->note(concat("scaled all columns alike, as the widest range is ", widest));
  return ScalingMode::uniform;
}

/// Also sets `params.scaling` to the one that it chose.
template <class Real>
Matrix<const Real> scale_points(const Context& context, const Matrix<const Real>& points, PicParams& params) {
  const Stage stage(context, "scale");
  const Bounds bounds = find_bounds(context, points);
  params.scaling = choose_scaling(context, bounds, params);
  if (params.scaling == ScalingMode::none) return points;
  return apply_scaling(context.exec, points, fit_scaling(bounds, params.scaling, -0.5, 0.5));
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
  if (!neighbors.iterates) {
    result = cluster_components<Real>(context, set.to_rows(context, pieces.piece), params);
  } else {
    auto affinity = in_stage(context, "affinity", [&] {
      Arcs arcs = neighbor_arcs(context, neighbors);
      neighbors.graph = {};
      return std::make_unique<SparseAffinity<Real>>(context, set.rows, std::move(arcs));
    });
    result = cluster_affinity<Real>(context, std::move(affinity), to_rows, params);
  }
  result.used.neighbors = neighbors.used;
  result.separated = result.separated && pieces.surplus == 0;
  if (pieces.rows_aside > 0) {
    Stage stage(context, "extend");
    copy_nearest_labels(context, points, set.to_rows(context, pieces.components.group), result.labels,
                        stage.record);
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
                      make_sequence(context.exec, "miniclust::pic::rows", labels.size(), first), labels,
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
        in_stage(context, "neighbors", [&] { return make_point_set(context, points); });
    if (set.total_vertices == 1) return as_one_cluster();
    const ToRows<Real> to_rows = [&](const Matrix<Real>& values) { return set.to_rows(context, values); };
    if (params.affinity == PicAffinity::knn)
      return cluster_by_neighbors(context, points, set, to_rows, params, check);
    const double width = params.width ? *params.width : choose_rbf_width(context, set);
    if (!params.width) context.observer->note(concat("chose the rbf width ", width));
    auto affinity = in_stage(context, "affinity", [&] { return make_rbf_affinity(context, set, width); });
    result = cluster_affinity<Real>(context, std::move(affinity), to_rows, params);
    result.used.width = width;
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
  // A checkpoint holds values for every input row, which the sample does not have.
  struct WithoutState final : Observer {
    explicit WithoutState(Observer& observer) : outer(observer) {}
    void note(const std::string& text) override { outer.note(text); }
    void warn(const std::string& text) override { outer.warn(text); }
    void stage_started(const std::string& name) override { outer.stage_started(name); }
    void progress(double fraction) override { outer.progress(fraction); }
    void stage_finished(const StageRecord& record) override { outer.stage_finished(record); }
    bool checkpoint_due() override {
      if (outer.checkpoint_due()) outer.save_checkpoint({});
      return false;
    }
    Observer& outer;
  };
  PicResult<Real> result =
      cluster_all_rows<Real>(Context(context.comm, exec, std::make_shared<WithoutState>(*context.observer)),
                             gather(exec, "miniclust::pic::sample", points, chosen), params, check);

  Stage stage(context, "extend");
  const Matrix<const Real> places =
      params.affinity == PicAffinity::cosine ? Matrix<const Real>(cosine_features(exec, points)) : points;
  const auto nearest = find_nearest_rows<Real>(
      context, gather(exec, "miniclust::pic::sample", places, chosen), places, stage.record);
  result.labels = fetch_rows(context, result.labels, flat(nearest.rows));
  result.embedding = fetch_rows(context, result.embedding, flat(nearest.rows));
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
  PicParams resolved = params;
  const Matrix<const Real> scaled = scale_points(context, points, resolved);
  const GlobalId sample = sampled_rows(params, rows);
  PicResult<Real> result = sample < rows ? cluster_sample(context, scaled, sample, resolved, check)
                                         : cluster_all_rows(context, scaled, resolved, check);
  number_clusters(context, params, result);
  return result;
}

template <class Real>
PicGraph try_pic_graph(const Context& context, const Matrix<const Real>& points, const PicParams& params) {
  PicParams resolved = params;
  const PointSet<Real> set = make_point_set(context, scale_points(context, points, resolved));
  PicGraph graph = first_graph(params, false);
  if (set.total_vertices > 1)
    connect_neighbors(context, set, resolved, [&](const PicGraph& next) { graph = next; });
  return graph;
}

template <class Real>
PicResult<Real> cluster_pic(const Context& context, const EdgeList& graph, const PicParams& params) {
  const GlobalId vertices = check_edges(context, graph);
  check_params(params, vertices);
  if (params.subsample < 1) throw InputError("pic.subsample needs points, but the input is a graph");
  const RowRange mine = even_share(vertices, context.comm.rank(), context.comm.size());
  check_local_count(context.comm, mine.count);
  const auto keys = make_sequence(context.exec, "miniclust::pic::vertices", mine.count, mine.first);
  PicParams resolved = params;
  resolved.affinity = PicAffinity::knn;

  // Spark iterates on every component, so `classic` sets none aside.
  const bool block = params.iteration == PicIteration::block;
  const Pieces pieces =
      in_stage(context, "components", [&] { return find_pieces(context, graph, keys, params.clusters); });
  if (block) report_pieces(context, pieces, params, "are labelled -1");
  PicResult<Real> result;
  if (block && pieces.kept == params.clusters) {
    result = cluster_components<Real>(context, pieces.piece, resolved);
  } else {
    auto affinity = in_stage(context, "affinity", [&] {
      return std::make_unique<SparseAffinity<Real>>(context, keys,
                                                    edge_arcs(context, graph, block ? &pieces : nullptr));
    });
    result = cluster_affinity<Real>(context, std::move(affinity), std::identity(), resolved);
  }
  if (!block && pieces.surplus > 0) context.observer->warn(surplus_warning(pieces, params));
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
