#pragma once

#include "core/portable/random.hpp"

namespace miniclust {

/// From the gamma distribution of scale 1 and a small whole `shape`.
KOKKOS_INLINE_FUNCTION double draw_gamma(RandomStream& random, int shape) {
  double product = 1;
  for (int i = 0; i < shape; ++i) product *= random.uniform();
  return -Kokkos::log(product);
}

}  // namespace miniclust
