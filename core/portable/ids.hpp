#pragma once

#include <cstdint>

namespace miniclust {

/// A row or vertex number, or a count, over all ranks.
using GlobalId = std::int64_t;
/// A position among one rank's points, of which there are fewer than 2^31.
using LocalId = std::int32_t;
/// A cluster number. Clusters are numbered from 0 in the order of their first rows.
using Label = std::int32_t;

inline constexpr Label noise_label = -1;

}  // namespace miniclust
