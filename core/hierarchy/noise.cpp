#include "core/hierarchy/noise.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/portable/atomics.hpp"

namespace miniclust {
namespace {

/// A bin of densities is a float's upper bits: 16 bins to a doubling.
constexpr unsigned bin_shift = 19;
constexpr int bins_per_doubling = 16;
constexpr int bins = 1 << (31 - bin_shift);

std::vector<GlobalId> count_densities(const Context& context, const NeighborDensity& density) {
  constexpr GlobalId sample = 1 << 17;
  const auto heights = density.heights;
  const GlobalId total = density.halo.total();
  const auto counts = make_filled<GlobalId>(context.exec, "miniclust::hierarchy::histogram", bins, 0);
  Kokkos::parallel_for(
      "miniclust::hierarchy::histogram", range(context.exec, density.halo.owned()),
      KOKKOS_LAMBDA(std::int64_t v) {
        if (is_sampled(heights(v), sample, total))
          Kokkos::atomic_inc(&counts(heights(v) >> (32U + bin_shift)));
      });
  std::vector<GlobalId> totals = to_host(context.exec, counts);
  context.comm.all_reduce(std::span(totals), Combine::sum);
  return totals;
}

double middle_of(std::int64_t bin) {
  return Kokkos::bit_cast<float>(static_cast<std::int32_t>((2 * bin + 1) << (bin_shift - 1)));
}

/// The density at the median place, if points pile up near it as those of an even background do. Each point
/// stands for the volume 1 / density, but for the sparsest thousandth, lest one stray stand for most of it.
std::optional<double> find_background(const std::vector<GlobalId>& counts, const HierarchyRules& rules) {
  std::vector<GlobalId> up_to(bins);
  std::partial_sum(counts.begin(), counts.end(), up_to.begin());
  std::vector<double> volumes(bins);
  for (int bin = 0; bin < bins; ++bin)
    if (counts[bin] > 0 && up_to[bin] > up_to.back() / 1000)
      volumes[bin] = static_cast<double>(counts[bin]) / middle_of(bin);
  std::partial_sum(volumes.begin(), volumes.end(), volumes.begin());
  const auto median = std::ranges::lower_bound(volumes, volumes.back() / 2) - volumes.begin();
  const auto below = [&](int doublings) {
    return static_cast<double>(up_to[median + doublings * bins_per_doubling]);
  };
  // Fewer points than one of them has edges show nothing.
  if (2 * below(0) <= rules.neighbors || below(1) <= rules.background * below(2)) return std::nullopt;
  return middle_of(median);
}

/// (group slots, 2) How many vertices are at least as dense as their group's `level`, and how many of those
/// are faint.
Matrix<GlobalId> count_faint(const Context& context, const NeighborDensity& density, const Halo& groups,
                             const Vector<const LocalId>& slot, const Vector<const float>& level,
                             const Vector<const float>& faint) {
  const auto heights = density.heights;
  const auto counts = make_matrix<GlobalId>(context.exec, "miniclust::hierarchy::faint", groups.slots(), 2);
  fill(context.exec, counts, 0);
  add_by_key(
      context.exec, "miniclust::hierarchy::faint", slot.size(), counts,
      KOKKOS_LAMBDA(std::int64_t v, std::int64_t* terms) {
        terms[0] = density_at(heights(v)) >= level(slot(v)) ? 1 : 0;
        terms[1] = density_at(heights(v)) < faint(slot(v)) ? terms[0] : 0;
        return slot(v);
      });
  groups.combine(context, counts, Combine::sum);
  return counts;
}

}  // namespace

Vector<std::uint8_t> mark_kept(const Context& context, const NeighborDensity& density,
                               const GroupGraph& graph, const Vector<const GlobalId>& group,
                               const HierarchyRules& rules) {
  const ExecSpace& exec = context.exec;
  const auto slot = make_vector<LocalId>(exec, "miniclust::hierarchy::slots", group.size());
  const Halo groups(context, graph.links().groups.owned(), group, slot);
  const GroupSums sums = graph.links().sums.for_halo(context, groups);
  const double background = find_background(count_densities(context, density), rules).value_or(0);
  const double contrast = std::pow(rules.contrast, density.exponent);
  const double stray = rules.stray * std::exp2(density.exponent);
  const auto faint = make_vector<float>(exec, "miniclust::hierarchy::faint", groups.slots());
  const auto level = tabulate<float>(
      exec, "miniclust::hierarchy::noise_levels", groups.slots(), KOKKOS_LAMBDA(std::int64_t g) {
        if (sums.size(g) == 0) return 0.0;
        faint(g) = static_cast<float>(sums.mean_density(g) / rules.faint);
        if (background == 0) return sums.typical_density(g) / stray;
        return Kokkos::min(sums.mean_density(g) / rules.core, contrast * background);
      });
  Matrix<GlobalId> counts;
  if (background > 0) counts = count_faint(context, density, groups, slot, level, faint);
  const auto heights = density.heights;
  return tabulate<std::uint8_t>(
      exec, "miniclust::hierarchy::kept", slot.size(), KOKKOS_LAMBDA(std::int64_t v) {
        const LocalId g = slot(v);
        const bool uneven = counts.size() > 0 && static_cast<double>(counts(g, 1)) >
                                                     rules.tail * static_cast<double>(counts(g, 0));
        return density_at(heights(v)) >= (uneven ? 2 * faint(g) : level(g));
      });
}

}  // namespace miniclust
