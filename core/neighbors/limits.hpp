#pragma once

#include "core/portable/errors.hpp"

namespace miniclust {

inline constexpr int max_neighbors = 128;

/// Of the methods that search for neighbours. With more, single precision rounds too much for the search's
/// bounds.
inline constexpr int max_search_dimensions = 4096;

inline void check_search_dimensions(int dimensions) {
  if (dimensions > max_search_dimensions)
    throw InputError(concat("the points have ", dimensions,
                            " columns, but the search for neighbours takes at most ", max_search_dimensions,
                            "; are rows and columns swapped?"));
}

inline void check_neighbors(int k) {
  if (k < 1 || k > max_neighbors) throw InputError(concat("neighbors is ", k, "; use 1 to ", max_neighbors));
}

}  // namespace miniclust
