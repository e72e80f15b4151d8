#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

namespace miniclust {

/// A row or vertex number, or a count, over all ranks.
using GlobalId = std::int64_t;
/// A position among one rank's points, of which there are fewer than 2^31.
using LocalId = std::int32_t;
/// A cluster number. Clusters are numbered from 0 in the order of their first rows.
using Label = std::int32_t;

inline constexpr Label noise_label = -1;

/// Bad input or parameters. The library throws it on every rank of the communicator, with one text.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The deck's `input.scaling`.
enum class ScalingMode : std::uint8_t { automatic, per_axis, uniform, none };

/// The map x -> (x - origin) * factor + shift, column by column.
struct Scaling {
  std::vector<double> origin;
  std::vector<double> factor;
  double shift = 0;
};

/// What is done to one column before distances are taken: x -> (compressed(x) - origin) * factor.
struct ColumnMap {
  double origin = 0;
  double factor = 1;
  double tail_origin = 0;
  /// If positive, compressed(x) is asinh((x - tail_origin) / tail_scale), and else x.
  double tail_scale = 0;
  double step = 0;    ///< The width over which a rounded value is spread first.
  double period = 0;  ///< If positive, x is wrapped into a box of this length.
};

enum class NeighborSearch : std::uint8_t {
  exact,
  approximate,  ///< Finds over 95% of the neighbours, and which ones depends on the ranks.
};

/// How the clusters would go on to merge. A rank has a block of consecutive labels, in rank order, and each
/// array has a value for each of them.
struct ClusterTree {
  std::vector<Label> parent;           ///< The cluster of a higher peak that it joins; -1 if there is none.
  std::vector<double> separation;      ///< The evidence against that merge; infinite without a parent.
  std::vector<double> border_density;  ///< On the border that the merge crosses; 0 without a parent.
};

/// A point in a corner has an image for each subset of the periodic columns.
inline constexpr int max_periodic_columns = 12;

struct Parameter;  // See parameter.hpp, which is not installed.

/// Threads that fill a large GPU. A split of the work that decides the rounding follows this, and not the
/// device.
inline constexpr int gpu_filling_threads = 1 << 18;

}  // namespace miniclust
