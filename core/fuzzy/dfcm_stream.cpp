#include "core/fuzzy/dfcm_stream.hpp"

#include <algorithm>
#include <cmath>

#include "core/fuzzy/dynamic_search.hpp"
#include "core/fuzzy/summaries.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

using HostFcm = SmallFcm<double, SingleThread>;

constexpr int tile = 128;

int summary_capacity(const DfcmParams& params) {
  validate(params);
  return params.variant == DfcmVariant::paper ? max_literal_stream : params.summaries;
}

}  // namespace

struct DfcmStream::State {
  void make_room() {
    const int bound = params.max_clusters > 0 ? params.max_clusters : max_fuzzy_clusters;
    // Stored sets grow with the square of the count, so they get room only for the next check.
    const int wanted = params.variant == DfcmVariant::paper
                           ? std::max(search.stored, params.min_clusters) + params.window
                           : params.summaries / 4;
    capacity = std::min(wanted, bound);
    sets.resize(std::size_t{1} * DynamicSearch<HostFcm>::set_rows(params.variant, capacity) * dimensions);
    work.resize(HostFcm::work_size(capacity, dimensions, tile));
  }

  [[nodiscard]] HostFcm make_fcm(std::vector<double>& space) const {
    const PointColumns<double> columns{summaries.column(0), summaries.weights(), summaries.spreads(),
                                       summaries.stride(),  summaries.count(),   dimensions};
    return {SingleThread{},        columns,      params.fuzzifier.value_or(paper_fuzzifier),
            params.max_iterations, space.data(), tile};
  }

  DfcmParams params;
  int dimensions;
  Summaries summaries;
  int capacity = 0;  ///< The most clusters that `sets` and `work` have room for.
  DynamicState search{};
  std::vector<double> sets{};
  std::vector<double> work{};
  std::int64_t pairs = 0;
};

DfcmStream::DfcmStream(const DfcmParams& params, int dimensions) {
  if (dimensions < 1) throw InputError("a stream needs points of at least one column");
  state_ =
      std::make_unique<State>(State{params, dimensions, Summaries(dimensions, summary_capacity(params))});
  state_->make_room();
}

DfcmStream::DfcmStream(const DfcmStream& other) : state_(std::make_unique<State>(*other.state_)) {}

DfcmStream& DfcmStream::operator=(const DfcmStream& other) {
  *state_ = *other.state_;
  return *this;
}

DfcmStream::~DfcmStream() = default;

void DfcmStream::push(std::span<const double> points, std::span<const double> weights) {
  const std::size_t rows = points.size() / state_->dimensions;
  if (points.size() % state_->dimensions != 0 || (!weights.empty() && weights.size() != rows))
    throw InputError(concat("a piece of the stream must hold whole rows of ", state_->dimensions,
                            " values, and a weight for each or none"));
  if (!std::ranges::all_of(points, [](double value) { return std::isfinite(value); }))
    throw InputError("a piece of the stream holds a value that is not a finite number");
  if (!std::ranges::all_of(weights, [](double weight) { return weight >= 0 && std::isfinite(weight); }))
    throw InputError("a piece of the stream holds a weight that is negative or not finite");
  if (state_->params.variant == DfcmVariant::paper)
    check_literal_length(state_->search.seen + static_cast<std::int64_t>(rows));

  for (std::size_t row = 0; row < rows; ++row) {
    const double weight = weights.empty() ? 1 : weights[row];
    if (weight == 0) continue;
    const auto point = points.subspan(row * state_->dimensions, state_->dimensions);
    state_->summaries.add(point, weight);
    HostFcm fcm = state_->make_fcm(state_->work);
    DynamicSearch(fcm, state_->params, state_->params.tolerance, state_->sets.data(), state_->capacity,
                  state_->search)
        .arrive(point.data(), 1);
    state_->pairs += fcm.pairs;
    state_->make_room();
  }
}

std::vector<double> DfcmStream::summary_means() const {
  std::vector<double> means;
  for (int i = 0; i < state_->summaries.count(); ++i)
    for (int j = 0; j < state_->dimensions; ++j) means.push_back(state_->summaries.column(j)[i]);
  return means;
}

void DfcmStream::push_batch(std::span<const double> points, std::span<const double> weights,
                            std::span<const double> moments, std::int64_t summarized) {
  const std::size_t width = state_->dimensions;
  for (std::size_t i = 0; i < moments.size() / (width + 2); ++i)
    state_->summaries.absorb(static_cast<int>(i), moments.subspan(i * (width + 2), width + 2));
  for (std::size_t row = 0; row < weights.size(); ++row)
    state_->summaries.add(points.subspan(row * width, width), weights[row]);
  HostFcm fcm = state_->make_fcm(state_->work);
  DynamicSearch(fcm, state_->params, state_->params.tolerance, state_->sets.data(), state_->capacity,
                state_->search)
      .arrive_together(points.data(), static_cast<int>(weights.size()), summarized);
  state_->pairs += fcm.pairs;
}

DfcmStream::Centers DfcmStream::centers() const {
  DynamicState state = state_->search;
  std::vector<double> sets = state_->sets;
  std::vector<double> work = state_->work;
  HostFcm fcm = state_->make_fcm(work);
  DynamicSearch search(fcm, state_->params, state_->params.tolerance, sets.data(), state_->capacity, state);
  const bool converged = search.finish();
  return {{search.centers(), search.centers() + std::ptrdiff_t{state.clusters} * state_->dimensions},
          converged,
          membership_flops(fcm.pairs, state_->dimensions)};
}

void DfcmStream::change_fuzzifier(double fuzzifier) {
  state_->params.fuzzifier = fuzzifier;
  validate(state_->params);
  state_->search.clusters = 0;
}

int DfcmStream::running_clusters() const { return state_->search.clusters; }

std::int64_t DfcmStream::checks() const { return state_->search.checks; }

double DfcmStream::flops() const {
  return membership_flops(state_->pairs, state_->dimensions) +
         static_cast<double>(state_->summaries.comparisons()) * 3 * state_->dimensions;
}

Snapshot DfcmStream::save() const {
  const DynamicState& s = state_->search;
  return {{{"dfcm_state",
            {static_cast<double>(s.seen), static_cast<double>(s.pending), static_cast<double>(s.checks),
             1.0 * s.clusters, 1.0 * s.stored, s.varied ? 1.0 : 0.0, s.check_due ? 1.0 : 0.0}},
           {"dfcm_sets", state_->sets},
           {"dfcm_summaries", state_->summaries.save()}},
          {}};
}

void DfcmStream::restore(const Snapshot& snapshot) {
  const auto& s = snapshot.shared.at("dfcm_state");
  const auto whole = [&](int i) { return static_cast<std::int64_t>(s.at(i)); };
  state_->search = {
      whole(0),      whole(1),     whole(2), static_cast<int>(whole(3)), static_cast<int>(whole(4)),
      whole(5) != 0, whole(6) != 0};
  state_->sets = snapshot.shared.at("dfcm_sets");
  state_->summaries.restore(snapshot.shared.at("dfcm_summaries"));
  state_->make_room();
}

}  // namespace miniclust
