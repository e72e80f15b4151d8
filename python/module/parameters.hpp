#pragma once

// The methods' parameters to and from Python, by their one definition.

#include <nanobind/nanobind.h>

#include <vector>

#include "core/portable/parameter.hpp"

namespace miniclust::python {

/// A dict for each parameter, with its deck key, default, allowed values and help.
nanobind::list describe(const std::vector<Parameter>& parameters);

/// Sets those that `values` has, by deck key. Throws InputError for a value that one does not take.
void assign(const std::vector<Parameter>& parameters, const nanobind::dict& values);

}  // namespace miniclust::python
