#pragma once

// Extends a clustering of some rows to the others.

#include "core/parallel/halo.hpp"

namespace miniclust {

template <class Real>
struct NearestRows {
  Matrix<GlobalId> rows;   ///< (queries, 1) Numbered over all ranks' `known`.
  Matrix<Real> distances;  ///< (queries, 1) Squared.
};

template <class Real>
NearestRows<Real> find_nearest_rows(const Context& context, const Matrix<const Real>& known,
                                    const Matrix<const Real>& queries, const std::vector<double>& periods,
                                    StageRecord& work);

/// Labels each row that has `noise_label` like the nearest row that has another. `group`
/// gives each row a number below the row count; rows with one number follow their nearest member.
template <class Real>
void copy_nearest_labels(const Context& context, const Matrix<const Real>& points,
                         const Vector<const GlobalId>& group, const Vector<Label>& labels,
                         const std::vector<double>& periods, StageRecord& work);

/// This rank's part of a sample of `wanted` rows: one at random from each of as many equal stretches of
/// the input, so that classes stored in order are sampled in proportion.
Vector<LocalId> sample_rows(const Context& context, std::size_t rows, GlobalId wanted, std::uint64_t seed);

}  // namespace miniclust
