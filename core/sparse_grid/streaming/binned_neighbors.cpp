// Algorithm 3. The candidates are stored bin by bin, so that a thread follows one bin at a time and
// the number of bins costs no registers. The hot loop keeps only the batch that holds the nearest.

#include <vector>

#include "core/portable/sort.hpp"
#include "core/sparse_grid/streaming/streaming.hpp"
#include "core/sparse_grid/streaming/sweep.hpp"

namespace miniclust {
namespace {

using namespace streaming;

template <class Real>
constexpr Real far = Kokkos::Experimental::infinity_v<Real>;

template <class Value>
struct NearestBatch {
  using Real = Value;
  static constexpr int packs = many_packs<Real>;
  static constexpr int own_fields = 1;
  static constexpr int streamed_fields = 1;
  static constexpr double flops = 3;
  /// A batch's number rides in the bits of a Real, so that one mask selects it and its distance.
  using Number = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;

  struct State {
    KOKKOS_FORCEINLINE_FUNCTION State() {
      for (int p = 0; p < packs; ++p) {
        distance[p] = Pack<Real>(Real{far<Real>});
        number[p] = Pack<Real>(Real{0});
      }
    }
    Pack<Real> distance[packs];
    Pack<Real> number[packs];
  };

  Real* distances;
  Real* numbers;

  template <bool first>
  KOKKOS_FORCEINLINE_FUNCTION static void meet(Pack<Real>& squared, const Pack<Real> (&a)[1],
                                               const Pack<Real> (&b)[1]) {
    const Pack<Real> gap = a[0] - b[0];
    squared = Kokkos::fma(gap, gap, first ? Pack<Real>(Real{0}) : squared);
  }
  KOKKOS_FORCEINLINE_FUNCTION static void fold(State& state, const Pack<Real> (&pairs)[batch][packs],
                                               const Real* /*weights*/, std::int64_t batch_number) {
    const Pack<Real> number(Kokkos::bit_cast<Real>(static_cast<Number>(batch_number)));
    MINICLUST_UNROLL
    for (int p = 0; p < packs; ++p) {
      Pack<Real> least = state.distance[p];
      MINICLUST_UNROLL
      for (int s = 0; s < batch; ++s) least = lesser(least, pairs[s][p]);
      state.number[p] = choose(least < state.distance[p], number, state.number[p]);
      state.distance[p] = least;
    }
  }
  KOKKOS_FORCEINLINE_FUNCTION static void end_chunk(State& /*state*/) {}
  KOKKOS_FORCEINLINE_FUNCTION void store(const State& state, int pack, std::int64_t first) const {
    store_pack(state.distance[pack], distances + first);
    store_pack(state.number[pack], numbers + first);
  }
};

/// All ranks' vertices, by bin and then by row. Each bin is padded to whole batches with far points.
template <class Real>
struct Candidates {
  Vector<Real> streamed;
  Vector<std::int64_t> bin_starts;  ///< (bins + 1) In batches.
  Vector<GlobalId> vertex;          ///< (padded candidates)
  Vector<GlobalId> row;
};

template <class Real>
Candidates<Real> gather_candidates(const Context& context, const PointSet<Real>& set,
                                   Layout<NearestBatch<Real>> layout, int bins) {
  const ExecSpace& exec = context.exec;
  const std::int64_t total = set.total_vertices;
  check_local_count(context.comm, total);
  const auto slot = make_vector<LocalId>(exec, "miniclust::streaming::slots", total);
  const Halo everything(context, set.rows.size(),
                        make_sequence<GlobalId>(exec, "miniclust::streaming::all", total), slot);
  const auto points = everything.with_ghosts(context, set.points);
  const auto rows = everything.with_ghosts(context, set.rows);

  const auto stride = static_cast<std::uint64_t>(set.total_rows);
  const auto keys = tabulate<std::uint64_t>(
      exec, "miniclust::streaming::bin_keys", total,
      KOKKOS_LAMBDA(std::int64_t v) { return rows(slot(v)) % bins * stride + rows(slot(v)); });
  const auto order = make_sequence<LocalId>(exec, "miniclust::streaming::order", total);
  sort_by_key(exec, keys, order);
  const auto firsts = tabulate<std::int64_t>(
      exec, "miniclust::streaming::bin_firsts", bins + 1, KOKKOS_LAMBDA(std::int64_t bin) {
        const std::uint64_t least = bin * stride;
        return keys(0) >= least ? 0 : find_interval(keys.data(), static_cast<int>(total), least - 1) + 1;
      });
  const std::vector<std::int64_t> host_firsts = to_host(exec, firsts);
  std::vector<std::int64_t> starts{0};
  for (int bin = 0; bin < bins; ++bin)
    starts.push_back(starts.back() + ceil_div(host_firsts[bin + 1] - host_firsts[bin], batch));

  const std::int64_t padded = starts.back() * batch;
  const Candidates<Real> result{layout.make_streamed(exec, padded, far<Real>),
                                to_device(exec, "miniclust::streaming::bin_starts", starts),
                                make_vector<GlobalId>(exec, "miniclust::streaming::vertices", padded),
                                make_vector<GlobalId>(exec, "miniclust::streaming::rows", padded)};
  Kokkos::parallel_for(
      "miniclust::streaming::pack_candidates", range(exec, total), KOKKOS_LAMBDA(std::int64_t i) {
        const auto bin = static_cast<std::int64_t>(keys(i) / stride);
        const std::int64_t place = result.bin_starts(bin) * batch + i - firsts(bin);
        result.vertex(place) = order(i);
        result.row(place) = rows(slot(order(i)));
        for (int j = 0; j < layout.dimensions; ++j)
          result.streamed(layout.streamed(place, j)) = points(slot(order(i)), j);
      });
  return result;
}

/// From the sweep's results for the queries from `first` on, finds each bin's offer and keeps the k
/// nearest, as places among the candidates.
template <class Real>
void choose_offers(const ExecSpace& exec, const Matrix<const Real>& points, std::int64_t first,
                   std::int64_t count, Layout<NearestBatch<Real>> layout, const Candidates<Real>& candidates,
                   NearestBatch<Real> swept, std::int64_t stride, const Matrix<GlobalId>& chosen,
                   const Matrix<Real>& distances) {
  using Number = typename NearestBatch<Real>::Number;
  const int bins = candidates.bin_starts.extent_int(0) - 1;
  const int k = chosen.extent_int(1);
  Kokkos::parallel_for(
      "miniclust::streaming::choose_offers", range(exec, count), KOKKOS_LAMBDA(std::int64_t i) {
        constexpr Real none = far<Real>;
        const std::int64_t query = first + i;
        for (int n = 0; n < k; ++n) {
          chosen(query, n) = -1;
          distances(query, n) = none;
        }
        for (int bin = 0; bin < bins; ++bin) {
          Real distance = none;
          std::int64_t number = 0;
          for (int part = bin * team_parts; part < (bin + 1) * team_parts; ++part) {
            const Real offered = swept.distances[part * stride + i];
            const auto where = Kokkos::bit_cast<Number>(swept.numbers[part * stride + i]);
            if (offered > distance || (offered == distance && where > number)) continue;
            distance = offered;
            number = where;
          }
          if (distance == none || distance > distances(query, k - 1)) continue;
          // The same operations as in the sweep give the same distance, bit for bit.
          std::int64_t place = number * batch;
          const auto distance_to = [&](std::int64_t candidate) {
            return add_squared_distance<true>(Real{0}, layout.dimensions, &points(query, 0), 1,
                                              &candidates.streamed(layout.streamed(candidate, 0)), batch);
          };
          while (place + 1 < (number + 1) * batch && distance_to(place) != distance) ++place;
          insert_neighbor(&distances(query, 0), &chosen(query, 0), k, 1, distance, place,
                          [&](GlobalId entry) { return candidates.row(entry); });
        }
        for (int n = 0; n < k; ++n)
          if (chosen(query, n) >= 0) chosen(query, n) = candidates.vertex(chosen(query, n));
      });
}

}  // namespace

template <class Real>
NeighborGraph<Real> find_binned_neighbors(const Context& context, const PointSet<Real>& set, int k, int bins,
                                          StageRecord& work) {
  using Rule = NearestBatch<Real>;
  constexpr int tile = Layout<Rule>::tile;
  const ExecSpace& exec = context.exec;
  const Matrix<const Real> points = set.points;
  const Layout<Rule> layout{points.extent_int(1)};
  const Candidates<Real> candidates = gather_candidates(context, set, layout, bins);

  const auto queries = static_cast<std::int64_t>(points.extent(0));
  const auto chosen = make_matrix<GlobalId>(exec, "miniclust::streaming::chosen", queries, k);
  NeighborGraph<Real> graph{make_matrix<LocalId>(exec, "miniclust::streaming::neighbors", queries, k),
                            make_matrix<Real>(exec, "miniclust::streaming::distances", queries, k),
                            {}};
  const std::int64_t most =
      ceil_div(std::clamp<std::int64_t>(queries, 1, ceil_div(4 * items_per_launch, bins)), tile) * tile;
  const auto own = layout.make_own(exec, most);
  const auto results = make_matrix<Real>(exec, "miniclust::streaming::offers", 2, most * bins * team_parts);
  const Rule rule{results.data(), results.data() + results.extent(1)};
  for (std::int64_t first = 0; first < queries; first += most) {
    const std::int64_t count = std::min(most, queries - first);
    const std::int64_t tiles = ceil_div(count, tile);
    Kokkos::parallel_for(
        "miniclust::streaming::pack_queries", range(exec, count), KOKKOS_LAMBDA(std::int64_t i) {
          for (int j = 0; j < layout.dimensions; ++j) own(layout.own(i, j)) = points(first + i, j);
        });
    Sweep<Rule>{rule, layout, own.data(), tiles, candidates.streamed.data(), candidates.bin_starts.data(),
                bins}
        .launch(exec, "miniclust::streaming::neighbors");
    choose_offers(exec, points, first, count, layout, candidates, rule, tiles * tile, chosen,
                  graph.distances);
    exec.fence("miniclust::streaming::progress");
    context.observer->progress(static_cast<double>(first + count) / static_cast<double>(queries));
  }
  graph.halo = Halo(context, queries, flat(chosen), flat(graph.neighbors));

  const double pairs = static_cast<double>(queries) * static_cast<double>(set.total_vertices);
  work.counts["distances"] += pairs;
  work.flops += Rule::flops * pairs * layout.dimensions;
  work.bytes +=
      static_cast<double>((points.size() + candidates.streamed.size() + chosen.size()) * sizeof(Real) +
                          chosen.size() * sizeof(LocalId));
  return graph;
}

MINICLUST_INSTANTIATE(find_binned_neighbors);

}  // namespace miniclust
