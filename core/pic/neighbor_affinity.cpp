#include "core/pic/graphs.hpp"

#include <algorithm>

#include "core/parallel/stage.hpp"

namespace miniclust {
namespace {

constexpr int neighbors_step = 5;
constexpr int scale_neighbor = 3;

Matrix<LocalId> list_edges(const ExecSpace& exec, const Matrix<const LocalId>& neighbors, int used) {
  const auto edges =
      make_matrix<LocalId>(exec, "miniclust::neighbor_affinity::edges", neighbors.extent(0) * used, 2);
  Kokkos::parallel_for(
      "miniclust::neighbor_affinity::edges", range(exec, neighbors.extent(0)), KOKKOS_LAMBDA(std::int64_t v) {
        for (int j = 0; j < used; ++j) {
          edges(v * used + j, 0) = static_cast<LocalId>(v);
          edges(v * used + j, 1) = neighbors(v, j);
        }
      });
  return edges;
}

/// Without a floor, a few points that lie close together by chance are cut off more cheaply than a
/// cluster is. Such clumps get likelier, and true cuts relatively cheaper to beat, as n grows.
double least_weight(GlobalId vertices) { return std::clamp(1e-6 * static_cast<double>(vertices), 1e-3, 0.1); }

}  // namespace

template <class Real>
ConnectedNeighbors<Real> connect_neighbors(const Context& context, const PointSet<Real>& set,
                                           const PicParams& params, const PicGraphCheck& check) {
  const auto limited = [&](int wanted) {
    return static_cast<int>(std::min<GlobalId>(params.neighbors.value_or(wanted), set.total_vertices - 1));
  };
  ConnectedNeighbors<Real> result;
  const auto search = [&](int k) {
    Stage stage(context, "neighbors");
    result.graph = {};
    result.graph = params.search == NeighborSearch::exact
                       ? find_neighbors(context, set, k, stage.record)
                       : find_approximate_neighbors(context, set, k, stage.record);
  };
  result.used = limited(least_auto_neighbors);
  search(result.used);
  const int most = limited(most_auto_neighbors);
  for (;;) {
    {
      const Stage stage(context, "components");
      result.pieces = find_pieces(context, result.graph.halo,
                                  list_edges(context.exec, result.graph.neighbors, result.used), set.rows,
                                  set.multiplicity, params.clusters);
    }
    if (result.pieces.surplus == 0 || result.used == most) break;
    result.used = std::min(most, result.used + neighbors_step);
    if (check) check({most, result.used, false, params.clusters});
    if (result.graph.neighbors.extent_int(1) < most) search(most);
  }
  result.iterates = params.iteration == PicIteration::classic || result.pieces.kept != params.clusters;
  if (check) check({result.graph.neighbors.extent_int(1), result.used, result.iterates, params.clusters});
  return result;
}

template <class Real>
Arcs neighbor_arcs(const Context& context, const ConnectedNeighbors<Real>& connected) {
  const ExecSpace& exec = context.exec;
  const Halo& halo = connected.graph.halo;
  const auto neighbors = connected.graph.neighbors;
  const auto distances = connected.graph.distances;
  const auto piece = connected.pieces.piece;
  const int used = connected.used;
  const LocalId owned = halo.owned();
  const auto scale = make_vector<Real>(exec, "miniclust::neighbor_affinity::scale", halo.slots());
  const auto places = make_vector<GlobalId>(exec, "miniclust::neighbor_affinity::places", owned);
  // A mutual edge within the rank needs one arc from each end. Any other gets two, of half the weight.
  const auto mutual = make_matrix<bool>(exec, "miniclust::neighbor_affinity::mutual", owned, used);
  const int scale_column = std::min(used, scale_neighbor) - 1;
  Kokkos::parallel_for(
      "miniclust::neighbor_affinity::count_arcs", range(exec, owned), KOKKOS_LAMBDA(std::int64_t v) {
        scale(v) = Kokkos::sqrt(
            Kokkos::max(distances(v, scale_column), Real{Kokkos::Experimental::norm_min_v<Real>}));
        int count = 0;
        for (int j = 0; j < used; ++j) {
          const LocalId other = neighbors(v, j);
          int found = 0;
          if (other < owned)
            for (int back = 0; back < used; ++back) found += neighbors(other, back) == v ? 1 : 0;
          mutual(v, j) = found > 0;
          count += 2 - found;
        }
        places(v) = piece(v) == noise_label ? 0 : count;
      });
  halo.pull(context, scale);

  const Arcs arcs(exec, exclusive_sum(exec, places));
  const Halo::Numbers number = halo.numbers();
  const auto floor = static_cast<Real>(least_weight(halo.total()));
  Kokkos::parallel_for(
      "miniclust::neighbor_affinity::arcs", range(exec, owned), KOKKOS_LAMBDA(std::int64_t v) {
        if (piece(v) == noise_label) return;
        GlobalId place = places(v);
        for (int j = 0; j < used; ++j) {
          const LocalId other = neighbors(v, j);
          const double weight = floor + Kokkos::exp(-distances(v, j) / (scale(v) * scale(other)));
          arcs.set(place++, number(v), number(other), mutual(v, j) ? weight : weight / 2);
          if (!mutual(v, j)) arcs.set(place++, number(other), number(v), weight / 2);
        }
      });
  return arcs;
}

MINICLUST_INSTANTIATE(connect_neighbors);
MINICLUST_INSTANTIATE(neighbor_arcs);

}  // namespace miniclust
