#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "core/parallel/context.hpp"
#include "core/portable/atomics.hpp"

namespace miniclust {

/// Sums over all ranks of the three integers that `terms(v, t)` sets for each vertex. There is a row for each
/// of `count` labels, and a last one for all vertices, noise included.
template <class Terms>
std::vector<std::array<double, 3>> sum_by_cluster(const Context& context, const Vector<const Label>& labels,
                                                  Label count, const Terms& terms) {
  const auto sums =
      make_matrix<std::int64_t>(context.exec, "miniclust::components::cluster_sums", count + 1, 3);
  fill(context.exec, sums, 0);
  add_by_key(
      context.exec, "miniclust::components::sum_by_cluster", labels.size(), sums,
      KOKKOS_LAMBDA(std::int64_t v, std::int64_t* values) {
        terms(v, values);
        return labels(v) < 0 ? count : labels(v);
      });
  std::vector<std::int64_t> totals = to_host(context.exec, sums);
  context.comm.all_reduce(std::span(totals), Combine::sum);
  std::vector<std::array<double, 3>> rows(count + 1);
  for (std::size_t i = 0; i < totals.size(); ++i) {
    rows[i / 3][i % 3] = static_cast<double>(totals[i]);
    if (i / 3 < rows.size() - 1) totals[totals.size() - 3 + i % 3] += totals[i];
  }
  return rows;
}

/// Each cluster's variance, summed over the grid's axes, and last that of all vertices.
template <class Real>
std::vector<double> find_variances(const Context& context, const Matrix<const Real>& coordinates,
                                   const Vector<const Label>& labels, Label count) {
  constexpr int steps = 1024;
  std::vector<double> variances(count + 1, 0.0);
  for (int axis = 0; axis < coordinates.extent_int(1); ++axis) {
    const auto sums = sum_by_cluster(
        context, labels, count, KOKKOS_LAMBDA(std::int64_t v, std::int64_t* terms) {
          terms[0] = 1;
          terms[1] = static_cast<int>(Kokkos::clamp(coordinates(v, axis), Real{0}, Real{1}) * steps);
          terms[2] = terms[1] * terms[1];
        });
    for (std::size_t c = 0; c < sums.size(); ++c)
      variances[c] += (sums[c][2] / sums[c][0] - std::pow(sums[c][1] / sums[c][0], 2)) / (steps * steps);
  }
  return variances;
}

}  // namespace miniclust
