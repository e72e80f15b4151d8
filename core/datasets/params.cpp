#include "core/datasets/params.hpp"

#include <cmath>

#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

template <class T>
void require_between(const char* key, T value, T low, T high) {
  if (value >= low && value <= high) return;
  throw InputError(concat("input.generate.", key, " is ", value, "; use ", low, " to ", high));
}

}  // namespace

void check_params(const GenerateParams& params) {
  require_between<GlobalId>("points", params.points, 1, max_generated_points);
  require_between("dimensions", params.dimensions, 1, max_generated_dimensions);
  require_between("noise", params.noise, 0.0, max_generated_noise);
  if (params.clusters) require_between("clusters", *params.clusters, 1, max_generated_clusters);
  if (params.sigma) require_between("sigma", *params.sigma, 1e-12, 1e3);
  if (params.separation) require_between("separation", *params.separation, 0.0, 1e12);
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
