#include "miniapp/methods/sparse_grid_deck.hpp"

#include "core/portable/errors.hpp"

namespace miniclust::app {

SparseGridParams sparse_grid_params(const Job& job) {
  auto params = job.deck.read<SparseGridParams>();
  params.keep_reach = job.deck.flag("output.predictor");
  return params;
}

Deck record_choices(Job& job, const SparseGridParams& used) {
  Deck fixed = job.deck;
  std::string overrides;
  const auto record = [&](const std::string& name, const auto& value) {
    const std::string key = "sparse_grid." + name;
    fixed.set(key, value);
    overrides += concat(" ", key, "=", fixed.text(key));
  };
  const auto report = [&](const std::string& name, const auto& value) {
    if (!value) return;
    record(name, *value);
    job.report.set(name, *value);
  };
  report("level", used.level);
  report("axes", used.axes);
  if (used.refine.by == Refinement::data) {
    record("refine.by", std::string("data"));
    record("refine.steps", used.refine.steps);
  }
  report("lambda", used.lambda);
  report("neighbors", used.neighbors);
  if (used.threshold.kind == Threshold::Kind::density)
    report("threshold", std::optional(used.threshold.value));
  job.log->note("parameters:" + overrides);
  return fixed;
}

}  // namespace miniclust::app
