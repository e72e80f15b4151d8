#include <algorithm>

#include "core/numerics/ritz.hpp"
#include "core/portable/errors.hpp"
#include "core/sparse_grid/unit_cube.hpp"

namespace miniclust {
namespace {

/// Sums of products of the coordinates of the points inside the cube, with a 1 as the last coordinate.
/// Coordinates are rounded to 13 bits, so that the sums are exact.
template <class Real>
std::vector<GlobalId> sum_moments(const Context& context, const Matrix<const Real>& scaled) {
  const ExecSpace& exec = context.exec;
  const int width = scaled.extent_int(1) + 1;
  const std::int64_t count = scaled.extent(0);
  const auto sums =
      make_filled<GlobalId>(exec, "miniclust::axes::moments", std::size_t{1} * width * width, 0);
  constexpr int tile = 128;
  constexpr int tiles_per_team = 16;
  const std::size_t bytes = sizeof(std::int16_t) * width * (tile + 2);
  Teams policy(exec, static_cast<int>(ceil_div(count, tile * tiles_per_team)), on_gpu ? tile : 1);
  Kokkos::parallel_for(
      "miniclust::axes::moments", policy.set_scratch_size(0, Kokkos::PerTeam(bytes)),
      KOKKOS_LAMBDA(const Team& team) {
        auto* columns = static_cast<std::int16_t*>(team.team_scratch(0).get_shmem(bytes));
        const std::int64_t begin = std::int64_t{team.league_rank()} * tile * tiles_per_team;
        for (std::int64_t first = begin;
             first < Kokkos::min<std::int64_t>(count, begin + tile * tiles_per_team); first += tile) {
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, tile), [&](int p) {
            bool inside = first + p < count;
            for (int j = 0; inside && j + 1 < width; ++j)
              inside = scaled(first + p, j) >= 0 && scaled(first + p, j) <= 1;
            for (int j = 0; j + 1 < width; ++j)
              columns[j * (tile + 2) + p] =
                  inside ? static_cast<std::int16_t>((scaled(first + p, j) - Real{0.5}) * 8190) : 0;
            columns[(width - 1) * (tile + 2) + p] = inside ? 1 : 0;
          });
          team.team_barrier();
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, width * width), [&](int pair) {
            if (pair / width < pair % width) return;
            const std::int16_t* x = columns + pair / width * (tile + 2);
            const std::int16_t* y = columns + pair % width * (tile + 2);
            int sum = 0;
            for (int p = 0; p < tile; ++p) sum += x[p] * y[p];
            Kokkos::atomic_add(&sums(pair), GlobalId{sum});
          });
          team.team_barrier();
        }
      });
  return all_reduce_to_host(context, sums, Combine::sum);
}

/// Eigenvalues and eigenvectors of the covariance of the `varying` columns.
RitzPairs principal_components(const std::vector<GlobalId>& moments, int columns,
                               const std::vector<int>& varying) {
  const auto mean = [&](int i, int j) {
    return static_cast<double>(moments[std::max(i, j) * (columns + 1) + std::min(i, j)]) /
           static_cast<double>(std::max<GlobalId>(1, moments.back()));
  };
  std::vector<double> covariance;
  std::vector<double> identity;
  for (const int i : varying) {
    for (const int j : varying) {
      covariance.push_back(mean(i, j) - mean(i, columns) * mean(j, columns));
      identity.push_back(i == j ? 1 : 0);
    }
  }
  return find_ritz_pairs(identity, covariance, static_cast<int>(varying.size()));
}

Axes select_columns(const std::vector<int>& varying, int columns) {
  if (std::ssize(varying) == columns || varying.empty()) return {};
  Axes axes{std::vector(varying.size() * columns, 0.0), std::vector(varying.size(), 0.5)};
  for (std::size_t a = 0; a < varying.size(); ++a) axes.matrix[a * columns + varying[a]] = 1;
  return axes;
}

}  // namespace

template <class Real>
Axes choose_axes(const Context& context, const Matrix<const Real>& scaled, const std::vector<int>& varying,
                 int most, bool drop_minor) {
  const int columns = scaled.extent_int(1);
  const auto available = static_cast<int>(varying.size());
  if (most >= available && (!drop_minor || available <= 3)) return select_columns(varying, columns);

  const RitzPairs components = principal_components(sum_moments(context, scaled), columns, varying);
  int count = std::min(most, available);
  const auto is_minor = [&](int axis) {
    return components.values[available - 1 - axis] < 0.01 * components.values.back();
  };
  while (drop_minor && count > 1 && is_minor(count - 1)) --count;
  if (count == available) return select_columns(varying, columns);

  Axes axes{std::vector(std::size_t{1} * count * columns, 0.0), std::vector(count, 0.0)};
  for (int a = 0; a < count; ++a)
    for (int j = 0; j < available; ++j)
      axes.matrix[a * columns + varying[j]] = components.rotation[j * available + available - 1 - a];
  axes.lossy = !is_minor(count);
  const Scaling fit = fit_scaling(find_bulk_bounds(context, project(context.exec, scaled, axes)),
                                  ScalingMode::per_axis, cube_margin, 1 - cube_margin);
  for (int a = 0; a < count; ++a) {
    for (int j = 0; j < columns; ++j) axes.matrix[a * columns + j] *= fit.factor[a];
    axes.center[a] = fit.shift - fit.origin[a] * fit.factor[a];
  }
  context.observer->note(concat("the density is estimated along ", count,
                                " principal axes; neighbours use all ", columns, " columns"));
  return axes;
}

template <class Real>
Matrix<const Real> project(const ExecSpace& exec, const Matrix<const Real>& scaled, const Axes& axes) {
  if (axes.center.empty()) return scaled;
  const auto matrix = to_device(exec, "miniclust::axes::matrix", axes.matrix, scaled.extent(1));
  const auto center = to_device(exec, "miniclust::axes::center", axes.center);
  const auto result =
      make_matrix<Real>(exec, "miniclust::axes::coordinates", scaled.extent(0), center.size());
  Kokkos::parallel_for(
      "miniclust::axes::project", range(exec, scaled.extent(0)), KOKKOS_LAMBDA(std::int64_t i) {
        for (int a = 0; a < center.extent_int(0); ++a) {
          double sum = center(a);
          for (int j = 0; j < scaled.extent_int(1); ++j)
            sum = Kokkos::fma(matrix(a, j), scaled(i, j) - 0.5, sum);
          result(i, a) = static_cast<Real>(sum);
        }
      });
  return result;
}

MINICLUST_INSTANTIATE(choose_axes);
MINICLUST_INSTANTIATE(project);

}  // namespace miniclust
