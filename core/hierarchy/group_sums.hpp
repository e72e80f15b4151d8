#pragma once

#include "core/graph/components.hpp"
#include "core/hierarchy/neighbor_density.hpp"

namespace miniclust {

/// The nearest whole number to a `value` that is not negative. Unlike round(), it needs no library call.
KOKKOS_FORCEINLINE_FUNCTION std::int64_t nearest_whole(float value) {
  return static_cast<std::int64_t>(value + 0.5F);  // NOLINT(bugprone-incorrect-roundings)
}

/// Sums of densities are integers, so that their order does not show. They count this many parts of the
/// density at the group's peak.
inline constexpr float parts_of_peak = 0x1p24F;

/// Sums of logarithms leave out so many of a density's bits, lest they overflow.
inline constexpr int dropped_bits = 12;

/// What is known of each slot of a halo of groups. A group may be empty.
struct GroupSums {
  Vector<Height> peak;
  Vector<GlobalId> size;  ///< Vertices.
  Vector<GlobalId> rows;  ///< The sum of their weights.
  Vector<GlobalId> mass;  ///< The sum of their densities, in `parts_of_peak`.
  Vector<GlobalId> logs;  ///< The sum of their densities' bits, which is about that of their logarithms.

  [[nodiscard]] KOKKOS_FUNCTION double mean_density(std::int64_t group) const {
    return density_at(peak(group)) * static_cast<double>(mass(group)) /
           (double{parts_of_peak} * static_cast<double>(size(group)));
  }
  /// The geometric mean, which a cusp does not sway.
  [[nodiscard]] KOKKOS_FUNCTION float typical_density(std::int64_t group) const {
    return Kokkos::bit_cast<float>(static_cast<std::int32_t>(logs(group) / size(group) << dropped_bits));
  }
  /// For the slots of another halo of the same groups.
  [[nodiscard]] GroupSums for_halo(const Context& context, const Halo& halo) const;
};

/// `slot` has each vertex's slot of `groups`, or -1. `weights` is empty if every vertex weighs 1.
GroupSums sum_groups(const Context& context, const NeighborDensity& density, const Halo& groups,
                     const Vector<const LocalId>& slot, const Vector<const GlobalId>& weights);

}  // namespace miniclust
