#pragma once

#include <functional>

#include "core/parallel/row_arrays.hpp"
#include "core/pic/affinity.hpp"
#include "core/pic/clustering.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {

/// Gives each of this rank's input rows the matrix row of its vertex.
template <class Real>
using ToRows = std::function<Matrix<Real>(const Matrix<Real>&)>;

// Both iterations are the stage "iterate". They offer checkpoints, and resume from the observer's. A result
// has no labels yet, and its embedding has a row for each owned vertex: zeros, if its degree is 0.

/// The embedding is u in v = mean * (1 + u), which keeps the digits that tell clusters apart. Sets `mean`.
template <class Real>
PicResult<Real> iterate_classic(const Context& context, const Affinity<Real>& affinity,
                                const ToRows<Real>& to_rows, const PicParams& params, double& mean);
/// The embedding holds the leading eigenvectors, with each row scaled to length 1.
template <class Real>
PicResult<Real> iterate_block(const Context& context, const Affinity<Real>& affinity,
                              const ToRows<Real>& to_rows, const PicParams& params);

/// Fills the owned rows of `vectors` from a checkpoint, which holds them by input row.
template <class Real>
void restore_vectors(const Context& context, const RowArray& array, const Affinity<Real>& affinity,
                     const Matrix<Real>& vectors) {
  if (array.row_bytes != vectors.extent(1) * sizeof(Real))
    throw InputError("the checkpoint holds vectors of another count or precision than this run's");
  copy(context.exec, vectors, fetch_rows(context, from_row_array<Real>(context.exec, array), affinity.keys));
  context.exec.fence("miniclust::checkpoint::restored");
}

/// The observer's checkpoint, if it holds an iteration.
inline const Snapshot* restored_iteration(const Context& context) {
  const Snapshot* snapshot = context.observer->restored_checkpoint();
  return snapshot != nullptr && snapshot->rows.contains("vectors") ? snapshot : nullptr;
}

/// Before the iteration there is nothing to keep, but a run that is told to stop must still stop.
inline void offer_empty_checkpoint(const Context& context) {
  if (restored_iteration(context) == nullptr && context.observer->checkpoint_due())
    context.observer->save_checkpoint({});
}

/// Iterates, runs k-means and warns of what went badly. Vertices of degree 0 get `noise_label`. Unless the
/// caller `has_borders` to judge, it judges the clusters by the embedding.
template <class Real>
PicResult<Real> cluster_affinity(const Context& context, std::unique_ptr<Affinity<Real>> affinity,
                                 const ToRows<Real>& to_rows, const PicParams& params,
                                 bool has_borders = false);

/// For a graph with a component for each cluster: their indicators are the leading eigenvectors.
/// `labels` holds each row's piece.
template <class Real>
PicResult<Real> cluster_components(const Context& context, const Vector<Label>& labels,
                                   const PicParams& params);

}  // namespace miniclust
