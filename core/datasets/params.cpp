#include "core/datasets/params.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/portable/errors.hpp"
#include "core/portable/parameter.hpp"

namespace miniclust {
namespace {

constexpr int most_clumps = 2'000'000'000;
constexpr int most_tabled_clusters = 10'000;

struct WorkloadTraits {
  int dimensions;
  int least_clusters;    ///< Of the default count.
  int rows_per_cluster;  ///< Of the default count, or 0 if the clusters are fixed and kept in a table.
};

WorkloadTraits traits_of(Shape shape) {
  constexpr std::array<WorkloadTraits, 5> all{
      {{3, 5, 500}, {3, 8, 400}, {2, 5, 2000}, {10, 20, 0}, {128, 50, 0}}};
  return all.at(static_cast<int>(shape) - static_cast<int>(Shape::halos));
}

}  // namespace

std::vector<Parameter> parameters(GenerateParams& p) {
  return {
      Parameter("input.generate.shape", p.shape, "Generated data, in place of input.file.")
          .words({"gaussians", "moons", "circles", "cassini", "shapes", "smiley", "halos", "web", "towns",
                  "cells", "embeddings"}),
      Parameter("input.generate.points", p.points,
                "Points in the clusters, with noise on top. From halos on, all the rows.")
          .range(1, 1e12),
      Parameter("input.generate.dimensions", p.dimensions, "Dimensions of gaussians.").range(1, 4096),
      Parameter("input.generate.clusters", p.clusters,
                "Number of gaussians, or of the clusters of a shape from halos on. Unset: 4 gaussians, or "
                "what suits the shape.")
          .range(1, most_clumps),
      Parameter("input.generate.sigma", p.sigma, "Standard deviation of each of the gaussians. Unset: 0.05.")
          .range(1e-12, 1e3),
      Parameter("input.generate.separation", p.separation,
                "Least distance between their centres, in sigmas. Unset: 7.")
          .range(0, 1e12),
      Parameter("input.generate.noise", p.noise, "Uniform noise on top, as a share of points.").range(0, 100),
      seed_parameter(p.seed),
  };
}

void check_params(const GenerateParams& params) {
  check_ranges(params);
  const bool workload = is_workload(params.shape);
  if (params.clusters > most_tabled_clusters && !(workload && traits_of(params.shape).rows_per_cluster > 0))
    throw InputError(concat("input.generate.clusters is ", *params.clusters,
                            ", but only halos, web and towns take more than ", most_tabled_clusters));
  if (params.shape == Shape::gaussians) return;

  if (workload && params.noise > 0)
    throw InputError("input.generate.noise does not apply to this shape, which sets its own background");
  if (workload && params.dimensions != 2 && params.dimensions != generated_dimensions(params))
    throw InputError(concat("input.generate.dimensions is ", params.dimensions, ", but this shape has ",
                            generated_dimensions(params), "; leave the key out"));
  if (!workload && params.dimensions != 2)
    throw InputError(concat("input.generate.dimensions is ", params.dimensions,
                            ", but this shape is a plane figure; use 2, or the shape gaussians"));
  if (params.clusters && *params.clusters != generated_clusters(params))
    throw InputError(concat("input.generate.clusters is ", *params.clusters, ", but this shape has ",
                            generated_clusters(params), "; leave the key out, or use the shape gaussians"));
  if (params.sigma || params.separation)
    throw InputError("input.generate.sigma and input.generate.separation apply only to the shape gaussians");
}

bool has_random_centers(const GenerateParams& params) {
  return params.shape == Shape::gaussians &&
         (params.dimensions != 2 || params.clusters || params.sigma || params.separation);
}

GlobalId generated_rows(const GenerateParams& params) {
  return params.points + std::llround(static_cast<double>(params.points) * params.noise);
}

int generated_dimensions(const GenerateParams& params) {
  return is_workload(params.shape) ? traits_of(params.shape).dimensions : params.dimensions;
}

int generated_clusters(const GenerateParams& params) {
  if (is_workload(params.shape)) {
    const WorkloadTraits traits = traits_of(params.shape);
    const GlobalId count = traits.rows_per_cluster > 0 ? params.points / traits.rows_per_cluster : 0;
    return params.clusters.value_or(
        static_cast<int>(std::clamp<GlobalId>(count, traits.least_clusters, most_clumps)));
  }
  if (params.shape == Shape::gaussians) return params.clusters.value_or(4);
  if (params.shape == Shape::moons) return 2;
  return params.shape == Shape::circles || params.shape == Shape::cassini ? 3 : 4;
}

GenerateParams first_rows_of(GenerateParams params, GlobalId rows) {
  if (is_workload(params.shape)) params.clusters = generated_clusters(params);
  if (rows < generated_rows(params))
    params.points = static_cast<GlobalId>(static_cast<double>(rows) / (1 + params.noise)) + 1;
  return params;
}

}  // namespace miniclust
