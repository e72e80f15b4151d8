#pragma once

#include <cstdint>
#include <optional>

#include "core/portable/types.hpp"

namespace miniclust {

enum class Shape : std::uint8_t { gaussians, moons, circles, cassini, shapes, smiley };

/// The deck's `input.generate`, and its `seed`.
///
/// `gaussians` is the sparse grid paper's generator if `clusters`, `sigma`, `separation` or other
/// `dimensions` than 2 are given, and otherwise the four fixed blobs of power iteration clustering.
/// The other shapes are plane figures, and refuse values that they do not have.
struct GenerateParams {
  Shape shape = Shape::gaussians;
  GlobalId points = 100000;  ///< In clusters. Noise comes on top.
  int dimensions = 2;
  std::optional<int> clusters;       ///< 4 unless given.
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

/// Rows over all ranks, noise included.
GlobalId generated_rows(const GenerateParams& params);
int generated_clusters(const GenerateParams& params);

}  // namespace miniclust
