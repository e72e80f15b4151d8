#include "core/arrays/model.hpp"

#include <cstring>

#include "core/arrays/call.hpp"
#include "core/portable/errors.hpp"
#include "core/sparse_grid/predict.hpp"

namespace miniclust {
namespace arrays {
namespace {

constexpr std::size_t column_map_fields = sizeof(ColumnMap) / sizeof(double);

std::vector<double> pack_columns(const std::vector<ColumnMap>& columns) {
  std::vector<double> values(columns.size() * column_map_fields);
  if (!values.empty()) std::memcpy(values.data(), columns.data(), values.size() * sizeof(double));
  return values;
}

std::vector<ColumnMap> unpack_columns(const std::vector<double>& values) {
  std::vector<ColumnMap> columns(values.size() / column_map_fields);
  if (!columns.empty())
    std::memcpy(static_cast<void*>(columns.data()), values.data(), columns.size() * sizeof(ColumnMap));
  return columns;
}

template <class T>
Vector<T> known_values(const Context& context, const std::vector<T>& values, std::size_t rows) {
  if (context.comm.any(values.size() != rows))
    throw InputError("prediction needs the result of these known rows, made with keep_reach");
  return to_device(context.exec, "miniclust::predict::known", values);
}

template <class Real>
Clustering<Real> predict_by_density(const Context& context, const Clustering<Real>& fitted,
                                    const Matrix<const Real>& known, const Matrix<const Real>& points) {
  DensityResult<Real> result;
  result.labels = known_values(context, fitted.labels, known.extent(0));
  result.strengths = known_values(context, fitted.strengths, known.extent(0));
  result.reach = known_values(context, fitted.reach, known.extent(0));
  result.model = {static_cast<Metric>(fitted.model.at("metric").at(0)),
                  unpack_columns(fitted.model.at("columns"))};
  const DensityResult<Real> found = predict_density(context, known, result, points);
  return {.labels = to_host(context.exec, found.labels),
          .clusters = fitted.clusters,
          .strengths = to_host(context.exec, found.strengths)};
}

template <class Real>
Clustering<Real> predict_by_grid(const Context& context, const Clustering<Real>& fitted,
                                 const Matrix<const Real>& known, const Matrix<const Real>& points) {
  const NamedArrays& model = fitted.model;
  SparseGridPredictor<Real> predictor;
  predictor.points = known;
  predictor.labels = known_values(context, fitted.labels, known.extent(0));
  predictor.reach = known_values(context, fitted.reach, known.extent(0));
  if (model.contains("threshold")) predictor.threshold = model.at("threshold").at(0);
  predictor.model.columns = unpack_columns(model.at("columns"));
  predictor.model.scaling = {model.at("origin"), model.at("factor"), model.at("shift").at(0)};
  predictor.model.axes = {model.at("axes"), model.at("center")};
  adopt_hats(predictor.model,
             {cast_all<std::int32_t>(model.at("level")), cast_all<std::int32_t>(model.at("index")),
              model.at("alpha")},
             known.extent_int(1));
  const SparseGridPrediction<Real> found = predict_sparse_grid(context, predictor, points);
  return {.labels = to_host(context.exec, found.labels),
          .clusters = fitted.clusters,
          .density = cast_all(to_host(context.exec, found.density))};
}

}  // namespace

template <class Real>
Clustering<Real> on_host(const Context& context, const DensityResult<Real>& result,
                         const std::vector<double>& offset) {
  const ExecSpace& exec = context.exec;
  const Communicator& comm = context.comm;
  Clustering<Real> host{.labels = to_host(exec, result.labels), .clusters = result.clusters};
  host.density = to_host(exec, result.density);
  host.strengths = to_host(exec, result.strengths);
  host.reach = to_host(exec, result.reach);
  host.tree["parent"] = cast_all(comm.all_gather(result.tree.parent));
  host.tree["separation"] = comm.all_gather(result.tree.separation);
  host.tree["border_density"] = comm.all_gather(result.tree.border_density);
  host.figures["intrinsic_dimension"] = result.dimension;
  if (result.recall) host.figures["recall"] = *result.recall;
  host.model["offset"] = offset;
  host.model["metric"].push_back(static_cast<int>(result.model.metric));
  host.model["columns"] = pack_columns(result.model.columns);
  return host;
}

template <class Real>
Clustering<Real> on_host(const Context& context, const SparseGridResult<Real>& result,
                         const std::vector<double>& offset) {
  const ExecSpace& exec = context.exec;
  Clustering<Real> host{
      .labels = to_host(exec, result.labels), .clusters = result.clusters, .converged = result.converged};
  host.density = cast_all(to_host(exec, result.density));
  host.strengths = to_host(exec, result.strengths);
  host.reach = to_host(exec, result.reach);
  host.tree["parent"] = cast_all(result.tree.parent);
  host.tree["density"] = result.tree.height;
  host.tree["size"] = result.tree.mass;
  host.tree["excess"] = result.tree.excess;
  if (result.recall) host.figures["recall"] = *result.recall;
  if (result.used.lambda) host.figures["lambda"] = *result.used.lambda;
  if (!result.used.keep_reach) return host;

  const SparseGridModel& grid = result.model;
  const HatList hats = list_hats(grid, static_cast<int>(offset.size()));
  NamedArrays& model = host.model;
  model["offset"] = offset;
  model["columns"] = pack_columns(grid.columns);
  model["origin"] = grid.scaling.origin;
  model["factor"] = grid.scaling.factor;
  model["shift"].push_back(grid.scaling.shift);
  model["axes"] = grid.axes.matrix;
  model["center"] = grid.axes.center;
  model["level"] = cast_all(hats.level);
  model["index"] = cast_all(hats.index);
  model["alpha"] = hats.alpha;
  if (result.used.threshold.kind == Threshold::Kind::density)
    model["threshold"].push_back(result.used.threshold.value);
  return host;
}

template <class Real>
Clustering<Real> on_host(const Context& context, const FuzzyClustering<Real>& result,
                         const std::vector<double>& offset) {
  const FuzzyModel& fuzzy = result.model;
  Clustering<Real> host{.labels = to_host(context.exec, result.labels),
                        .clusters = fuzzy.clusters(),
                        .converged = result.scores.converged};
  host.centers = add_offset(fuzzy.centers, offset);
  host.memberships = to_host(context.exec, result.memberships);
  host.figures["fuzzifier"] = fuzzy.fuzzifier;
  host.figures["iterations"] = static_cast<double>(result.scores.iterations);
  host.figures["objective"] = result.scores.objective;
  host.model["offset"] = offset;
  host.model["centers"] = fuzzy.centers;
  host.model["fuzzifier"].push_back(fuzzy.fuzzifier);
  host.model["origin"] = fuzzy.frame.origin;
  host.model["factor"] = fuzzy.frame.factor;
  return host;
}

FuzzyModel fuzzy_model(const NamedArrays& model) {
  return {model.at("centers"), model.at("fuzzifier").at(0), {model.at("origin"), model.at("factor")}};
}

#define MINICLUST_ON_HOST(Result)                                                                       \
  template Clustering<float> on_host(const Context&, const Result<float>&, const std::vector<double>&); \
  template Clustering<double> on_host(const Context&, const Result<double>&, const std::vector<double>&)
MINICLUST_ON_HOST(DensityResult);
MINICLUST_ON_HOST(SparseGridResult);
MINICLUST_ON_HOST(FuzzyClustering);

}  // namespace arrays

template <class Real>
Clustering<Real> predict(const Clustering<Real>& fitted, const AnyArray& known, const AnyArray& points,
                         const CallOptions& options, bool memberships) {
  if (fitted.model.empty())
    throw InputError(
        "prediction needs a result of fcm or dfcm, or one of density or sparse_grid with keep_reach");
  const arrays::Call call(options);
  const Context& context = call.context;
  const std::vector<double>& offset = fitted.model.at("offset");
  const Matrix<const Real> rows = arrays::load_rows<Real>(context, points, offset);
  if (fitted.model.contains("centers")) {
    const auto found = predict_fuzzy(context, arrays::fuzzy_model(fitted.model), rows, memberships);
    return {.labels = to_host(context.exec, found.labels),
            .clusters = found.model.clusters(),
            .memberships = to_host(context.exec, found.memberships)};
  }
  const Matrix<const Real> known_rows = arrays::load_rows<Real>(context, known, offset);
  return fitted.model.contains("alpha") ? arrays::predict_by_grid(context, fitted, known_rows, rows)
                                        : arrays::predict_by_density(context, fitted, known_rows, rows);
}

MINICLUST_INSTANTIATE(predict);

}  // namespace miniclust
