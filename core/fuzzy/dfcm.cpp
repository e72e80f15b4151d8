#include "core/fuzzy/dfcm.hpp"

#include <algorithm>
#include <limits>

#include "core/fuzzy/assign.hpp"
#include "core/fuzzy/dfcm_batches.hpp"
#include "core/kmeans/kmeans.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

/// The rows from `first` up to `end` of a row-major array that is spread over the ranks, on every rank.
template <class Real>
std::vector<double> gather_rows(const Context& context, const Vector<const Real>& block, GlobalId width,
                                GlobalId block_start, GlobalId first, GlobalId end) {
  const auto place = [&](GlobalId row) {
    return static_cast<std::size_t>(std::clamp<GlobalId>((row - block_start) * width, 0, block.size()));
  };
  const auto mine = Kokkos::subview(block, Kokkos::pair(place(first), place(end)));
  const std::vector<Real> all = context.comm.all_gather(to_host(context.exec, mine));
  return {all.begin(), all.end()};
}

/// Feeds all ranks' rows to a stream, of which every rank has a like copy.
template <class Real>
class StreamRun {
 public:
  /// Starts from the observer's checkpoint, if it has one.
  StreamRun(const Context& context, const StreamInput<Real>& input, const Frame& frame,
            const DfcmParams& params)
      : context_(context),
        input_(input),
        params_(in_frame(params, frame, context.observer->restored_checkpoint())),
        stream_(params_, input.points.extent_int(1)) {
    if (const Snapshot* restored = context.observer->restored_checkpoint()) {
      stream_.restore(*restored);
      const std::vector<double>& position = restored->shared.at("dfcm_position");
      position_ = static_cast<GlobalId>(position.at(0));
      if (position.size() > 2) batch_ = static_cast<int>(position[2]);  // Format 1 has no batches.
    }
  }

  /// Takes the rows that are left. Returns the centres, in the frame.
  DfcmStream::Centers finish() {
    Stage stage(context_, "stream");
    const std::vector<GlobalId> starts =
        context_.comm.offsets(static_cast<GlobalId>(input_.points.extent(0)));
    const double flops_before = stream_.flops();
    const std::int64_t checks_before = checks();
    if (params_.variant == DfcmVariant::regrow && starts.back() - position_ > most_single_arrivals)
      push_batches(count_batches(starts.back() - position_), stage.record);
    else
      push_singly(starts, stage.record);
    const auto centers = stream_.centers();
    stage.record.iterations = checks() - checks_before;
    if (context_.comm.rank() == 0) stage.record.flops += stream_.flops() - flops_before + centers.flops;
    return centers;
  }

  /// Only the literal variant has to see the points again.
  void change_fuzzifier(double fuzzifier) {
    params_.fuzzifier = fuzzifier;
    if (params_.variant == DfcmVariant::regrow) return stream_.change_fuzzifier(fuzzifier);
    stream_ = DfcmStream(params_, input_.points.extent_int(1));
    position_ = 0;
  }

  [[nodiscard]] double fuzzifier() const { return params_.fuzzifier.value_or(paper_fuzzifier); }
  [[nodiscard]] std::int64_t checks() const { return stream_.checks(); }

 private:
  static DfcmParams in_frame(DfcmParams params, const Frame& frame, const Snapshot* restored) {
    params.movement_threshold *= frame.unit;
    if (restored != nullptr) params.fuzzifier = restored->shared.at("dfcm_position").at(1);
    return params;
  }

  void push_batches(int batches, StageRecord& work) {
    while (batch_ < batches) {
      push_batch(context_, input_, position_, batch_++, stream_, work);
      pause(1.0 * batch_ / batches);
    }
  }

  void push_singly(const std::vector<GlobalId>& starts, StageRecord& work) {
    const GlobalId rows = starts.back();
    const GlobalId piece = params_.variant == DfcmVariant::paper ? 256 : most_single_arrivals;
    const GlobalId block_start = starts[context_.comm.rank()];
    if (position_ < rows)
      work.bytes = static_cast<double>(input_.points.size() + input_.weights.size()) * sizeof(Real);
    do {
      const GlobalId end = std::min(position_ + piece, rows);
      const auto values = gather_rows(context_, flat(input_.points), input_.points.extent_int(1), block_start,
                                      position_, end);
      auto shares = gather_rows(context_, input_.weights, 1, block_start, position_, end);
      for (double& share : shares) share *= input_.weight_scale;
      stream_.push(into_frame(input_.map, values), shares);
      position_ = end;
      pause(static_cast<double>(position_) / static_cast<double>(rows));
    } while (position_ < rows);
  }

  void pause(double progress) const {
    context_.observer->progress(progress);
    if (!context_.observer->checkpoint_due()) return;
    Snapshot snapshot = stream_.save();
    snapshot.shared["dfcm_position"] = {static_cast<double>(position_), fuzzifier(), 1.0 * batch_};
    context_.observer->save_checkpoint(snapshot);
  }

  const Context& context_;
  StreamInput<Real> input_;
  DfcmParams params_;
  DfcmStream stream_;
  GlobalId position_ = 0;  ///< The rows before it have arrived one by one.
  int batch_ = 0;          ///< So many batches of the others have arrived.
};

template <class Real>
bool has_collapsed(const Context& context, const PointBlocks<Real>& points,
                   const std::vector<double>& centers) {
  std::vector<double> spreads(centers.size() / points.dimensions, std::numeric_limits<double>::infinity());
  return centers.empty() || !find_collapsed_centers(context, points, centers, spreads).empty();
}

void warn_about(Observer& observer, const FuzzyScores& scores, const DfcmParams& params) {
  if (params.variant == DfcmVariant::regrow && params.max_clusters == 0 &&
      5 * scores.clusters > params.summaries)
    observer.warn(concat("the count is near the ", params.summaries / 4,
                         " that dfcm.summaries allows: the data has more clusters, or no clear ones"));
  if (!scores.converged)
    observer.warn(
        concat("the centres were still moving after dfcm.max_iterations = ", params.max_iterations));
}

}  // namespace

template <class Real>
FuzzyClustering<Real> cluster_dfcm(const Context& context, const Matrix<const Real>& points,
                                   const Vector<const Real>& weights, const DfcmParams& params) {
  validate(params);
  const std::size_t dimensions = points.extent(1);
  if (params.variant == DfcmVariant::paper)
    check_literal_length(context.comm.sum<GlobalId>(points.extent(0)));
  const FittedRows<Real> rows = params.variant == DfcmVariant::paper
                                    ? FittedRows<Real>{points, weights}
                                    : condition_for_fit(context, points, weights, params.scaling, true);
  Frame frame;
  PointBlocks<Real> blocks;
  {
    const Stage stage(context, "prepare");
    frame = fit_frame(context, points, params.scaling);
    blocks = make_point_blocks(context, points, rows.weights, frame.map);
    const std::size_t distinct =
        kmeans_plus_plus(context, points, rows.weights, params.min_clusters, 0).size() / dimensions;
    if (std::cmp_less(distinct, params.min_clusters))
      throw InputError(concat("dfcm.min_clusters asks for ", params.min_clusters, ", but there are only ",
                              distinct, " distinct points"));
  }

  StreamRun<Real> stream(context, {rows.points, rows.weights, frame.map, blocks.weight_scale}, frame, params);
  DfcmStream::Centers centers = stream.finish();
  while (has_collapsed(context, blocks, centers.values)) {
    stream.change_fuzzifier(lower_fuzzifier(*context.observer, params, stream.fuzzifier(), "dfcm"));
    centers = stream.finish();
  }
  auto result =
      make_clustering(context, blocks, frame, centers.values, stream.fuzzifier(), params.memberships);
  result.scores.iterations = stream.checks();
  result.scores.converged = centers.converged;
  warn_about(*context.observer, result.scores, params);
  return result;
}

MINICLUST_INSTANTIATE(cluster_dfcm);

}  // namespace miniclust
