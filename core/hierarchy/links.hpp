#pragma once

#include "core/hierarchy/group_sums.hpp"
#include "core/portable/random.hpp"

namespace miniclust {

/// The border between two adjacent groups. The *lower* one has the lower peak.
struct Link {
  std::int64_t pair;    ///< The lower group's slot above the higher one's; 0 in an unused entry.
  std::int64_t edges;   ///< That cross, in either direction.
  std::int64_t flow;    ///< The sum of their sparser ends' densities, in `parts_of_peak` of the lower group.
  std::int64_t points;  ///< At either end of those edges.
  std::int64_t degree;  ///< The sum of those points' degrees.

  [[nodiscard]] KOKKOS_FUNCTION LocalId lower() const { return static_cast<LocalId>(pair >> 32U); }
  [[nodiscard]] KOKKOS_FUNCTION LocalId higher() const { return static_cast<LocalId>(pair & 0x7fffffff); }
};

/// A hash table that adds up links. Unlike Kokkos::UnorderedMap it puts a group's links side by side, so
/// that vertices in tree order find theirs in the cache.
struct LinkTable {
  Vector<Link> entries;
  Vector<int> overflowed;  ///< (1)
  double entries_per_group = 1;

  KOKKOS_FUNCTION void add(LocalId lower, LocalId higher, Link link) const {
    constexpr unsigned most_probes = 48;
    link.pair = std::int64_t{lower} << 32U | higher;
    const auto size = static_cast<std::uint64_t>(entries.size());
    const auto home = static_cast<std::uint64_t>(lower * entries_per_group);
    for (unsigned probe = 0; probe < most_probes; ++probe) {
      // Each probe draws from twice as wide a window.
      const std::uint64_t window = Kokkos::min(size, std::uint64_t{16} << probe);
      const std::uint64_t place =
          home + ((mix_bits(link.pair + (std::uint64_t{probe} << 58U)) >> 32U) * window >> 32U);
      Link& entry = entries(place < size ? place : place - size);
      std::int64_t held = Kokkos::atomic_load(&entry.pair);
      if (held == 0) held = Kokkos::atomic_compare_exchange(&entry.pair, std::int64_t{0}, link.pair);
      if (held != 0 && held != link.pair) continue;
      if (link.edges > 0) {
        Kokkos::atomic_add(&entry.edges, link.edges);
        Kokkos::atomic_add(&entry.flow, link.flow);
      }
      Kokkos::atomic_add(&entry.points, link.points);
      Kokkos::atomic_add(&entry.degree, link.degree);
      return;
    }
    overflowed(0) = 1;
  }
};

/// The whole links of the lower groups that this rank owns, among unused entries.
struct Links {
  Halo groups;
  GroupSums sums;
  Vector<const Link> entries;

  [[nodiscard]] KOKKOS_FUNCTION static double border_density(const Link& link, const GroupSums& sums) {
    return density_at(sums.peak(link.lower())) * (static_cast<double>(link.flow) + 0.5) /
           (double{parts_of_peak} * static_cast<double>(link.edges));
  }
};

/// How strongly a link speaks for two clusters, as a logarithm: valley + neck + size - chance - strip.
class Evidence {
 public:
  Evidence(const NeighborDensity& density, const HierarchyRules& rules)
      // The density's power is capped, and this gives back a little of what that takes from a valley.
      : valley_(static_cast<float>(Kokkos::pow(density.dimension / 2, 0.3))),
        neck_(static_cast<float>(rules.neck)),
        size_(static_cast<float>(rules.size * (1 - 2 / density.dimension))),
        chance_(static_cast<float>(rules.chance / Kokkos::sqrt(density.dimension))),
        strip_(static_cast<float>(rules.strip * Kokkos::clamp(4 - density.dimension, 0.0, 1.0))),
        section_(static_cast<float>(1 - 1 / Kokkos::max(density.dimension, 2.0))),
        leak_(static_cast<float>(2 * rules.leak)),
        edges_(static_cast<float>(density.neighbors.extent(1))) {}

  KOKKOS_FUNCTION float operator()(const Link& link, const GroupSums& sums) const {
    // About a quarter of the edges of the points along a cut through a cluster's middle cross it. Degrees
    // count each edge twice.
    constexpr float open_share = 0.25F / 2;
    const auto edges = static_cast<float>(link.edges);
    const auto points = static_cast<float>(link.points);
    const double mean = Kokkos::min(sums.mean_density(link.lower()), sums.mean_density(link.higher()));
    const auto size = static_cast<float>(Kokkos::min(sums.size(link.lower()), sums.size(link.higher())));
    // The border across a strip has fewer points than a round group of its size would have across its middle,
    // and yet it is more than a thread. A short piece of a long strip counts with a size between the two.
    constexpr float broad_edges = 40;
    const auto larger = static_cast<float>(Kokkos::max(sums.size(link.lower()), sums.size(link.higher())));
    const float across = Kokkos::pow(size * Kokkos::pow(larger / size, 0.6F), section_);
    const float strip = Kokkos::min(1.0F, across / points) * Kokkos::min(1.0F, edges / broad_edges);
    return valley_ * Kokkos::log(static_cast<float>(mean / Links::border_density(link, sums))) +
           neck_ * Kokkos::log(open_share * static_cast<float>(link.degree) / edges) +
           size_ * Kokkos::log(size * edges_ / (3 * edges)) - chance_ / Kokkos::sqrt(points) -
           strip_ * strip * strip;
  }

  /// Whether a group of that `size` has too many edges across all its borders together to be a cluster.
  [[nodiscard]] KOKKOS_FUNCTION bool leaks(std::int64_t crossings, std::int64_t size) const {
    return static_cast<float>(crossings) > leak_ * edges_ * static_cast<float>(size);
  }

 private:
  float valley_;
  float neck_;
  float size_;
  float chance_;
  float strip_;
  float section_;
  float leak_;
  float edges_;
};

}  // namespace miniclust
