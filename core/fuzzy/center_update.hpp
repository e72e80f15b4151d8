#pragma once

#include <vector>

#include "core/fuzzy/distances.hpp"
#include "core/fuzzy/params.hpp"
#include "core/numerics/order_free_sum.hpp"

namespace miniclust {

/// *Scales* are what a membership needs of the other centres: a row of the points' nearest distances, and one
/// of their total affinities.
inline constexpr int nearest_row = 0;
inline constexpr int total_row = 1;

/// Room for find_scales: those two rows, with a column for each point. If the points are too few to fill
/// the device, the centres are cut into parts, and each further part has two more rows.
template <class Real>
Matrix<Real> make_scales(const ExecSpace& exec, const PointBlocks<Real>& points, int clusters);

/// Sets the first two rows, in one sweep over the centres.
template <class Real>
void find_scales(const ExecSpace& exec, const PointBlocks<Real>& points, const PanelColumn<Real>* panels,
                 int clusters, const Membership<Real>& membership, const Matrix<Real>& scales);

/// How the fused kernel divides its work. A team takes a run of spans, a tile at a time, against one chunk
/// of the centres.
struct UpdateTiling {
  int runs = 1;
  int chunks = 1;
  int chunk_panels = 1;
  int slices = 0;  ///< The threads that share each patch, or 0 if patches take turns.
};

/// One iteration of fuzzy c-means, equations 2 and 3. Memberships live only in scratch memory. It holds
/// the buffers for one cluster count.
///
/// With one chunk of centres it is one pass over the points. With more, a pass before it finds each
/// point's nearest distance and total affinity, which makes the chunks independent.
///
/// Each span is summed alone, and the spans in an OrderFreeSum, so no bit of the centres depends on the
/// ranks or threads.
template <class Real>
class CenterUpdate {
 public:
  /// The most centres in a chunk. A GPU with little scratch memory takes fewer.
  static constexpr int default_chunk = on_gpu ? gpu_chunk_clusters : max_fuzzy_clusters;

  /// If `sliced`, and a team has a thread for each patch of the sums, these stay in registers from tile to
  /// tile.
  CenterUpdate(const ExecSpace& exec, const PointBlocks<Real>& points, int clusters,
               int chunk = default_chunk, bool sliced = on_gpu);

  /// Replaces `centers`, which are (clusters, d) in the frame. Returns the weighted mean of the squared
  /// distances to the old ones, which is the objective over the sum of u^m.
  double operator()(const Context& context, std::vector<double>& centers, double fuzzifier) const;

  /// Repeated work is not counted.
  [[nodiscard]] double flops() const {
    return membership_flops(points_.count * clusters_, points_.dimensions);
  }
  [[nodiscard]] double bytes() const {
    return static_cast<double>(points_.values.size() + points_.weights.size()) * sizeof(Real);
  }

 private:
  PointBlocks<Real> points_;
  int clusters_;
  UpdateTiling tiling_;
  Vector<PanelColumn<Real>> panels_;
  Matrix<Real> scales_;            ///< Empty for one chunk.
  Matrix<OrderFreeSum> run_sums_;  ///< (runs, sums)
  Matrix<double> span_sums_;       ///< The same for the span in hand; zero between calls. Empty with slices.
  Vector<OrderFreeSum> sums_;
};

}  // namespace miniclust
