#pragma once

#include "core/parallel/context.hpp"

namespace miniclust {

/// How well two partitions agree. Every score is 1 for equal ones.
struct Agreement {
  double ari = 0;      ///< The adjusted Rand index, 0 by chance.
  double jaccard = 0;  ///< Pairs together in both, over pairs together in either.
  /// The same index where a row of noise pairs with no other. If the truth is one cluster without noise, it
  /// is the share of pairs that stay together.
  double strict_ari = 0;
  /// The F1 score of the clusters, where two match if each holds over half of the other.
  double cluster_f1 = 0;
};

/// Compares two labellings of this rank's rows, over all ranks. For `ari` and `jaccard` every value is one
/// class, and for the others a negative one is noise. Only the occupied cells of the contingency table
/// travel, each to one rank. Row i counts `multiplicity(i)` times, or once if that is empty.
Agreement measure_agreement(const Context& context, const Vector<const Label>& found,
                            const Vector<const Label>& truth,
                            const Vector<const GlobalId>& multiplicity = {});

}  // namespace miniclust
