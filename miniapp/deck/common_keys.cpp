#include "miniapp/deck/common_keys.hpp"

#include "core/datasets/params.hpp"

namespace miniclust::app {

void add_keys(std::vector<Key>& keys, const std::vector<Parameter>& all) {
  for (const Parameter& parameter : all)
    if (parameter.name != "seed" && parameter.name != "input.scaling" && parameter.name != "input.periodic")
      keys.emplace_back(parameter);
}

Key weights_key(const std::string& effect) {
  return Key("input.weights", "", "Dataset with a weight for each point, such as its mass. " + effect)
      .text()
      .list();
}

std::vector<Key> common_keys() {
  GenerateParams generator;
  ScalingMode scaling = ScalingMode::automatic;
  std::vector<double> periodic;
  std::vector<Key> keys = {
      Key("precision", "auto",
          "Precision of the points and the kernels. auto is single, unless that would lose the input's "
          "detail.")
          .words({"auto", "single", "double"}),
      Key(seed_parameter(generator.seed)),
      Key("walltime", "", "Time limit of the job. Near it, `run` saves a checkpoint and exits with 75.")
          .duration(),
      Key("memory_limit", "auto", "Bytes that one rank may use; auto asks the machine.")
          .words({"auto"})
          .above(0),
      Key("gpu_aware_mpi", "false", "Send messages from device memory, without staging them on the host.")
          .boolean(),

      Key("input.file", "", "HDF5 input. The rows of several files are joined.").input_path().list(),
      Key("input.dataset", "",
          "An n x d array, records, or 1-D datasets side by side; particle types follow each other. Unset: "
          "/points, or the only suitable "
          "array.")
          .text()
          .list(),
      Key("input.columns", "",
          "Columns to use: numbers from 0, or the names of imported columns or of a record's fields.")
          .text()
          .list(),
      Key("input.transpose", "", "Whether the array is d x n. Unset: n x d, unless it is wider than long.")
          .boolean(),
      Key("input.frame", "", "The frame to take, from 0, of a frames x n x d array.").integer(0),
      Key("input.truth", "", "Dataset of true labels, for the scores in the report.").text().list(),
      Key("input.truth_column", "", "The column or field of input.truth, if it has several.").text(),
      Key("input.ids", "", "Dataset of whole numbers that name the rows, which the result repeats as /ids.")
          .text()
          .list(),
      Key(periodic_parameter(periodic)),
      Key(scaling_parameter(scaling)),
      Key("input.bad_rows", "refuse", "Rows with NaN or infinity stop the run, or are skipped with label -1.")
          .words({"refuse", "skip"}),
  };
  add_keys(keys, parameters(generator));
  const std::vector<Key> output = {
      Key("output.file", "",
          "The result. Unset: result.h5, points.h5, prediction.h5 or sample.h5, by the command.")
          .text(),
      Key("output.report", "", "JSON report of counts, scores and stage times.").text(),
      Key("output.predictor", "false", "Also store what predict needs for density or sparse_grid.").boolean(),
      Key("output.xdmf", "false", "Also write an XDMF file beside the result, for ParaView and VisIt.")
          .boolean(),
      Key("output.sample_points", "200000", "About how many points the sample command writes.").integer(1),
      Key("output.deck", "", "Where tune writes the best deck. Unset: tuned.yaml.").text(),

      Key("checkpoint.file", "", "Where the state is saved. Unset: output.file with .checkpoint added.")
          .text(),
      Key("checkpoint.interval", "1800", "Least time between checkpoints; 0 saves at every chance.")
          .words({"never"})
          .duration(),
      Key("checkpoint.stop_after", "",
          "Stop, as on a signal, at this chance to save. For trying job scripts.")
          .integer(1),
  };
  keys.insert(keys.end(), output.begin(), output.end());
  return keys;
}

}  // namespace miniclust::app
