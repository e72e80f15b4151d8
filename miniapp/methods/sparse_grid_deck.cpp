#include "miniapp/methods/sparse_grid_deck.hpp"

#include "core/neighbors/limits.hpp"
#include "core/portable/errors.hpp"

namespace miniclust::app {

std::vector<Key> sparse_grid_keys() {
  return {
      Key("sparse_grid.level", "auto",
          "Level of the regular grid; auto refines a grid where the data show detail.")
          .words({"auto"})
          .integer(1, max_sparse_grid_level),
      Key("sparse_grid.axes", "auto",
          "Principal axes that the grid spans; auto is all columns if level is given.")
          .words({"auto"})
          .integer(1, max_sparse_grid_dimensions),
      Key("sparse_grid.lambda", "auto", "Weight of the regulariser; more gives a smoother density.")
          .words({"auto"})
          .real(0),
      Key("sparse_grid.threshold", "auto",
          "Density below which the graph is cut; auto gives each cluster its own.")
          .words({"auto"})
          .real(),
      Key("sparse_grid.threshold.max_surplus_fraction", "",
          "The threshold as a share of the largest surplus.")
          .real(0),
      Key("sparse_grid.neighbors", "auto", "Neighbours of each point in the graph.")
          .words({"auto"})
          .integer(1, max_neighbors),
      Key("sparse_grid.search", "exact",
          "approximate finds over 95% of the neighbours, sooner above about 16 dimensions.")
          .words({"exact", "approximate"}),
      Key("sparse_grid.min_cluster_size", "", "Smaller clusters are noise. Unset: chosen from the data.")
          .integer(1),
      Key("sparse_grid.clusters", "", "A wanted count, for the automatic threshold.").integer(1),
      Key("sparse_grid.cg_tolerance", "1.0e-3", "Relative residual at which the solve stops.").above(0, 1),
      Key("sparse_grid.cg_max_iterations", "1000", "Most iterations of the solve.").integer(1),
      Key("sparse_grid.kernels", "fast", "streaming runs the paper's algorithms 1 to 4.")
          .words({"fast", "streaming"}),
      Key("sparse_grid.bins", "16", "Bins of the streaming neighbour search; at least neighbors.").integer(1),
      Key("sparse_grid.refine.by", "surplus",
          "surplus refines points after each solve; data adds subspaces without one.")
          .words({"surplus", "data"}),
      Key("sparse_grid.refine.steps", "0", "Steps of refinement.").integer(0, 1000),
      Key("sparse_grid.refine.points", "20", "Grid points refined in a step.").integer(1),
      Key("sparse_grid.refine.coarsen", "0", "Leaves removed in a step.").integer(0),
      Key("tune.lambdas", "",
          "Values of lambda for tune to try. Unset: it searches around sparse_grid.lambda.")
          .real(0)
          .list(1, 1000),
      Key("tune.lambda_trials", "7", "Values of lambda in that search.").integer(1, 100),
      Key("tune.threshold_trials", "10", "Thresholds tried for each lambda.").integer(1, 100),
  };
}

SparseGridParams sparse_grid_params(const Job& job) {
  const Deck& deck = job.deck;
  SparseGridParams params;
  params.scaling = job.scaling();
  params.level = deck.optional_integer("sparse_grid.level");
  params.lambda = deck.optional_real("sparse_grid.lambda");
  if (const auto density = deck.optional_real("sparse_grid.threshold"))
    params.threshold = {Threshold::Kind::density, *density};
  if (const auto share = deck.optional_real("sparse_grid.threshold.max_surplus_fraction"))
    params.threshold = {Threshold::Kind::max_surplus_fraction, *share};
  params.neighbors = deck.optional_integer("sparse_grid.neighbors");
  params.min_cluster_size = deck.optional_integer<std::int64_t>("sparse_grid.min_cluster_size");
  params.clusters = deck.optional_integer("sparse_grid.clusters");
  params.cg_tolerance = deck.real("sparse_grid.cg_tolerance");
  params.cg_max_iterations = deck.integer("sparse_grid.cg_max_iterations");
  params.kernels = deck.choice<SparseGridKernels>("sparse_grid.kernels");
  params.bins = deck.integer("sparse_grid.bins");
  params.refine = {deck.integer("sparse_grid.refine.steps"), deck.integer("sparse_grid.refine.points"),
                   deck.integer("sparse_grid.refine.coarsen"),
                   deck.choice<Refinement>("sparse_grid.refine.by")};
  params.search = deck.choice<NeighborSearch>("sparse_grid.search");
  params.axes = deck.optional_integer("sparse_grid.axes");
  params.keep_reach = deck.flag("output.predictor");
  return params;
}

TuneParams tune_params(const Deck& deck) {
  return {deck.reals("tune.lambdas"), deck.integer("tune.lambda_trials"),
          deck.integer("tune.threshold_trials")};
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
