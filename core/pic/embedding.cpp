#include <cmath>

#include "core/kmeans/kmeans.hpp"
#include "core/parallel/stage.hpp"
#include "core/pic/iteration.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

/// Evenly spread values, cut in two, leave a sixth of the rows ambiguous. Clear groups leave none.
constexpr double most_ambiguous = 0.05;

/// 1 for each input row that takes part and 0 for the others, or nothing if all do.
template <class Real>
Matrix<Real> find_weights(const Context& context, const Affinity<Real>& affinity,
                          const ToRows<Real>& to_rows) {
  const auto degree = affinity.degree;
  const GlobalId absent = context.comm.sum(count_where(
      context.exec, "miniclust::embedding::count_absent", degree.size(),
      KOKKOS_LAMBDA(std::int64_t v) { return !(degree(v) > 0); }));
  if (absent == 0) return {};
  if (absent == context.comm.sum(affinity.owned()))
    throw InputError("no two points have any affinity; raise pic.width, or use another pic.affinity");
  const auto weights = make_matrix<Real>(context.exec, "miniclust::embedding::weights", degree.size(), 1);
  Kokkos::parallel_for(
      "miniclust::embedding::weights", range(context.exec, degree.size()),
      KOKKOS_LAMBDA(std::int64_t v) { weights(v, 0) = degree(v) > 0 ? 1 : 0; });
  return to_rows(weights);
}

/// Scales u to a largest magnitude of 1, so that k-means' squares do not vanish. Returns the old one.
template <class Real>
double normalize_deviations(const Context& context, const Vector<Real>& u) {
  Real largest = max_of<Real>(
      context.exec, "miniclust::embedding::largest", u.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return Kokkos::abs(u(i)); });
  largest = Kokkos::max(context.comm.max(largest), Kokkos::Experimental::norm_min_v<Real>);
  Kokkos::parallel_for(
      "miniclust::embedding::normalize", range(context.exec, u.size()),
      KOKKOS_LAMBDA(std::int64_t i) { u(i) /= largest; });
  return largest;
}

/// v = mean * (1 + scale * u), in place.
template <class Real>
void restore_classic_vector(const ExecSpace& exec, const Vector<Real>& u, const Vector<const Label>& labels,
                            double mean, double scale) {
  Kokkos::parallel_for(
      "miniclust::embedding::classic_vector", range(exec, u.size()), KOKKOS_LAMBDA(std::int64_t i) {
        u(i) = labels(i) == noise_label ? 0 : static_cast<Real>(mean * (1 + scale * u(i)));
      });
}

}  // namespace

template <class Real>
PicResult<Real> cluster_affinity(const Context& context, std::unique_ptr<Affinity<Real>> affinity,
                                 const ToRows<Real>& to_rows, const PicParams& params, bool has_borders) {
  offer_empty_checkpoint(context);
  const bool classic = params.iteration == PicIteration::classic;
  const Matrix<Real> weights = find_weights(context, *affinity, to_rows);
  double mean = 0;
  PicResult<Real> result = classic ? iterate_classic(context, *affinity, to_rows, params, mean)
                                   : iterate_block(context, *affinity, to_rows, params);
  affinity.reset();

  Stage stage(context, "kmeans");
  result.used = params;
  result.embedding = to_rows(std::exchange(result.embedding, {}));
  const double scale = classic ? normalize_deviations(context, flat(result.embedding)) : 1;
  const KmeansResult groups =
      kmeans<Real>(context, result.embedding, flat(weights), params.clusters, params.seed, stage.record);
  result.labels = groups.labels;
  if (classic) restore_classic_vector(context.exec, flat(result.embedding), result.labels, mean, scale);

  if (!result.converged)
    context.observer->warn(concat("the iteration did not converge in ", result.products,
                                  " products; raise pic.max_iterations or pic.tolerance"));
  const auto& values = result.eigenvalues;
  // Rounding blurs eigenvalues by about this much.
  const double blur = params.affinity == PicAffinity::knn ? 1e-10 : 8 * Kokkos::Experimental::epsilon_v<Real>;
  if (params.clusters > 1 && std::ssize(values) > params.clusters && 1 - values[params.clusters] <= blur) {
    result.separated = false;
    context.observer->warn(concat("the clusters are not separated: the affinity falls into more than ",
                                  params.clusters,
                                  " nearly unconnected parts; raise pic.clusters, or widen the affinity"));
  } else if (!has_borders && groups.ambiguous > most_ambiguous) {
    result.separated = false;
    context.observer->warn(concat("the clusters are not separated: ", std::lround(100 * groups.ambiguous),
                                  "% of the embedded rows lie between two of them; try another pic.clusters",
                                  classic ? ", or pic.iteration=block" : ""));
  }
  return result;
}

template <class Real>
PicResult<Real> cluster_components(const Context& context, const Vector<Label>& labels,
                                   const PicParams& params) {
  const Stage stage(context, "iterate");
  const std::int64_t width = embedding_width(params);
  PicResult<Real> result;
  result.used = params;
  result.labels = labels;
  result.eigenvalues.assign(width, 1.0);
  const auto embedding = result.embedding =
      make_matrix<Real>(context.exec, "miniclust::embedding::indicators", labels.size(), width);
  Kokkos::parallel_for(
      "miniclust::embedding::indicators", range(context.exec, labels.size()), KOKKOS_LAMBDA(std::int64_t i) {
        for (int j = 0; j < width; ++j) embedding(i, j) = labels(i) == j ? 1 : 0;
      });
  return result;
}

MINICLUST_INSTANTIATE(cluster_affinity);
MINICLUST_INSTANTIATE(cluster_components);

}  // namespace miniclust
