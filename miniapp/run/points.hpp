#pragma once

// Reads a job's points, and the values that go with them. Every function is collective.

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "miniapp/run/job.hpp"

namespace miniclust::app {

/// What a stored result says of the columns that it was made from.
struct ModelColumns {
  int count = 0;
  std::vector<std::string> picked{};  ///< Its input.columns.
  std::vector<std::string> names{};
  std::string origin{};  ///< For messages.
};

/// Checks the deck's input and sets the job's size, without reading the values. Unless the deck picks
/// columns, it takes those of `model`.
void open_points(Job& job, const ModelColumns& model = {});
/// Sets job.periodic, from input.periodic or a snapshot's header. If the method never `wraps`, it refuses the
/// first and warns of the second.
void choose_box(Job& job, bool wraps);
/// Checks input.weights and input.ids against the job's size.
void open_point_values(Job& job);
/// Checks input.truth against the job's size.
void open_truth(Job& job);

/// Reads this rank's rows of input.file, less job.offset and any skipped rows. `store` gets each
/// block with the place of its first value. Returns the rows kept.
template <class Real>
std::size_t read_points(Job& job, const std::function<void(std::size_t, std::span<const Real>)>& store);

/// The input.truth of `rows`, less job.skipped.
std::vector<Label> read_truth(const Job& job, RowRange rows);

/// The input.weights of this rank's loaded points. Call it after the points are loaded.
std::vector<double> read_weights(Job& job);

/// Adds input.ids to the result.
void put_ids(Job& job);

}  // namespace miniclust::app
