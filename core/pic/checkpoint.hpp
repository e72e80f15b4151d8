#pragma once

// Vectors over vertices, stored by input row so that any rank count can read them.

#include "core/pic/iteration.hpp"
#include "core/pic/nearest_rows.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {

template <class Real>
RowArray save_vectors(const ExecSpace& exec, const ToRows<Real>& to_rows, const Matrix<Real>& vectors) {
  const Matrix<Real> rows = to_rows(vectors);
  RowArray array{rows.extent(1) * sizeof(Real), std::vector<std::byte>(rows.size() * sizeof(Real))};
  copy_to_host(exec, rows, reinterpret_cast<Real*>(array.data.data()));
  return array;
}

/// Fills the owned rows of `vectors`.
template <class Real>
void restore_vectors(const Context& context, const RowArray& array, const Affinity<Real>& affinity,
                     const Matrix<Real>& vectors) {
  if (array.row_bytes != vectors.extent(1) * sizeof(Real))
    throw InputError("the checkpoint holds vectors of another count or precision than this run's");
  const auto rows = make_matrix<Real>(context.exec, "miniclust::checkpoint::rows",
                                      array.data.size() / array.row_bytes, vectors.extent(1));
  copy_to_device(context.exec, reinterpret_cast<const Real*>(array.data.data()), rows);
  const auto mine = fetch_rows(context, rows, affinity.keys);
  copy(context.exec, head(flat(vectors), mine.size()), flat(mine));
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

}  // namespace miniclust
