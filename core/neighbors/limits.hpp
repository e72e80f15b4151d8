#pragma once

#include "core/portable/errors.hpp"

namespace miniclust {

inline constexpr int max_neighbors = 128;

inline void check_neighbors(int k) {
  if (k < 1 || k > max_neighbors) throw InputError(concat("neighbors is ", k, "; use 1 to ", max_neighbors));
}

}  // namespace miniclust
