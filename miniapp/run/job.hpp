#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/datasets/params.hpp"
#include "core/parallel/communicator.hpp"
#include "core/portable/types.hpp"
#include "miniapp/deck/deck.hpp"
#include "miniapp/files/input_file.hpp"
#include "miniapp/files/output_file.hpp"
#include "miniapp/files/table.hpp"
#include "miniapp/run/checkpoints.hpp"
#include "miniapp/run/report.hpp"

namespace miniclust::app {

/// One command's settings, input and output, as a method's adapter sees them. Every rank has one.
struct Job {
  Job(Deck settings, const Communicator& world);

  Deck deck;
  Communicator comm;
  std::shared_ptr<CheckpointingLog> log;  ///< note() and warn() print once.
  OutputFile result;                      ///< Written to output.file when the adapter returns.
  Report report;
  std::optional<Deck> best_deck;  ///< Set by `tune`, and written to output.deck.

  /// The size of the input, over all ranks. A method that reads its own input sets these in plan().
  GlobalId points = 0;
  int dimensions = 0;
  /// This rank's rows in a checkpoint, if they are not its loaded points. Set in plan().
  std::optional<GlobalId> own_rows;
  /// What was subtracted from each column, so that single precision keeps the data's detail. It is
  /// stored with the result, and `predict` subtracts the same. Empty until the points are loaded.
  std::vector<double> offset;
  /// Of the box, for each column, with 0 for an open one. Empty if all are open. Set before plan().
  std::vector<double> periodic;

  [[nodiscard]] bool is_double() const { return deck.is("precision", "double"); }
  [[nodiscard]] int real_bytes() const { return is_double() ? 8 : 4; }
  /// Whether labels can be scored: the data are generated, or input.truth is given.
  [[nodiscard]] bool has_truth() const { return generator || truth_table; }

  /// The (first) file of input.file, for datasets other than the points. Collective.
  const InputFile& input();

  /// Moves row-major points of `dimensions` columns between the loaded points' frame and the input's.
  [[nodiscard]] std::vector<double> to_input_units(std::vector<double> values) const;
  [[nodiscard]] std::vector<double> from_input_units(std::vector<double> values) const;

  // The rest is kept by the commands and by miniapp/device.

  /// This rank's input rows, skipped ones included.
  [[nodiscard]] RowRange my_rows() const { return even_share(points, comm.rank(), comm.size()); }
  /// Starts checkpoints, and restores the one to resume from. Collective.
  void begin_computing();

  std::optional<GenerateParams> generator;
  std::optional<Table> point_table;
  std::optional<Table> truth_table;
  std::optional<Table> weight_table;
  std::optional<Table> id_table;
  std::optional<std::vector<Label>> truth;  ///< Of this rank's loaded rows.
  double available_bytes = 0;               ///< On the rank that has least. Set after plan().
  bool may_shift = true;
  std::vector<LocalId> skipped;  ///< This rank's bad rows, rising.
  std::uint64_t fingerprint = 0;
  std::uint64_t input_checksum = 0;  ///< This rank's part, of the points or hits alone.
  double compute_seconds = 0;

 private:
  std::optional<InputFile> input_;
};

}  // namespace miniclust::app
