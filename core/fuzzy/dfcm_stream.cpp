#include "core/fuzzy/dfcm_stream.hpp"

#include <algorithm>
#include <cmath>

#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

constexpr int tile = 128;

int summary_capacity(const DfcmParams& params) {
  validate(params);
  return params.variant == DfcmVariant::paper ? max_literal_stream : params.summaries;
}

}  // namespace

DfcmStream::DfcmStream(const DfcmParams& params, int dimensions)
    : params_(params),
      dimensions_(dimensions),
      summaries_(std::max(dimensions, 1), summary_capacity(params)) {
  if (dimensions < 1) throw InputError("a stream needs points of at least one column");
  make_room();
}

void DfcmStream::make_room() {
  const int bound = params_.max_clusters > 0 ? params_.max_clusters : max_fuzzy_clusters;
  // Stored sets grow with the square of the count, so they get room only for the next check.
  const int wanted = params_.variant == DfcmVariant::paper
                         ? std::max(state_.stored, params_.min_clusters) + params_.window
                         : params_.summaries / 4;
  capacity_ = std::min(wanted, bound);
  sets_.resize(std::size_t{1} * DynamicSearch<Fcm>::set_rows(params_.variant, capacity_) * dimensions_);
  work_.resize(Fcm::work_size(capacity_, dimensions_, tile));
}

PointColumns<double> DfcmStream::columns() const {
  return {summaries_.column(0), summaries_.weights(), summaries_.spreads(),
          summaries_.stride(),  summaries_.count(),   dimensions_};
}

DfcmStream::Fcm DfcmStream::make_fcm(std::vector<double>& work) const {
  return {Solo{},      columns(), params_.fuzzifier.value_or(paper_fuzzifier), params_.max_iterations,
          work.data(), tile};
}

void DfcmStream::push(std::span<const double> points, std::span<const double> weights) {
  const std::size_t rows = points.size() / dimensions_;
  if (points.size() % dimensions_ != 0 || (!weights.empty() && weights.size() != rows))
    throw InputError(concat("a piece of the stream must hold whole rows of ", dimensions_,
                            " values, and a weight for each or none"));
  if (!std::ranges::all_of(points, [](double value) { return std::isfinite(value); }))
    throw InputError("a piece of the stream holds a value that is not a finite number");
  if (!std::ranges::all_of(weights, [](double weight) { return weight >= 0 && std::isfinite(weight); }))
    throw InputError("a piece of the stream holds a weight that is negative or not finite");
  if (params_.variant == DfcmVariant::paper)
    check_literal_length(state_.seen + static_cast<std::int64_t>(rows));

  for (std::size_t row = 0; row < rows; ++row) {
    const double weight = weights.empty() ? 1 : weights[row];
    if (weight == 0) continue;
    const auto point = points.subspan(row * dimensions_, dimensions_);
    summaries_.add(point, weight);
    Fcm fcm = make_fcm(work_);
    DynamicSearch(fcm, params_, params_.tolerance, sets_.data(), capacity_, state_).arrive(point.data(), 1);
    pairs_ += fcm.pairs;
    make_room();
  }
}

DfcmStream::Centers DfcmStream::centers() const {
  DynamicState state = state_;
  std::vector<double> sets = sets_;
  std::vector<double> work = work_;
  Fcm fcm = make_fcm(work);
  DynamicSearch search(fcm, params_, params_.tolerance, sets.data(), capacity_, state);
  const bool converged = search.finish();
  return {{search.centers(), search.centers() + std::ptrdiff_t{state.clusters} * dimensions_},
          converged,
          membership_flops(fcm.pairs, dimensions_)};
}

void DfcmStream::change_fuzzifier(double fuzzifier) {
  params_.fuzzifier = fuzzifier;
  validate(params_);
  state_.clusters = 0;
}

double DfcmStream::flops() const {
  return membership_flops(pairs_, dimensions_) +
         static_cast<double>(summaries_.comparisons()) * 3 * dimensions_;
}

Snapshot DfcmStream::save() const {
  const DynamicState& s = state_;
  return {{{"dfcm_state",
            {static_cast<double>(s.seen), static_cast<double>(s.pending), static_cast<double>(s.checks),
             1.0 * s.clusters, 1.0 * s.stored, s.varied ? 1.0 : 0.0, s.doubt ? 1.0 : 0.0}},
           {"dfcm_sets", sets_},
           {"dfcm_summaries", summaries_.save()}},
          {}};
}

void DfcmStream::restore(const Snapshot& snapshot) {
  const auto& s = snapshot.shared.at("dfcm_state");
  const auto whole = [&](int i) { return static_cast<std::int64_t>(s.at(i)); };
  state_ = {whole(0),      whole(1),     whole(2), static_cast<int>(whole(3)), static_cast<int>(whole(4)),
            whole(5) != 0, whole(6) != 0};
  sets_ = snapshot.shared.at("dfcm_sets");
  summaries_.restore(snapshot.shared.at("dfcm_summaries"));
  make_room();
}

}  // namespace miniclust
