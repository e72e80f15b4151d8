#include "core/datasets/params.hpp"

#include <cmath>

#include "core/portable/errors.hpp"
#include "core/portable/parameter.hpp"

namespace miniclust {

std::vector<Parameter> parameters(GenerateParams& p) {
  return {
      Parameter("input.generate.shape", p.shape, "Generated data, in place of input.file.")
          .words({"gaussians", "moons", "circles", "cassini", "shapes", "smiley"}),
      Parameter("input.generate.points", p.points, "Points in the clusters; noise comes on top.")
          .range(1, 1e12),
      Parameter("input.generate.dimensions", p.dimensions, "Dimensions of gaussians.").range(1, 4096),
      Parameter("input.generate.clusters", p.clusters, "Number of gaussians. Unset: 4.").range(1, 10000),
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
  if (params.shape == Shape::gaussians) return;

  if (params.dimensions != 2)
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

int generated_clusters(const GenerateParams& params) {
  if (params.shape == Shape::gaussians) return params.clusters.value_or(4);
  if (params.shape == Shape::moons) return 2;
  return params.shape == Shape::circles || params.shape == Shape::cassini ? 3 : 4;
}

}  // namespace miniclust
