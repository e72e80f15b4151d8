#pragma once

// Shapes with the traits of real data. A row draws its cluster from a law with a closed inverse, and a
// clump's place from its number, so no table grows with the size of the set.

#include "core/datasets/generate.hpp"

namespace miniclust {

/// Fills `data` with the rows from `first` of a shape for which is_workload holds.
template <class Real>
void draw_workload(const ExecSpace& exec, const GenerateParams& params, GlobalId first,
                   const LabelledPoints<Real>& data);

}  // namespace miniclust
