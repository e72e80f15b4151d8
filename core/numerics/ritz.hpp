#pragma once

#include <vector>

namespace miniclust {

/// The best approximations to eigenvectors that a block of `width` vectors holds.
struct RitzPairs {
  std::vector<double> values;    ///< Rising. Fewer than `width` if the vectors were dependent.
  std::vector<double> rotation;  ///< (width, width) Column j combines them into the vector of values[j].
};

/// Solves `projected` y = value * `gram` y on the host. Both are (width, width) and symmetric.
RitzPairs find_ritz_pairs(const std::vector<double>& gram, const std::vector<double>& projected, int width);

}  // namespace miniclust
