#pragma once

// A long input reaches the stream in batches, each a random share of all rows and up to three times as large
// as those before it together. Kernels add a batch's rows to their nearest summaries, on the ranks that hold
// them.

#include "core/fuzzy/dfcm_stream.hpp"
#include "core/fuzzy/point_blocks.hpp"

namespace miniclust {

/// `regrow` takes more rows than this in batches.
inline constexpr GlobalId most_single_arrivals = 1 << 14;
/// A batch is copied, so this bounds its memory.
inline constexpr double largest_batch_share = 1.0 / 16;

template <class Real>
struct StreamInput {
  Matrix<const Real> points;
  Vector<const Real> weights;  ///< May be empty.
  Scaling map;                 ///< To the frame of the stream.
  double weight_scale = 1;
};

int count_batches(GlobalId rows);

/// Pushes one batch of all ranks' rows from `first_row` on, so that the ranks' streams stay alike.
template <class Real>
void push_batch(const Context& context, const StreamInput<Real>& input, GlobalId first_row, int batch,
                DfcmStream& stream, StageRecord& work);

}  // namespace miniclust
