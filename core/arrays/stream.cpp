#include "core/arrays/stream.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/arrays/call.hpp"
#include "core/arrays/model.hpp"
#include "core/fuzzy/dfcm.hpp"
#include "core/fuzzy/dfcm_batches.hpp"
#include "core/fuzzy/point_blocks.hpp"
#include "core/numerics/conditioning.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace arrays {
namespace {

/// Asks for a checkpoint at the end of the stream, and keeps it.
struct StreamKeeper final : Observer {
  explicit StreamKeeper(Observer& observer) : outer(observer) {}
  void note(const std::string& text) override { outer.note(text); }
  void warn(const std::string& text) override { outer.warn(text); }
  void stage_started(const std::string& name) override { outer.stage_started(name); }
  void stage_finished(const StageRecord& record) override { outer.stage_finished(record); }
  void progress(double fraction) override {
    at_end = fraction >= 1;
    outer.progress(fraction);
  }
  bool checkpoint_due() override {
    outer_asked = outer.checkpoint_due();
    return outer_asked || at_end;
  }
  void save_checkpoint(const Snapshot& snapshot) override {
    state = snapshot.shared;
    if (outer_asked) outer.save_checkpoint(snapshot);
  }
  [[nodiscard]] const Snapshot* restored_checkpoint() const override { return outer.restored_checkpoint(); }

  Observer& outer;
  bool at_end = false;
  bool outer_asked = false;
  NamedArrays state;
};

/// Rounded values are spread over their steps, by draws from their places in the stream.
template <class Real>
Matrix<const Real> spread_piece(const ExecSpace& exec, const Matrix<const Real>& points,
                                const NamedArrays& model) {
  std::vector<ColumnMap> steps;
  for (const double step : model.at("steps")) steps.push_back({.step = step});
  if (steps.empty()) return points;
  const auto first = static_cast<GlobalId>(model.at("seen").at(0));
  return apply_conditioning<Real>(exec, points, steps,
                                  make_sequence(exec, "miniclust::arrays::places", points.extent(0), first));
}

/// Unlike those of a whole input, a piece's weights may all be 0.
template <class Real>
std::vector<Real> weigh_piece(std::vector<double> weights, std::size_t rows, const NamedArrays& model) {
  if (weights.empty()) weights.assign(rows, 1);
  if (weights.size() != rows) throw InputError("there must be one weight for each point");
  for (double& weight : weights)
    weight = weight / model.at("weight_unit").at(0) * model.at("weight_scale").at(0);
  std::vector<Real> scaled = cast_all<Real>(weights);
  if (!std::ranges::all_of(scaled, [](Real weight) { return weight >= 0 && std::isfinite(weight); }))
    throw InputError("a weight is negative, not finite, or far above those of the first piece");
  return scaled;
}

template <class Real>
void push_piece(const Context& context, DfcmStream& stream, const Matrix<const Real>& points,
                const std::vector<Real>& weights, const Scaling& map, bool may_batch) {
  Stage stage(context, "stream");
  const std::size_t rows = weights.size();
  if (may_batch && std::ssize(weights) > most_single_arrivals) {
    const StreamInput<Real> input{points, to_device(context.exec, "miniclust::arrays::weights", weights),
                                  map};
    const int batches = count_batches(std::ssize(weights));
    for (int batch = 0; batch < batches; ++batch) {
      push_batch(context, input, 0, batch, stream, stage.record);
      context.observer->progress((batch + 1.0) / batches);
    }
    return;
  }
  constexpr std::size_t rows_between_reports = 256;
  const std::vector<double> values = into_frame(map, cast_all(to_host(context.exec, points)));
  const std::vector<double> shares = cast_all(weights);
  for (std::size_t first = 0; first < rows; first += rows_between_reports) {
    const std::size_t count = std::min(rows_between_reports, rows - first);
    stream.push(std::span(values).subspan(first * points.extent(1), count * points.extent(1)),
                std::span(shares).subspan(first, count));
    context.observer->progress(static_cast<double>(first + count) / static_cast<double>(rows));
  }
}

}  // namespace

template <class Real>
Clustering<Real> start_stream(const Context& context, const Matrix<const Real>& points,
                              const Vector<const Real>& weights, const DfcmParams& params,
                              const std::vector<double>& offset) {
  const auto keeper = std::make_shared<StreamKeeper>(*context.observer);
  Clustering<Real> result = on_host(
      context, cluster_dfcm(Context(context.comm, context.exec, keeper), points, weights, params), offset);
  NamedArrays& model = result.model;
  model.merge(keeper->state);
  const Frame frame = fit_frame(context, points, params.scaling);
  const bool weighted = context.comm.any(weights.size() > 0);
  model["unit"].push_back(frame.unit);
  model["weight_scale"].push_back(
      weighted ? make_point_blocks(context, points, weights, frame.map).weight_scale : 1);
  model["seen"].push_back(static_cast<double>(context.comm.sum(static_cast<GlobalId>(points.extent(0)))));
  std::vector<double>& steps = model["steps"];
  // Later pieces are spread if this one was.
  const Context silent(context.comm, context.exec);
  if (params.variant == DfcmVariant::regrow &&
      context.comm.any(condition_for_fit(silent, points, weights, params.scaling, true).points.data() !=
                       points.data()))
    for (const ColumnMap& column : fit_conditioning<Real>(context, {points}, params.scaling).columns)
      steps.push_back(column.step);
  return result;
}

MINICLUST_INSTANTIATE(start_stream);

}  // namespace arrays

template <class Real>
Clustering<Real> continue_stream(const NamedArrays& model, const AnyArray& points, const DfcmParams& params,
                                 const CallOptions& options, const AnyArray& weights) {
  if (!model.contains("seen")) throw InputError("a stream continues from a result of dfcm");
  const arrays::Call call(options);
  const Context& context = call.context;
  if (context.comm.size() > 1) throw InputError("a stream continues on one rank");
  const std::vector<double>& offset = model.at("offset");
  const Matrix<const Real> rows = arrays::load_rows<Real>(context, points, offset);
  FuzzyModel fuzzy = arrays::fuzzy_model(model);
  fit_frame(context, rows, params.scaling);  // Refuses an empty piece, and values that are not finite.
  const std::vector<Real> shares = arrays::weigh_piece<Real>(
      to_host(context.exec, arrays::load_rows<double>(context, weights)), rows.extent(0), model);

  DfcmParams in_frame = params;
  in_frame.fuzzifier = fuzzy.fuzzifier;
  in_frame.movement_threshold *= model.at("unit").at(0);
  DfcmStream stream(in_frame, rows.extent_int(1));
  stream.restore({model, {}});
  arrays::push_piece(context, stream, arrays::spread_piece(context.exec, rows, model), shares, fuzzy.frame,
                     params.variant == DfcmVariant::regrow);
  const DfcmStream::Centers centers = stream.centers();
  fuzzy.centers = out_of_frame(fuzzy.frame, centers.values);

  FuzzyClustering<Real> labelled = predict_fuzzy(context, fuzzy, rows, params.memberships);
  labelled.scores.converged = centers.converged;
  labelled.scores.iterations = stream.checks();
  Clustering<Real> result = arrays::on_host(context, labelled, offset);
  result.figures.erase("objective");
  result.model.merge(stream.save().shared);
  result.model["seen"].push_back(model.at("seen").at(0) + static_cast<double>(rows.extent(0)));
  result.model.insert(model.begin(), model.end());
  return result;
}

MINICLUST_INSTANTIATE(continue_stream);

}  // namespace miniclust
