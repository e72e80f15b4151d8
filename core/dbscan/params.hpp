#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/portable/types.hpp"

namespace miniclust {

/// Exactly one of `radius` and `mean_spacing_fraction` is needed.
struct DbscanParams {
  std::optional<double> radius;  ///< In the points' units.
  /// The radius as a share of (volume / points)^(1 / d). An open column spans the range of its values.
  std::optional<double> mean_spacing_fraction;
  int min_points = 1;  ///< Within the radius of a core point, itself included. 1 is friends-of-friends.
  std::optional<std::int64_t> min_cluster_size;  ///< If empty, 2 for friends-of-friends, and else 1.
  std::vector<double> periodic;  ///< One box length, or one for each column with 0 for an open one.
};

std::vector<Parameter> parameters(DbscanParams& params);

/// Throws InputError, naming the key, unless the parameters suit that input.
void check_params(const DbscanParams& params, GlobalId points, int dimensions);

/// Throws InputError unless `radius` suits the box, and coordinates of so many bytes.
void check_radius(double radius, const std::vector<double>& periodic, int real_bytes);

/// The most bytes that one rank's device holds during a run, its block of the input included.
double estimate_memory(const DbscanParams& params, GlobalId points, int dimensions, int real_bytes,
                       int ranks);

}  // namespace miniclust
