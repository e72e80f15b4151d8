#include "core/fuzzy/collapse.hpp"

#include <algorithm>

#include "core/fuzzy/assign.hpp"
#include "core/fuzzy/separations.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {

template <class Real>
std::vector<int> find_fallen_centers(const Context& context, const PointBlocks<Real>& points,
                                     const std::vector<double>& centers, std::vector<double>& spreads) {
  constexpr double share = collapse_distance * collapse_distance;
  const auto separations = measure_separations(centers, points.dimensions, share * std::ranges::max(spreads));
  const auto close_pairs = [&] {
    std::vector<int> fallen;
    for (int k = 0; k < std::ssize(separations); ++k) {
      const auto [other, distance] = separations[k];
      const double spread = std::max(spreads[k], spreads[other]);
      if (distance <= share * spread) fallen.push_back(std::max(k, other));
    }
    std::ranges::sort(fallen);
    fallen.erase(std::ranges::unique(fallen).begin(), fallen.end());
    return fallen;
  };
  if (close_pairs().empty()) return {};
  // Two small clusters may lie closer than the radius of a wide one elsewhere.
  std::ranges::transform(spreads, measure_spreads(context, points, centers), spreads.begin(),
                         std::ranges::min);
  return close_pairs();
}

double lower_fuzzifier(Observer& observer, const FuzzyParams& params, double fuzzifier, const char* section) {
  constexpr double least = 1.02;
  const double lower = (1 + fuzzifier) / 2;
  const std::string problem = concat("the centres fall together at a fuzzifier of ", fuzzifier);
  if (params.fuzzifier || lower < least)
    throw InputError(concat(problem, "; use a ", section, ".fuzzifier nearer to 1 or fewer clusters, or ",
                            "precision: double if some rows lie very far from the rest"));
  observer.warn(concat(problem, "; trying ", lower));
  return lower;
}

template std::vector<int> find_fallen_centers(const Context&, const PointBlocks<float>&,
                                              const std::vector<double>&, std::vector<double>&);
template std::vector<int> find_fallen_centers(const Context&, const PointBlocks<double>&,
                                              const std::vector<double>&, std::vector<double>&);

}  // namespace miniclust
