#pragma once

// Keeps the input's detail when its values are rounded. Both functions go by rows at fixed places, so neither
// the rank count nor a few stray rows change what they choose. Both are collective.

#include <vector>

#include "miniapp/run/job.hpp"

namespace miniclust::app {

/// Replaces `precision: auto` in the deck. Throws InputError if the deck asks for single precision, and that
/// cannot hold the input.
void choose_precision(Job& job);

/// What to subtract from each column before it is rounded to `digits` bits: the median of a column that
/// sits far from zero, and 0 for the others.
std::vector<double> choose_offset(const Job& job, int digits);

}  // namespace miniclust::app
