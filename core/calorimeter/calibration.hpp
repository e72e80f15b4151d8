#pragma once

#include <vector>

#include "core/calorimeter/hits.hpp"

namespace miniclust {

/// The shapes of a tungsten calorimeter some 17 radiation lengths deep, for runs without a calibration.
std::vector<LateralShape> default_shapes(int layers);

/// The layers before the last fifth, whose deposit foretells what leaks out of the back.
constexpr int front_layers(int layers) { return layers - (layers + 4) / 5; }

/// Throws InputError unless `truth` is whole, finite and for as many events.
void check_truth(const Truth& truth, std::int64_t events);

}  // namespace miniclust
