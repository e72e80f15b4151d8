#pragma once

#include <cstdint>
#include <optional>

#include "core/portable/types.hpp"

namespace miniclust {

enum class Shape : std::uint8_t {
  gaussians,
  moons,
  circles,
  cassini,
  shapes,
  smiley,
  halos,
  web,
  towns,
  cells,
  embeddings
};

/// The deck's `input.generate`, and its `seed`.
///
/// `gaussians` is the sparse grid paper's generator if `clusters`, `sigma`, `separation` or other
/// `dimensions` than 2 are given, and otherwise the four fixed blobs of power iteration clustering.
/// The shapes up to `smiley` are plane figures, and the rest are workloads with the traits of real data. Both
/// refuse values that they do not have.
struct GenerateParams {
  Shape shape = Shape::gaussians;
  GlobalId points = 100000;          ///< In clusters, with noise on top; of a workload, all its rows.
  int dimensions = 2;                ///< A workload keeps its own in place of this default.
  std::optional<int> clusters;       ///< Unless given, 4 gaussians, or what suits a workload.
  std::optional<double> sigma;       ///< Of a cluster, before scaling. 0.05 unless given.
  std::optional<double> separation;  ///< The least distance between centres, in sigmas. 7 unless given.
  double noise = 0;                  ///< Uniform rows for each point in a cluster.
  std::uint64_t seed = 1;
};

std::vector<Parameter> parameters(GenerateParams& p);
/// Throws InputError, naming the key, for a value out of range.
void check_params(const GenerateParams& params);

/// Whether the centres are drawn at random, as in the sparse grid paper.
bool has_random_centers(const GenerateParams& params);

inline bool is_workload(Shape shape) { return shape >= Shape::halos; }

/// Rows over all ranks, noise included.
GlobalId generated_rows(const GenerateParams& params);
int generated_dimensions(const GenerateParams& params);
int generated_clusters(const GenerateParams& params);

/// The parameters that give about the first `rows` rows of the same set.
GenerateParams first_rows_of(GenerateParams params, GlobalId rows);

}  // namespace miniclust
