#pragma once

#include "core/parallel/halo.hpp"

namespace miniclust {

/// The share of the edges that lie inside clusters, less the share expected if edges were placed at
/// random. Noise is in no cluster. `neighbors` is (vertices, k), in slots of `halo`; labels are below
/// `count`.
double modularity(const Context& context, const Halo& halo, const Matrix<const LocalId>& neighbors,
                  const Vector<const Label>& labels, Label count);

}  // namespace miniclust
