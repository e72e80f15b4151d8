#include "miniapp/commands/benchmark_problems.hpp"

#include "core/calorimeter/params.hpp"

namespace miniclust::app {

const std::vector<BenchmarkProblem>& benchmark_problems() {
  static const std::vector<BenchmarkProblem> problems = {
      {.name = "density",
       .summary = "halos in a periodic box, with no parameter",
       .deck = "{method: density, input: {generate: {shape: halos}, periodic: 1}}",
       .ci = 1e5,
       .node = 1e7,
       .checks = {{"strict_ari", 0.97}, {"cluster_f1", 0.98}}},
      {.name = "density_cells",
       .summary = "heavy-tailed populations in 10-D",
       .deck = "{method: density, input: {generate: {shape: cells}}}",
       .ci = 3e4,
       .node = 1e6,
       .checks = {{"strict_ari", 0.98}, {"cluster_f1", 0.95}}},
      {.name = "density_embeddings",
       .summary = "unit vectors in 128-D, by the cosine",
       .deck = "{method: density, input: {generate: {shape: embeddings}, metric: cosine}}",
       .ci = 1e4,
       .node = 1e6,
       .checks = {{"strict_ari", 0.98}, {"cluster_f1", 0.95}}},
      {.name = "dbscan",
       .summary = "friends-of-friends in a periodic cosmic web",
       .deck = "{method: dbscan, input: {generate: {shape: web}, periodic: 1},"
               " dbscan: {radius: {mean_spacing_fraction: 0.2}, min_cluster_size: 10}}",
       .ci = 1e5,
       .node = 1e7,
       .checks = {{"strict_ari", 0.83}, {"cluster_f1", 0.9}}},
      {.name = "dbscan_towns",
       .summary = "DBSCAN of towns in the plane",
       .deck = "{method: dbscan, input: {generate: {shape: towns}},"
               " dbscan: {radius: {mean_spacing_fraction: 0.5}, min_points: 10, min_cluster_size: 50}}",
       .ci = 1e5,
       .node = 1e7,
       .checks = {{"strict_ari", 0.88}, {"cluster_f1", 0.95}}},
      {.name = "sparse_grid",
       .summary = "100 gaussians and noise in 10-D, on the adaptive grid",
       .deck = "{method: sparse_grid, input: {generate: {dimensions: 10, clusters: 100, noise: 0.02}}}",
       .ci = 3e4,
       .node = 1e6,
       .checks = {{"strict_ari", 0.98}, {"cluster_f1", 0.95}}},
      {.name = "fcm",
       .summary = "50 iterations on 10 gaussians in 10-D",
       .deck =
           "{method: fcm, input: {generate: {dimensions: 10, clusters: 10}}, output: {memberships: false},"
           " fcm: {clusters: 10, fuzzifier: 1.8, tolerance: 0, max_iterations: 50}}",
       .ci = 1e5,
       .node = 1e7,
       .checks = {{"strict_ari", 0.99}, {"cluster_f1", 1}}},
      {.name = "dfcm",
       .summary = "a stream from 25 gaussians in 8-D, whose count it finds",
       .deck =
           "{method: dfcm, input: {generate: {dimensions: 8, clusters: 25}}, output: {memberships: false}}",
       .ci = 1e5,
       .node = 1e7,
       .checks = {{"strict_ari", 0.99}, {"cluster_f1", 1}}},
      {.name = "pic",
       .summary = "four touching gaussians in the plane",
       .deck = "{method: pic, input: {generate: {shape: gaussians}}, pic: {clusters: 4}}",
       .ci = 5e4,
       .node = 1e6,
       .checks = {{"strict_ari", 0.99}, {"cluster_f1", 1}}},
      {.name = "calorimeter",
       .summary = "pi0 decays in the paper's detector",
       .deck = "{method: calorimeter}",
       .ci = 500,
       .node = 5e4,
       .checks = {{"score/exact_count", 0.98},
                  {"score/position_error", 0, 0.05},
                  {"score/mass_mean", 0.98 * pi0_mass, 1.02 * pi0_mass},
                  {"score/mass_rms", 0, 0.1 * pi0_mass}},
       .items = "events",
       .size_key = "calorimeter.generate.events"},
  };
  return problems;
}

}  // namespace miniclust::app
