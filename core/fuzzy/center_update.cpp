#include "core/fuzzy/center_update.hpp"

#include <algorithm>

#include "core/portable/device.hpp"
#include "core/portable/threads.hpp"

namespace miniclust {
namespace {

constexpr int team_size = on_gpu ? 128 : 1;
/// As many as the registers of a GPU's multiprocessor allow.
constexpr int resident_teams = 4;
/// On a CPU both levels are plain memory, and level 0 is capped at 32 kB.
constexpr int scratch_level = on_gpu ? 0 : 1;

constexpr int alignment = on_gpu ? 16 : 64;
using Policy = Kokkos::TeamPolicy<ExecSpace, RegistersFor<team_size, resident_teams>>;

template <class Real>
struct FusedUpdate {
  using Points = PointPacks<Real>;

  static constexpr int tile = on_gpu ? team_size * Points::size : PointBlocks<Real>::block;
  static_assert(PointBlocks<Real>::least_span % tile == 0);
  // The sums for the new centres are the product (u^m)^T [x 1]. It is cut into patches of one panel by
  // this many columns, each of which fits in registers.
  static constexpr int patch_columns = on_gpu && sizeof(Real) == 4          ? 6
                                       : on_gpu || sizeof(Pack<Real>) == 64 ? 4
                                                                            : 2;
  static constexpr int patch_size = centers_per_panel * patch_columns;
  using Patch = Pack<Real>[centers_per_panel][patch_columns];

  PointBlocks<Real> points;
  Vector<const PanelColumn<Real>> panels;
  Matrix<const Real> scales;
  /// A row has every chunk's sums, as (patch, place in it), and then the objective.
  Matrix<OrderFreeSum> run_sums;
  Matrix<double> span_sums;
  Membership<Real> membership;
  int clusters;
  UpdateTiling tiling;

  KOKKOS_FUNCTION static int patches_across(int dimensions) {
    return ceil_div(dimensions + 1, int{patch_columns});
  }

  /// Scratch has a row of u^m for each centre of a chunk, and serves again to add up the threads' patches.
  KOKKOS_FUNCTION static int scratch_bytes(const UpdateTiling& tiling) {
    return Kokkos::max(tiling.chunk_panels * centers_per_panel * tile, (team_size + 1) * patch_size) *
           static_cast<int>(sizeof(Real));
  }

  /// Fills one group's place in the rows with weight times u^m, for the `count` centres from panel
  /// `first_panel` on. Returns the group's share of the objective.
  KOKKOS_FORCEINLINE_FUNCTION Pack<Real> weigh(std::int64_t point, int first_panel, int count,
                                               Real* rows) const {
    const Real* values = points.values_at(point);
    const PanelColumn<Real>* panel = &panels(first_panel * points.dimensions);
    auto nearest = Points::filled(Kokkos::Experimental::finite_max_v<Real>);
    for (int first = 0; first < count; first += centers_per_panel, panel += points.dimensions) {
      Points distances[centers_per_panel];
      measure_panel(values, panel, points.dimensions, distances);
      MINICLUST_UNROLL
      for (int k = 0; k < centers_per_panel; ++k) {
        distances[k].store(rows + (first + k) * tile);
        nearest = nearest.min(distances[k]);
      }
    }
    if (tiling.chunks > 1) nearest = Points::load(&scales(nearest_row, point));
    auto factor = Points::load(points.weights_at(point));

    // The powers need no memory, so a CPU fetches its next tile meanwhile.
    auto total = Points::filled(0);
    membership.with_affinity([&](const auto& affinity_of) {
      for (int k = 0; k < count; ++k) {
        for (int j = k; !on_gpu && j < points.dimensions; j += count)
          prefetch<Points::size, 2>(values + (points.dimensions + j) * PointBlocks<Real>::block);
        auto row = Points::load(rows + k * tile);
        MINICLUST_UNROLL
        for (int p = 0; p < Points::packs; ++p) {
          const Pack<Real> ratio = Membership<Real>::ratio(nearest.pack[p], row.pack[p]);
          const Pack<Real> affinity = affinity_of(ratio);
          total.pack[p] = total.pack[p] + affinity;
          row.pack[p] = affinity * ratio;
        }
        row.store(rows + k * tile);
      }
    });
    if (tiling.chunks > 1) total = Points::load(&scales(total_row, point));

    Pack<Real> objective(Real{0});
    MINICLUST_UNROLL
    for (int p = 0; p < Points::packs; ++p) {
      factor.pack[p] = factor.pack[p] * membership.normalizer(total.pack[p]);
      objective = Kokkos::fma(factor.pack[p] * total.pack[p], nearest.pack[p], objective);
    }
    for (int k = 0; k < count; ++k) (Points::load(rows + k * tile) * factor).store(rows + k * tile);
    return objective;
  }

  /// Adds the tile's groups from `slice`, in steps of `slices`, to one patch. Rows past the chunk's last
  /// centre give sums that nobody reads.
  KOKKOS_FORCEINLINE_FUNCTION void accumulate(const Real* values, const Real* scratch, int patch, int slice,
                                              int slices, Patch& sums) const {
    const int across = patches_across(points.dimensions);
    const Real* rows = scratch + patch / across * centers_per_panel * tile;
    const Real* columns[patch_columns];
    MINICLUST_UNROLL
    for (int j = 0; j < patch_columns; ++j) {
      const int column = patch % across * patch_columns + j;
      columns[j] = column < points.dimensions ? values + column * PointBlocks<Real>::block : points.ones();
    }
    for (int at = slice * Points::size; at < tile; at += slices * Points::size) {
      Points x[patch_columns];
      MINICLUST_UNROLL
      for (int j = 0; on_gpu && j < patch_columns; ++j) x[j] = Points::load(columns[j] + at);
      Points weight[centers_per_panel];
      MINICLUST_UNROLL
      for (int k = 0; on_gpu && k < centers_per_panel; ++k) weight[k] = Points::load(rows + k * tile + at);
      MINICLUST_UNROLL
      for (int p = 0; p < Points::packs; ++p) {
        // A CPU has registers for only one pack of each at a time.
        const int lane = at + p * pack_width<Real>;
        MINICLUST_UNROLL
        for (int j = 0; !on_gpu && j < patch_columns; ++j) x[j].pack[p] = load_pack(columns[j] + lane);
        MINICLUST_UNROLL
        for (int k = 0; k < centers_per_panel; ++k) {
          const Pack<Real> u = on_gpu ? weight[k].pack[p] : load_pack(rows + k * tile + lane);
          MINICLUST_UNROLL
          for (int j = 0; j < patch_columns; ++j) sums[k][j] = Kokkos::fma(u, x[j].pack[p], sums[k][j]);
        }
      }
    }
  }

  /// Calls `take(place, sum)` for each sum of a patch, and clears it.
  template <class Take>
  KOKKOS_FORCEINLINE_FUNCTION static void drain(Patch& sums, const Take& take) {
    MINICLUST_UNROLL
    for (int k = 0; k < centers_per_panel; ++k) {
      MINICLUST_UNROLL
      for (int j = 0; j < patch_columns; ++j) {
        take(k * patch_columns + j, sum_lanes<Real>(sums[k][j]));
        sums[k][j] = Pack<Real>(Real{0});
      }
    }
  }

  /// Adds up the slices of every patch, in a fixed order. The odd stride spreads a warp over the banks.
  KOKKOS_FORCEINLINE_FUNCTION static void flush_slices(const TeamThreads& threads, Real* scratch, int patches,
                                                       int slices, Patch& sums, OrderFreeSum* totals) {
    drain(sums, [&](int place, Real sum) { scratch[place * (team_size + 1) + threads.rank()] = sum; });
    threads.sync();
    for (int entry = threads.rank(); entry < patches * patch_size; entry += team_size) {
      const Real* parts = scratch + entry % patch_size * (team_size + 1) + entry / patch_size * slices;
      Real sum = 0;
      for (int slice = 0; slice < slices; ++slice) sum += parts[slice];
      totals[entry] += sum;
    }
    threads.sync();
  }

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const TeamThreads threads{team};
    const int thread = threads.rank();
    // The last chunk may be short. In this order its teams share multiprocessors with those of full ones.
    const int run = team.league_rank() % tiling.runs;
    const int chunk = team.league_rank() / tiling.runs;
    const int first_panel = chunk * tiling.chunk_panels;
    const int count =
        Kokkos::min(tiling.chunk_panels * centers_per_panel, clusters - first_panel * centers_per_panel);
    const int patches = tiling.chunk_panels * patches_across(points.dimensions);
    const int slices = tiling.slices;
    auto* scratch = static_cast<Real*>(
        team.team_scratch(int{scratch_level}).get_shmem_aligned(scratch_bytes(tiling), alignment));
    const int first_sum = chunk * patches * patch_size;
    OrderFreeSum* totals = &run_sums(run, first_sum);

    const std::int64_t spans = ceil_div(points.end - points.first_summed, points.span);
    // The first runs take the spans that are left over, so that a GPU deals them out evenly.
    const auto start_of = [&](std::int64_t any_run) {
      return points.first_summed +
             (spans / tiling.runs * any_run + Kokkos::min(any_run, spans % tiling.runs)) * points.span;
    };
    const std::int64_t end = Kokkos::min(start_of(run + 1), points.end);
    double objective = 0;
    int unflushed = 0;  // It follows from `first`, but only by a division.
    for (int entry = thread; entry < patches * patch_size; entry += team_size) totals[entry] = {};
    Patch sums;
    MINICLUST_UNROLL
    for (auto& row : sums)
      for (auto& sum : row) sum = Pack<Real>(Real{0});
    for (std::int64_t first = start_of(run); first < end; first += tile) {
      Pack<Real> share(Real{0});
      for (int at = thread * Points::size; at < tile; at += team_size * Points::size)
        share = share + weigh(first + at, first_panel, count, scratch + at);
      objective += sum_lanes<Real>(share);
      threads.sync();
      const Real* values = points.values_at(first);
      if (thread < patches * slices)
        accumulate(values, scratch, thread / slices, thread % slices, slices, sums);
      unflushed += tile;
      const bool span_ends = unflushed == points.span || first + tile >= end;
      for (int patch = thread; slices == 0 && patch < patches; patch += team_size) {
        accumulate(values, scratch, patch, 0, 1, sums);
        double* so_far = &span_sums(run, first_sum + patch * patch_size);
        drain(sums, [&](int place, Real sum) { so_far[place] += sum; });
        for (int place = 0; span_ends && place < patch_size; ++place) {
          totals[patch * patch_size + place] += so_far[place];
          so_far[place] = 0;
        }
      }
      threads.sync();
      if (!span_ends) continue;
      if (slices > 0) flush_slices(threads, scratch, patches, slices, sums, totals);
      unflushed = 0;
    }
    // The objective is only compared with thresholds, so its last bits may vary with the runs.
    objective = threads.sum(objective);
    if (thread == 0 && chunk == 0) run_sums(run, run_sums.extent(1) - 1) = OrderFreeSum() += objective;
  }
};

template <class Real>
UpdateTiling choose_tiling(const ExecSpace& exec, const PointBlocks<Real>& points, int clusters, int chunk,
                           bool sliced) {
  const auto scratch_for = [](int chunk_panels) -> std::size_t {
    return FusedUpdate<Real>::scratch_bytes({.chunk_panels = chunk_panels}) + alignment;
  };
  int most_panels = ceil_div(chunk, centers_per_panel);
  // A team that has a multiprocessor to itself leaves it idle at every barrier.
  while (on_gpu && most_panels > 1 && scratch_for(most_panels) > scratch_share(exec, 2)) --most_panels;
  const int panels = ceil_div(clusters, centers_per_panel);
  const int chunk_panels = ceil_div(panels, ceil_div(panels, most_panels));
  const int chunks = ceil_div(panels, chunk_panels);
  const int teams = concurrent_teams(exec, scratch_for(chunk_panels), resident_teams);
  const std::int64_t runs =
      std::min<std::int64_t>(ceil_div(points.end - points.first_summed, points.span), teams / chunks);
  const int slices =
      sliced ? team_size / (chunk_panels * FusedUpdate<Real>::patches_across(points.dimensions)) : 0;
  return {std::max(1, static_cast<int>(runs)), chunks, chunk_panels, slices};
}

/// Adds up the runs' sums.
void collect(const ExecSpace& exec, const Matrix<const OrderFreeSum>& run_sums,
             const Vector<OrderFreeSum>& sums) {
  const int runs = run_sums.extent_int(0);
  Kokkos::parallel_for(
      "miniclust::iterate::collect",
      Teams(exec, sums.extent_int(0),
            !on_gpu      ? 1
            : runs > 128 ? 256
                         : 32),
      KOKKOS_LAMBDA(const Team& team) {
        const TeamThreads threads{team};
        const int entry = team.league_rank();
        OrderFreeSum sum;
        for (int run = threads.rank(); run < runs; run += threads.size()) sum += run_sums(run, entry);
        sum = threads.sum(sum);
        if (threads.rank() == 0) sums(entry) = sum;
      });
}

/// The patches' sums as (clusters, d + 1): each centre's weighted coordinates, and its weight.
template <class Real>
std::vector<double> unpack_sums(const std::vector<OrderFreeSum>& sums, int clusters, int dimensions) {
  using Kernel = FusedUpdate<Real>;
  const int across = Kernel::patches_across(dimensions);
  std::vector<double> table(static_cast<std::size_t>(clusters) * (dimensions + 1));
  for (int k = 0; k < clusters; ++k) {
    for (int j = 0; j <= dimensions; ++j) {
      const int patch = k / centers_per_panel * across + j / Kernel::patch_columns;
      const int place = k % centers_per_panel * Kernel::patch_columns + j % Kernel::patch_columns;
      table[k * (dimensions + 1) + j] = sums[patch * Kernel::patch_size + place].value();
    }
  }
  return table;
}

}  // namespace

template <class Real>
CenterUpdate<Real>::CenterUpdate(const ExecSpace& exec, const PointBlocks<Real>& points, int clusters,
                                 int chunk, bool sliced)
    : points_(points),
      clusters_(clusters),
      tiling_(choose_tiling(exec, points, clusters, chunk, sliced)),
      panels_(make_vector<PanelColumn<Real>>(exec, "miniclust::iterate::centers",
                                             ceil_div(clusters, centers_per_panel) * points.dimensions)),
      scales_(tiling_.chunks > 1 ? make_scales(exec, points, clusters) : Matrix<Real>()),
      run_sums_(Kokkos::view_alloc(exec, "miniclust::iterate::run_sums"), tiling_.runs,
                tiling_.chunks * tiling_.chunk_panels * FusedUpdate<Real>::patches_across(points.dimensions) *
                        FusedUpdate<Real>::patch_size +
                    1),
      span_sums_(Kokkos::view_alloc(exec, "miniclust::iterate::span_sums"),
                 tiling_.slices == 0 ? tiling_.runs : 0, run_sums_.extent(1)),
      sums_(make_vector<OrderFreeSum>(exec, "miniclust::iterate::sums", run_sums_.extent(1))) {}

template <class Real>
double CenterUpdate<Real>::operator()(const Context& context, std::vector<double>& centers,
                                      double fuzzifier) const {
  using Kernel = FusedUpdate<Real>;
  const ExecSpace& exec = context.exec;
  const int dimensions = points_.dimensions;
  const Membership<Real> membership(fuzzifier);
  // Only the copy of the sums waits for the device, and `panels` lives until then.
  auto panels = make_panels<Real>(centers, dimensions);
  Kokkos::deep_copy(
      exec, panels_,
      Kokkos::View<PanelColumn<Real>*, Kokkos::LayoutRight, Kokkos::HostSpace>(panels.data(), panels.size()));
  if (tiling_.chunks > 1) find_scales(exec, points_, panels_.data(), clusters_, membership, scales_);
  Kokkos::parallel_for(
      "miniclust::iterate::update_centers",
      Policy(exec, tiling_.runs * tiling_.chunks, team_size)
          .set_scratch_size(scratch_level, Kokkos::PerTeam(Kernel::scratch_bytes(tiling_) + alignment)),
      Kernel{points_, panels_, scales_, run_sums_, span_sums_, membership, clusters_, tiling_});
  collect(exec, run_sums_, sums_);
  std::vector<OrderFreeSum> sums = to_host(exec, sums_);
  OrderFreeSum::all_reduce(context.comm, sums);

  const int columns = dimensions + 1;
  const std::vector<double> table = unpack_sums<Real>(sums, clusters_, dimensions);
  std::vector<double> totals(columns);
  for (int k = 0; k < clusters_; ++k)
    for (int j = 0; j < columns; ++j) totals[j] += table[k * columns + j];
  const double total_weight = totals.back();
  for (int k = 0; k < clusters_; ++k) {
    // A centre so far away that its memberships all underflow comes back to the middle of the data.
    const double* own = table[k * columns + dimensions] > 0 ? &table[k * columns] : totals.data();
    for (int j = 0; j < dimensions; ++j) centers[k * dimensions + j] = own[j] / own[dimensions];
  }
  return sums.back().value() / total_weight;
}

template class CenterUpdate<float>;
template class CenterUpdate<double>;

}  // namespace miniclust
