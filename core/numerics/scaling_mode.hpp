#pragma once

#include <cstdint>
#include <vector>

namespace miniclust {

/// The deck's `input.scaling`.
enum class ScalingMode : std::uint8_t { automatic, per_axis, uniform, none };

/// The map x -> (x - origin) * factor + shift, column by column.
struct Scaling {
  std::vector<double> origin;
  std::vector<double> factor;
  double shift = 0;
};

}  // namespace miniclust
