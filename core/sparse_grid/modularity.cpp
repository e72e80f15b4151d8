#include "core/sparse_grid/modularity.hpp"

#include <algorithm>

#include "core/portable/atomics.hpp"

namespace miniclust {

double modularity(const Context& context, const Halo& halo, const Matrix<const LocalId>& neighbors,
                  const Vector<const Label>& labels, Label count) {
  const ExecSpace& exec = context.exec;
  const Vector<const Label> all = halo.with_ghosts(context, labels);
  const auto sums = make_matrix<std::int64_t>(exec, "miniclust::modularity::sums", count, 2);
  fill(exec, sums, 0);
  add_by_key(
      exec, "miniclust::modularity::count", labels.size(), sums,
      KOKKOS_LAMBDA(std::int64_t v, std::int64_t* terms) {
        terms[0] = 1;
        for (int j = 0; j < neighbors.extent_int(1); ++j)
          terms[1] += neighbors(v, j) >= 0 && all(neighbors(v, j)) == all(v) ? 1 : 0;
        return all(v);
      });
  std::vector<std::int64_t> totals = to_host(exec, sums);
  context.comm.all_reduce(std::span(totals), Combine::sum);
  std::vector<double> sizes;
  std::int64_t inside = 0;
  for (std::size_t i = 0; i < totals.size(); i += 2) {
    sizes.push_back(static_cast<double>(totals[i]) / static_cast<double>(halo.total()));
    inside += totals[i + 1];
  }
  std::sort(sizes.begin(), sizes.end());  // The labels' order may depend on the ranks; the sum must not.
  double score = static_cast<double>(inside) / static_cast<double>(halo.total() * neighbors.extent_int(1));
  for (const double size : sizes) score -= size * size;
  return score;
}

}  // namespace miniclust
