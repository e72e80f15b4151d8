#pragma once

// Fuzzy c-means by one thread or team, on a few thousand points at most: the hits of one calorimeter layer,
// or the summaries of a stream. Centres are (clusters, d), row-major. The inner loops leave fusing to the
// compiler: in the host code of a GPU build, Kokkos::fma is a library call.
//
// CenterUpdate makes the same step for a whole device. It takes six times as long on 64 points, and this
// step 2.5 times as long on 200,000.

#include "core/fuzzy/membership.hpp"
#include "core/fuzzy/validity.hpp"
#include "core/portable/threads.hpp"

namespace miniclust {

/// Every array can be read, and is finite, up to the next multiple of the pack width.
template <class Real>
struct PointColumns {
  const Real* values = nullptr;  ///< Coordinate j of point i is at j * stride + i.
  const Real* weights = nullptr;
  const Real* spreads = nullptr;  ///< Of summaries: the mean squared distance from their mean. May be null.
  int stride = 0;
  int count = 0;
  int dimensions = 0;
};

/// `Dimensions` is 0 if only `points` knows it.
template <class Real, class Threads, int Dimensions = 0>
class SmallFcm {
 public:
  using Value = Real;

  /// Points are taken a tile at a time; `tile` is a multiple of the pack width.
  KOKKOS_FUNCTION static constexpr int work_size(int clusters, int dimensions, int tile) {
    return clusters * (row_length(tile) + dimensions + 1);
  }

  /// `work` has work_size values for the most clusters that will be asked for.
  KOKKOS_FUNCTION SmallFcm(const Threads& team, const PointColumns<Real>& columns, double fuzzifier,
                           int max_iterations, Real* work, int tile)
      : threads(team),
        points(columns),
        membership_(fuzzifier),
        max_iterations_(max_iterations),
        work_(work),
        tile_(tile) {}

  [[nodiscard]] KOKKOS_FUNCTION int dimensions() const {
    return Dimensions > 0 ? Dimensions : points.dimensions;
  }

  struct Step {
    Real movement;  ///< The squared distance between the old and the new set of centres.
    Real spread;    ///< The clusters' mean squared radius.
  };

  /// One cycle of alternating optimisation.
  KOKKOS_FUNCTION Step step(Real* centers, int clusters) {
    const int columns = dimensions() + 1;
    const int length = row_length(tile_);
    Real* sums = work_ + clusters * length;
    for (int entry = threads.rank(); entry < clusters * columns; entry += threads.size()) sums[entry] = 0;
    Pack<Real> objective(Real{0});
    for (int first = 0; first < points.count; first += tile_) {
      const int count = Kokkos::min(tile_, points.count - first);
      for (int i = threads.rank() * width; i < count; i += threads.size() * width)
        objective = objective + weigh(first + i, centers, clusters, work_ + i);
      threads.sync();
      for (int entry = threads.rank(); entry < clusters * columns; entry += threads.size()) {
        const int j = entry % columns;
        const Real* row = work_ + entry / columns * length;
        const Real* column = points.values + Kokkos::min(j, columns - 2) * points.stride + first;
        Pack<Real> sum(Real{0});
        for (int i = 0; i < count; i += width)
          sum = sum + load_pack(row + i) * (j + 1 < columns ? load_pack(column + i) : Pack<Real>(Real{1}));
        sums[entry] += sum_lanes<Real>(sum);
      }
      threads.sync();
    }
    Real movement = 0;
    Real total = 0;
    for (int k = 0; k < clusters; ++k) total += sums[k * columns + dimensions()];
    for (int entry = threads.rank(); entry < clusters * dimensions(); entry += threads.size()) {
      const Real* sum = sums + entry / dimensions() * columns;
      const Real moved =
          sum[dimensions()] > 0 ? sum[entry % dimensions()] / sum[dimensions()] : centers[entry];
      movement += (moved - centers[entry]) * (moved - centers[entry]);
      centers[entry] = moved;
    }
    threads.sync();
    pairs += static_cast<std::int64_t>(points.count) * clusters;
    return {threads.sum(movement), threads.sum(sum_lanes<Real>(objective)) / total};
  }

  /// Iterates until the centres move by less than `tolerance` times the rms radius; false if they never do.
  KOKKOS_FUNCTION bool fit(Real* centers, int clusters, Real tolerance,
                           int most_steps = Kokkos::Experimental::finite_max_v<int>) {
    for (int iteration = Kokkos::min(most_steps, max_iterations_); iteration > 0; --iteration) {
      const auto [movement, spread] = step(centers, clusters);
      if (movement <= tolerance * tolerance * spread) return true;
    }
    return false;
  }

  /// The validity index, as a cost. It is the largest number if two centres coincide.
  KOKKOS_FUNCTION Real cost(const Real* centers, int clusters, Validity validity) {
    Pack<Real> weight(Real{0});
    Pack<Real> sharpness(Real{0});
    Pack<Real> compactness(Real{0});
    for (int i = threads.rank() * width; i < points.count; i += threads.size() * width) {
      Real* rows = work_ + threads.rank() * width;
      const Pack<Real> nearest = measure(i, centers, clusters, rows);
      Pack<Real> total(Real{0});
      Pack<Real> squares(Real{0});
      Pack<Real> spread(Real{0});
      for (int k = 0; k < clusters; ++k) {
        const Pack<Real> distance = load_pack(rows + k * row_length(tile_));
        const Pack<Real> affinity = membership_(Membership<Real>::ratio(nearest, distance));
        total = total + affinity;
        squares = Kokkos::fma(affinity, affinity, squares);
        spread = Kokkos::fma(affinity * affinity, distance, spread);
      }
      const Pack<Real> own = weights_at(i);
      const Pack<Real> share = own / (total * total);
      weight = weight + own;
      sharpness = Kokkos::fma(share, squares, sharpness);
      compactness = Kokkos::fma(share, spread, compactness);
    }
    threads.sync();
    pairs += static_cast<std::int64_t>(points.count) * clusters;
    const ValiditySums<Real> sums{threads.sum(sum_lanes<Real>(weight)), 0,
                                  threads.sum(sum_lanes<Real>(sharpness)),
                                  threads.sum(sum_lanes<Real>(compactness))};
    const Real separation = closest_pair(centers, clusters).distance;
    if (!(separation > 0)) return Kokkos::Experimental::finite_max_v<Real>;
    return as_cost(validity, sums.index(validity, clusters, separation));
  }

  struct Pair {
    int first;
    int second;     ///< Above `first`.
    Real distance;  ///< Squared.
  };

  /// Of two or more centres.
  [[nodiscard]] KOKKOS_FUNCTION Pair closest_pair(const Real* centers, int clusters) const {
    Best<Real> best;
    for (int b = 1 + threads.rank(); b < clusters; b += threads.size())
      for (int a = 0; a < b; ++a)
        best.offer(-distance(centers + a * dimensions(), 1, centers + b * dimensions()), b * clusters + a);
    best = best.over(threads);
    return {best.item % clusters, best.item / clusters, -best.score};
  }

  /// The point of the largest weight times squared distance to its nearest centre; with no centres, the
  /// heaviest. It is -1 if every point lies on a centre.
  [[nodiscard]] KOKKOS_FUNCTION int costliest_point(const Real* centers, int clusters) const {
    Best<Real> best;
    for (int i = threads.rank(); i < points.count; i += threads.size())
      best.offer(
          points.weights[i] *
              (clusters > 0 ? -nearest_center(points.values + i, points.stride, centers, clusters).score : 1),
          i);
    best = best.over(threads);
    return best.score > 0 ? best.item : -1;
  }

  /// The score is minus the squared distance. The point's coordinates lie `stride` apart.
  [[nodiscard]] KOKKOS_FUNCTION Best<Real> nearest_center(const Real* point, int stride, const Real* centers,
                                                          int clusters) const {
    Best<Real> best;
    for (int k = 0; k < clusters; ++k) best.offer(-distance(point, stride, centers + k * dimensions()), k);
    return best;
  }

  [[nodiscard]] KOKKOS_FUNCTION Real largest_membership(const Real* point, int stride, const Real* centers,
                                                        int clusters) const {
    constexpr Real least = Membership<Real>::least_distance;
    const Pack<Real> nearest(least - nearest_center(point, stride, centers, clusters).score);
    Pack<Real> total(Real{0});
    for (int k = 0; k < clusters; ++k) {
      const Pack<Real> own(least + distance(point, stride, centers + k * dimensions()));
      total = total + membership_(Membership<Real>::ratio(nearest, own));
    }
    return width / sum_lanes<Real>(total);
  }

  /// Appends a centre beside `point`, a little toward the nearest centre so that it can leave the point.
  KOKKOS_FUNCTION void add_center(Real* centers, int clusters, const Real* point, int stride) const {
    const int nearest = nearest_center(point, stride, centers, clusters).item;
    for (int j = threads.rank(); j < dimensions(); j += threads.size()) {
      const Real at = point[j * stride];
      centers[clusters * dimensions() + j] =
          nearest < 0 ? at : at + Real(0.05) * (centers[nearest * dimensions() + j] - at);
    }
    threads.sync();
  }

  /// Appends a centre at the costliest point; false if there is none.
  KOKKOS_FUNCTION bool grow(Real* centers, int clusters) const {
    const int point = costliest_point(centers, clusters);
    if (point >= 0) add_center(centers, clusters, points.values + point, points.stride);
    return point >= 0;
  }

  /// Replaces the closest two centres by their midpoint.
  KOKKOS_FUNCTION void shrink(Real* centers, int clusters) const {
    const Pair pair = closest_pair(centers, clusters);
    threads.sync();
    for (int j = threads.rank(); j < dimensions(); j += threads.size()) {
      Real* column = centers + j;
      column[pair.first * dimensions()] =
          (column[pair.first * dimensions()] + column[pair.second * dimensions()]) / 2;
      column[pair.second * dimensions()] = column[(clusters - 1) * dimensions()];
    }
    threads.sync();
  }

  Threads threads;
  PointColumns<Real> points;
  std::int64_t pairs = 0;  ///< Memberships computed so far.

 private:
  static constexpr int width = pack_width<Real>;

  /// On a GPU, an odd length spreads the rows over the memory banks.
  KOKKOS_FUNCTION static constexpr int row_length(int tile) { return tile + (on_gpu ? 1 : 0); }

  [[nodiscard]] KOKKOS_FUNCTION Real distance(const Real* point, int stride, const Real* center) const {
    return add_squared_distance(Real{0}, dimensions(), point, stride, center, 1);
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Pack<Real> weights_at(int point) const {
    return first_lanes<Real>(load_pack(points.weights + point), points.count - point);
  }

  /// Writes a pack's squared distances down `rows`, and returns the least.
  KOKKOS_FORCEINLINE_FUNCTION Pack<Real> measure(int point, const Real* centers, int clusters,
                                                 Real* rows) const {
    Pack<Real> start(Membership<Real>::least_distance);
    if (points.spreads != nullptr) start = start + load_pack(points.spreads + point);
    Pack<Real> nearest(Kokkos::Experimental::finite_max_v<Real>);
    for (int k = 0; k < clusters; ++k) {
      const Pack<Real> sum = add_squared_distance(start, dimensions(), points.values + point, points.stride,
                                                  centers + k * dimensions(), 1);
      store_pack<Real>(sum, rows + k * row_length(tile_));
      nearest = lesser(nearest, sum);
    }
    return nearest;
  }

  /// Writes a pack's weight times u^m down `rows`, and returns its share of the objective.
  KOKKOS_FORCEINLINE_FUNCTION Pack<Real> weigh(int point, const Real* centers, int clusters,
                                               Real* rows) const {
    const Pack<Real> nearest = measure(point, centers, clusters, rows);
    const Real* end = rows + clusters * row_length(tile_);
    Pack<Real> total(Real{0});
    membership_.with_affinity([&](const auto& affinity_of) {
      for (Real* at = rows; at != end; at += row_length(tile_)) {
        const Pack<Real> ratio = Membership<Real>::ratio(nearest, load_pack(at));
        const Pack<Real> affinity = affinity_of(ratio);
        total = total + affinity;
        store_pack<Real>(affinity * ratio, at);
      }
    });
    const Pack<Real> factor = weights_at(point) * membership_.normalizer(total);
    for (Real* at = rows; at != end; at += row_length(tile_)) store_pack<Real>(load_pack(at) * factor, at);
    return factor * total * nearest;
  }

  Membership<Real> membership_;
  int max_iterations_;
  Real* work_;
  int tile_;
};

}  // namespace miniclust
