#include "core/pic/dense_affinity.hpp"

#include <algorithm>
#include <bit>

#include "core/neighbors/neighbor_graph.hpp"
#include "core/neighbors/search_tree.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/packs.hpp"
#include "core/portable/power.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {
namespace {

constexpr int tile = 128;
template <class Real>
constexpr Real cut_exponent = sizeof(Real) == 4 ? 40 : 80;

/// The points, in tree order and in units in which the affinity is 2^(-distance^2).
template <class Real>
struct Tiles {
  Matrix<Real> coordinates;  ///< (d, whole tiles) Padded with copies of the last point.
  Matrix<Real> low;          ///< (tiles, d) The corners of each tile's box.
  Matrix<Real> high;

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t count() const { return low.extent(0); }
  [[nodiscard]] KOKKOS_FUNCTION bool are_near(std::int64_t a, std::int64_t b) const {
    Real squared = 0;
    for (int j = 0; j < low.extent_int(1); ++j) {
      const Real gap = Kokkos::max(Real{0}, Kokkos::max(low(a, j) - high(b, j), low(b, j) - high(a, j)));
      squared += gap * gap;
    }
    return squared < cut_exponent<Real> + 1;
  }
};

/// The slots of all points in a tree order that no rank or thread count changes, since it decides the
/// rounding.
template <class Real>
Vector<LocalId> order_slots(const ExecSpace& exec, const Matrix<Real>& points, const Vector<GlobalId>& rows) {
  const auto keys = tabulate<std::uint64_t>(
      exec, "miniclust::rbf::rows", rows.size(), KOKKOS_LAMBDA(std::int64_t i) { return rows(i); });
  const auto by_row = make_sequence<LocalId>(exec, "miniclust::rbf::by_row", rows.size());
  sort_by_key(exec, keys, by_row);
  // The tree breaks ties by the points' numbers, so those must not be the slots.
  const auto order = make_sequence<LocalId>(exec, "miniclust::rbf::order", rows.size());
  sort_into_tree_order<Real>(exec, gather(exec, "miniclust::rbf::points", points, by_row), order,
                             /*repeatable=*/true);
  return gather(exec, "miniclust::rbf::order", by_row, order);
}

/// The place in `order` of each of the first `count` slots.
Vector<GlobalId> find_places(const ExecSpace& exec, const Vector<const LocalId>& order, std::int64_t count) {
  const auto places = inverse_permutation(exec, order);
  return tabulate<GlobalId>(
      exec, "miniclust::rbf::places", count, KOKKOS_LAMBDA(std::int64_t i) { return places(i); });
}

template <class Real>
Tiles<Real> make_tiles(const ExecSpace& exec, const Matrix<Real>& points, const Vector<LocalId>& order,
                       double width) {
  const std::int64_t count = points.extent(0);
  const std::int64_t dimensions = points.extent(1);
  const std::int64_t tiles = ceil_div(count, tile);
  const Tiles<Real> result{make_matrix<Real>(exec, "miniclust::rbf::coordinates", dimensions, tiles * tile),
                           make_matrix<Real>(exec, "miniclust::rbf::low", tiles, dimensions),
                           make_matrix<Real>(exec, "miniclust::rbf::high", tiles, dimensions)};
  const double unit = std::sqrt(Kokkos::numbers::log2e / 2) / width;
  Kokkos::parallel_for(
      "miniclust::rbf::make_tiles", range(exec, tiles * dimensions), KOKKOS_LAMBDA(std::int64_t item) {
        constexpr double largest = Kokkos::Experimental::finite_max_v<Real> / 4;
        const std::int64_t t = item / dimensions;
        const std::int64_t j = item % dimensions;
        Real low = Kokkos::Experimental::finite_max_v<Real>;
        Real high = -low;
        for (std::int64_t i = t * tile; i < (t + 1) * tile; ++i) {
          const double scaled = unit * points(order(Kokkos::min(i, count - 1)), j);
          const auto value = static_cast<Real>(Kokkos::fmax(-largest, Kokkos::fmin(scaled, largest)));
          result.coordinates(j, i) = value;
          low = Kokkos::min(low, value);
          high = Kokkos::max(high, value);
        }
        result.low(t, j) = low;
        result.high(t, j) = high;
      });
  return result;
}

template <class Real>
double count_near_pairs(const ExecSpace& exec, const Tiles<Real>& tiles, RowRange mine) {
  double pairs = 0;
  Kokkos::parallel_reduce(
      "miniclust::rbf::count_pairs", range(exec, mine.count * tiles.count()),
      KOKKOS_LAMBDA(std::int64_t item, double& sum) {
        sum += tiles.are_near(mine.first + item / tiles.count(), item % tiles.count()) ? tile * tile : 0;
      },
      pairs);
  return pairs;
}

/// An item takes `packs` packs of targets against one slice of the source tiles, four sources at a
/// time. A pair costs 3 d operations for the distance, one power, and an FMA for each vector.
template <class Real, int vectors>
struct TileProduct {
  static constexpr int packs = on_gpu ? 4 : 2;
  static constexpr int batch = 4;
  static constexpr int lanes = pack_width<Real>;
  static constexpr int items_per_tile = tile / (packs * lanes);

  using Targets = Packs<Real, packs * lanes>;

  Tiles<Real> tiles;
  const Real* x;            ///< (whole tiles, vectors) Times each source's copies; zeros in the padding.
  Real* sums;               ///< (slices, vectors, targets), zeroed.
  std::int64_t first_tile;  ///< Of the targets.
  std::int64_t targets;
  int slices;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t home = first_tile + item / items_per_tile / slices;
    const std::int64_t slice = item / items_per_tile % slices;
    const std::int64_t target = home * tile + item % items_per_tile * packs * lanes;
    for (std::int64_t source = slice; source < tiles.count(); source += slices) {
      if (source == home)
        add_tile<true>(target, source * tile, slice);
      else if (tiles.are_near(home, source))
        add_tile<false>(target, source * tile, slice);
    }
  }

  /// Takes the squared differences in one dimension off the exponents, which start at the cut.
  template <bool first>
  KOKKOS_FORCEINLINE_FUNCTION static void add_axis(const Real* axis, std::int64_t target, std::int64_t source,
                                                   Targets (&exponent)[batch]) {
    const Targets mine = Targets::load(axis + target);
    const auto theirs = read_values<batch>(axis + source);
    MINICLUST_UNROLL
    for (int s = 0; s < batch; ++s) {
      const Targets gap = mine - Targets::filled(theirs[s]);
      exponent[s] = (first ? Targets::filled(cut_exponent<Real>) : exponent[s]) - gap * gap;
    }
  }

  template <bool diagonal>
  KOKKOS_FORCEINLINE_FUNCTION void add_tile(std::int64_t target, std::int64_t first,
                                            std::int64_t slice) const {
    const Pack<Real> zero(Real{0});

    const std::int64_t stride = tiles.coordinates.extent(1);
    const int dimensions = tiles.coordinates.extent_int(0);
    Pack<Real> sum[vectors][packs];
    for (auto& row : sum)
      for (auto& pack : row) pack = zero;
    for (int step = 0; step < tile; step += batch) {
      const std::int64_t source = first + step;
      Targets exponent[batch];
      const Real* axis = tiles.coordinates.data();
      add_axis<true>(axis, target, source, exponent);
      MINICLUST_NO_UNROLL
      for (int j = 1; j < dimensions; ++j) add_axis<false>(axis += stride, target, source, exponent);
      const auto values = read_values<batch * vectors>(x + source * vectors);
      MINICLUST_UNROLL
      for (int s = 0; s < batch; ++s) {
        MINICLUST_UNROLL
        for (int p = 0; p < packs; ++p) {
          // 2^cut times the affinity, less 1 so that it is 0 from the cut on. The abs costs nothing,
          // and shows a GPU's compiler that the power needs no check for underflow.
          Pack<Real> affinity =
              exp2_pack<Real>(Kokkos::abs(greater(exponent[s].pack[p], zero))) - Pack<Real>(Real{1});
          if constexpr (diagonal) {
            Real others[lanes];
            for (int lane = 0; lane < lanes; ++lane)
              others[lane] = target + p * lanes + lane == source + s ? 0 : 1;
            affinity = affinity * load_pack(others);
          }
          MINICLUST_UNROLL
          for (int v = 0; v < vectors; ++v)
            sum[v][p] = Kokkos::fma(affinity, Pack<Real>(values[s * vectors + v]), sum[v][p]);
        }
      }
    }
    MINICLUST_UNROLL
    for (int v = 0; v < vectors; ++v) {
      MINICLUST_UNROLL
      for (int p = 0; p < packs; ++p) {
        Real* total = sums + (slice * vectors + v) * targets + (target - first_tile * tile) + p * lanes;
        store_pack(load_pack(total) + sum[v][p], total);
      }
    }
  }
};

/// A rank computes the rows of its share of the tiles, which are not those of its own vertices.
template <class Real>
struct Product {
  Tiles<Real> tiles;
  RowRange my_tiles;
  Vector<const LocalId> order;    ///< (slots) The slot at each place of the tiles.
  Vector<const GlobalId> copies;  ///< (slots)
  Vector<LocalId> result_slot;    ///< (owned) Each vertex's row of `results`.
  Vector<Real> staged;
  Vector<Real> sums;
  Vector<Real> results;
  int slices = 1;
};

/// Columns `first` to `first + vectors` of y = A x. `result_halo` is over the places of the tiles.
template <int vectors, class Real>
void multiply_columns(const Context& context, const Product<Real>& work, const Halo& result_halo,
                      const Matrix<Real>& x, const Matrix<Real>& y, int first) {
  using Kernel = TileProduct<Real, vectors>;
  const ExecSpace& exec = context.exec;
  const std::int64_t slots = work.copies.size();
  const std::int64_t targets = work.my_tiles.count * tile;
  const Real unit = std::exp2(-cut_exponent<Real>);
  Kokkos::parallel_for(
      "miniclust::rbf::stage", range(exec, work.tiles.count() * tile * vectors),
      KOKKOS_LAMBDA(std::int64_t i) {
        const LocalId slot = i / vectors < slots ? work.order(i / vectors) : -1;
        work.staged(i) = slot >= 0 ? static_cast<Real>(work.copies(slot)) * x(slot, first + i % vectors) : 0;
      });
  fill(exec, head(work.sums, work.slices * vectors * targets), 0);
  Kokkos::parallel_for(
      "miniclust::rbf::product", range(exec, work.my_tiles.count * work.slices * Kernel::items_per_tile),
      Kernel{work.tiles, work.staged.data(), work.sums.data(), work.my_tiles.first, targets, work.slices});
  const Matrix<Real> results(work.results.data(), result_halo.slots(), vectors);
  Kokkos::parallel_for(
      "miniclust::rbf::add_slices", range(exec, result_halo.owned()), KOKKOS_LAMBDA(std::int64_t i) {
        for (int v = 0; v < vectors; ++v) {
          Real sum = 0;
          for (int slice = 0; slice < work.slices; ++slice)
            sum += work.sums((slice * vectors + v) * targets + i);
          results(i, v) = unit * sum;
        }
      });
  result_halo.pull(context, results);
  Kokkos::parallel_for(
      "miniclust::rbf::add_copies", range(exec, work.result_slot.size()), KOKKOS_LAMBDA(std::int64_t i) {
        for (int v = 0; v < vectors; ++v)
          y(i, first + v) =
              results(work.result_slot(i), v) + static_cast<Real>(work.copies(i) - 1) * x(i, first + v);
      });
}

template <class Real>
class RbfAffinity final : public DenseAffinity<Real> {
 public:
  RbfAffinity(const Context& context, const PointSet<Real>& set, double width) {
    const ExecSpace& exec = context.exec;
    const GlobalId total = set.total_vertices;
    check_local_count(context.comm, total);
    halo_ = Halo(context, set.rows.size(), make_sequence<GlobalId>(exec, "miniclust::rbf::all", total),
                 make_vector<LocalId>(exec, "miniclust::rbf::slots", total));
    this->keys = set.rows;
    this->copies = set.multiplicity;
    this->slots = halo_.slots();
    const Matrix<Real> points = halo_.with_ghosts(context, set.points);
    const Vector<LocalId> order = order_slots(exec, points, halo_.with_ghosts(context, set.rows));
    work_.order = order;
    work_.tiles = make_tiles(exec, points, order, width);
    work_.copies = halo_.with_ghosts(context, set.multiplicity);

    const RowRange mine = work_.my_tiles =
        even_share(work_.tiles.count(), context.comm.rank(), context.comm.size());
    const Vector<GlobalId> places = find_places(exec, order, this->owned());
    work_.result_slot = make_vector<LocalId>(exec, "miniclust::rbf::result_slot", this->owned());
    result_halo_ =
        Halo(context, std::min(total, (mine.first + mine.count) * tile) - std::min(total, mine.first * tile),
             places, work_.result_slot);
    // Few targets do not fill a GPU, so the sources are split as well, alike on any rank count.
    constexpr std::int64_t filling_threads = on_gpu ? gpu_filling_threads : 64;
    const std::int64_t items = work_.tiles.count() * TileProduct<Real, 1>::items_per_tile;
    work_.slices =
        static_cast<int>(std::clamp<std::int64_t>(filling_threads / items, 1, work_.tiles.count()));
    work_.staged = make_vector<Real>(exec, "miniclust::rbf::staged", work_.tiles.count() * tile * 8);
    work_.sums = make_vector<Real>(exec, "miniclust::rbf::sums", work_.slices * mine.count * tile * 8);
    work_.results = make_vector<Real>(exec, "miniclust::rbf::results", std::size_t{8} * result_halo_.slots());
    pairs_ = count_near_pairs(exec, work_.tiles, mine);
    this->find_degrees(context, Kokkos::Experimental::norm_min_v<Real>);
  }

  [[nodiscard]] ProductWork work(int vectors) const override {
    const auto dimensions = static_cast<double>(work_.tiles.coordinates.extent(0));
    return {pairs_ * (ceil_div(vectors, 8) * (3 * dimensions + 1) + 2 * vectors),
            static_cast<double>(this->slots) * (dimensions + 2 * vectors) * sizeof(Real)};
  }

 private:
  void product(const Context& context, const Matrix<Real>& x, const Matrix<Real>& y) const override {
    halo_.pull(context, x);
    if (x.extent(1) == 1) return multiply_columns<1>(context, work_, result_halo_, x, y, 0);
    for (int first = 0; first < x.extent_int(1); first += 8)
      multiply_columns<8>(context, work_, result_halo_, x, y, first);
  }

  Halo halo_;
  Halo result_halo_;
  Product<Real> work_;
  double pairs_ = 0;  ///< In the tiles that are not skipped.
};

}  // namespace

template <class Real>
std::unique_ptr<Affinity<Real>> make_rbf_affinity(const Context& context, const PointSet<Real>& set,
                                                  double width) {
  return std::make_unique<RbfAffinity<Real>>(context, set, width);
}

template <class Real>
double choose_rbf_width(const Context& context, const PointSet<Real>& set) {
  constexpr GlobalId neighbors = 10;
  constexpr GlobalId rows_per_outlier = 1000;
  constexpr double widths_per_reach = 3;
  Stage stage(context, "neighbors");
  const auto k = static_cast<int>(std::min(neighbors, set.total_vertices - 1));
  const auto distances = find_neighbors(context, set, k, stage.record).distances;
  // The reach within which all but the outliers have their neighbours, by bisection on its bits.
  std::uint32_t reach = 0;
  for (std::uint32_t bit = 1U << 30U; bit >= 1U << 15U; bit /= 2) {
    const auto trial = std::bit_cast<float>(reach | bit);
    const GlobalId beyond = count_where(
        context.exec, "miniclust::rbf::count_beyond", distances.extent(0),
        KOKKOS_LAMBDA(std::int64_t v) { return distances(v, k - 1) >= trial; });
    if (context.comm.sum(beyond) > set.total_vertices / rows_per_outlier) reach |= bit;
  }
  return std::sqrt(std::max(std::bit_cast<float>(reach), 1e-30F)) / widths_per_reach;
}

MINICLUST_INSTANTIATE(make_rbf_affinity);
MINICLUST_INSTANTIATE(choose_rbf_width);

}  // namespace miniclust
