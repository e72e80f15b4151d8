#include "core/sparse_grid/operators.hpp"

#include <algorithm>

#include "core/portable/select.hpp"
#include "core/sparse_grid/bin_groups.hpp"
#include "core/sparse_grid/hats.hpp"

namespace miniclust {
namespace {

/// Sizes for sums in `Real`, which on a GPU fill 48 kB of scratch memory.
template <class Real>
struct Tiling {
  static constexpr bool single = sizeof(Real) == 4;
  using Bits = std::conditional_t<single, std::uint32_t, std::uint64_t>;
  using Bin = std::conditional_t<on_gpu, Bits, std::uint64_t>;

  static constexpr int threads = on_gpu ? 256 : 1;
  static constexpr int tile = on_gpu ? (single ? 32 : 16) : 128;  ///< Points whose halves are tabled at once.
  static constexpr int table_stride = on_gpu ? tile + 4 : tile;
  static constexpr int strip = on_gpu ? 4 : tile;           ///< Points that a thread adds in one go.
  static constexpr int run = on_gpu ? 1024 : 32768;         ///< Points of one team. Their sum fits a Bin.
  static constexpr int chunk = on_gpu ? 1 << 21 : 1 << 18;  ///< Points prepared at once.
  static constexpr double largest_term = single ? 0.99 * 0x1p22 : 0x1p46;
  /// Totals have a low and a high word in double precision, so that they cannot overflow.
  static constexpr int words = single ? 1 : 2;
  static constexpr int low_bits = 24;
  static constexpr int max_halves = 40;
  static constexpr int max_bins = on_gpu ? 32768 / sizeof(Bin) : 32768;
  static BinLimits limits() {
    return {on_gpu ? 128 : 384, max_halves, max_bins, on_gpu ? 256 : max_bins, on_gpu};
  }

  struct alignas(64) Scratch {
    Real ratios[max_halves][table_stride];
    Real cells[max_halves][table_stride];
    Bin bins[max_bins];
  };
};

template <class Real>
struct Summation {
  Vector<const HalfFactor> factors;
  Vector<const Half> halves;
  Vector<const BinMember> members;
  Vector<const BinGroup> groups;
  Matrix<Real> prepared;  ///< (2 d + 1, chunk) As prepare_coordinate stores them; last, the scaled bases.
  Matrix<std::int64_t> totals;  ///< (words, bins)

  KOKKOS_FORCEINLINE_FUNCTION void add_to_total(std::int64_t bin, std::uint64_t sum) const {
    using T = Tiling<Real>;
    if constexpr (T::words == 2) {
      Kokkos::atomic_add(&totals(1, bin), static_cast<std::int64_t>(sum >> T::low_bits));
      sum &= (1U << T::low_bits) - 1;
    }
    Kokkos::atomic_add(&totals(0, bin), static_cast<std::int64_t>(sum));
  }
};

template <class Real, class Input>
void prepare_chunk(const ExecSpace& exec, const Matrix<const Input>& points, std::int64_t first,
                   std::int64_t count, Real scale, const PointWeights& weights,
                   const Matrix<Real>& prepared) {
  const int width = points.extent_int(1);
  constexpr int tile = Tiling<Real>::tile;
  Kokkos::parallel_for(
      "miniclust::rhs::prepare", range(exec, ceil_div(count, tile) * tile), KOKKOS_LAMBDA(std::int64_t p) {
        Real base = scale;
        if (p < count && weights.total > 0)
          base *= static_cast<Real>(static_cast<double>(weights.units(first + p)) / weights.greatest);
        for (int j = 0; j < width; ++j)
          base *= prepare_coordinate<Real>(p < count ? points(first + p, j) : 0, &prepared(2 * j, p),
                                           prepared.extent(1));
        prepared(2 * width, p) = base;
      });
}

/// Adds a strip of tabled points to one subspace, through `add(bin, term)`.
template <class Real, class Add>
KOKKOS_FORCEINLINE_FUNCTION void add_strip(const typename Tiling<Real>::Scratch& tables,
                                           const BinMember& member, int cell_stride, int first,
                                           const Add& add) {
  using T = Tiling<Real>;
  using Values = Pack<Real>;
  const Values bias(integer_bias<Real>);
  const Values lower_stride(static_cast<Real>(cell_stride));
  const Values upper_stride(static_cast<Real>(cell_stride * member.lower_cells));
  Real terms[T::strip];
  Real bins[T::strip];
  MINICLUST_UNROLL
  for (int i = 0; i < T::strip; i += pack_width<Real>) {
    const int p = first + i;
    store_pack(Kokkos::fma(load_pack(&tables.ratios[member.lower][p]),
                           load_pack(&tables.ratios[member.upper][p]), bias),
               terms + i);
    // Cells stay below 2^23, so two thirds of the bias leave them in the low bits.
    const Values lower = Kokkos::fma(load_pack(&tables.cells[member.lower][p]), lower_stride,
                                     Values(integer_bias<Real> / Real{1.5}));
    store_pack(Kokkos::fma(load_pack(&tables.cells[member.upper][p]), upper_stride, lower), bins + i);
  }
  const auto bits = [](Real x) { return Kokkos::bit_cast<typename T::Bits>(x); };
  MINICLUST_UNROLL
  for (int i = 0; i < T::strip; ++i)
    add(bits(bins[i]) - bits(integer_bias<Real> / Real{1.5}), bits(terms[i]) - bits(integer_bias<Real>));
}

/// A team takes one group of subspaces over one run of points. Tile by tile it tables the group's
/// halves, and then each thread adds to its subspace.
template <class Real>
void sum_chunk(const ExecSpace& exec, const Summation<Real>& sum, int count) {
  using T = Tiling<Real>;
  using Scratch = typename T::Scratch;
  const int groups = sum.groups.extent_int(0);
  constexpr int level = on_gpu ? 0 : 1;
  Kokkos::TeamPolicy<ExecSpace, Kokkos::Schedule<Kokkos::Dynamic>> policy(
      exec, groups * ceil_div(count, T::run), T::threads);
  policy.set_chunk_size(1).set_scratch_size(level, Kokkos::PerTeam(sizeof(Scratch) + 64));
  Kokkos::parallel_for(
      "miniclust::rhs::sum", policy, KOKKOS_LAMBDA(const Team& team) {
        auto& scratch =
            *static_cast<Scratch*>(team.team_scratch(+level).get_shmem_aligned(sizeof(Scratch), 64));
        const BinGroup group = sum.groups(team.league_rank() % groups);
        const int begin = team.league_rank() / groups * T::run;
        const int thread = T::threads == 1 ? 0 : team.team_rank();
        const int bins = group.in_scratch ? static_cast<int>(group.bins) : 0;
        for (int bin = thread; bin < bins; bin += T::threads) scratch.bins[bin] = 0;
        const int stride = sum.prepared.extent_int(1);
        const Real* bases = &sum.prepared(sum.prepared.extent(0) - 1, 0);
        // Threads spread over the members first, and then over the strips.
        const int across = Kokkos::min<int>(+T::threads, Kokkos::bit_ceil<unsigned>(group.members));
        const int first_member = thread % across;
        const int first_strip = thread / across * T::strip;
        const int strip_step = T::threads / across * T::strip;

        for (int first = begin; first < Kokkos::min(begin + T::run, count); first += T::tile) {
          constexpr int packs = T::tile / pack_width<Real>;
          for (int item = thread; item < group.halves * packs; item += T::threads) {
            const int h = item / packs;
            const int p = item % packs * pack_width<Real>;
            const Half half = sum.halves(group.first_half + h);
            const HalfValue<Real> value =
                evaluate_half(sum.factors.data(), half, &sum.prepared(0, first + p), stride);
            store_pack(half.is_lower ? value.ratio * load_pack(bases + first + p) : value.ratio,
                       &scratch.ratios[h][p]);
            store_pack(value.cell, &scratch.cells[h][p]);
          }
          team.team_barrier();
          for (int m = first_member; m < group.members; m += across) {
            const BinMember member = sum.members(group.first_member + m);
            typename T::Bin* mine = scratch.bins + (group.in_scratch ? member.first_bin : 0);
            for (int p = first_strip; p < T::tile; p += strip_step) {
              if (!group.in_scratch) {
                add_strip<Real>(scratch, member, 1, p, [&](auto bin, auto term) {
                  sum.add_to_total(group.first_bin + member.first_bin + bin, term);
                });
              } else {
                add_strip<Real>(scratch, member, group.cell_stride, p, [&](auto bin, auto term) {
                  if constexpr (T::threads > 1)
                    Kokkos::atomic_add(mine + bin, term);
                  else
                    mine[bin] += term;
                });
              }
            }
          }
          team.team_barrier();
        }
        for (int bin = thread; bin < bins; bin += T::threads)
          if (scratch.bins[bin] != 0) sum.add_to_total(group.first_bin + bin, scratch.bins[bin]);
      });
}

template <class Real>
Vector<double> collect_means(const ExecSpace& exec, const Grid& grid, const BinPlan& plan,
                             const Matrix<std::int64_t>& totals, double count, double scale) {
  const auto means = make_filled(exec, "miniclust::rhs::means", grid.points(), 0.0);
  const auto sources = to_device(exec, "miniclust::rhs::sources", plan.sources);
  constexpr int threads = on_gpu ? 32 : 1;
  constexpr std::int64_t carry = 1 << Tiling<Real>::low_bits;
  Kokkos::parallel_for(
      "miniclust::rhs::collect", range(exec, sources.size() * threads), KOKKOS_LAMBDA(std::int64_t thread) {
        const BinSource source = sources(thread / threads);
        for (std::int64_t cell = thread % threads; cell < source.cells; cell += threads) {
          const std::int64_t bin = source.first_bin + cell * source.cell_stride;
          const std::int64_t high = totals(0, bin) / carry + (totals.extent(0) == 2 ? totals(1, bin) : 0);
          means(source.first_point + cell) =
              (static_cast<double>(high) * carry + static_cast<double>(totals(0, bin) % carry)) / count /
              scale;
        }
      });
  return means;
}

template <class Real, class Input>
Vector<double> sum_in(const Context& context, const Grid& grid, const Matrix<const Input>& points,
                      StageRecord& work, int first_subspace, const PointWeights& weights) {
  using T = Tiling<Real>;
  const ExecSpace& exec = context.exec;
  const BinPlan plan = plan_bins(grid, first_subspace, T::limits());
  const auto count = static_cast<std::int64_t>(points.extent(0));
  // One tile more keeps the rows from all falling into the same cache sets.
  const std::int64_t columns = (ceil_div(std::min<std::int64_t>(count, T::chunk), T::tile) + 1) * T::tile;
  const Summation<Real> sum{
      to_device(exec, "miniclust::rhs::factors", plan.factors),
      to_device(exec, "miniclust::rhs::halves", plan.halves),
      to_device(exec, "miniclust::rhs::members", plan.members),
      to_device(exec, "miniclust::rhs::groups", plan.groups),
      make_matrix<Real>(exec, "miniclust::rhs::prepared", 2 * points.extent(1) + 1, columns),
      make_matrix<std::int64_t>(exec, "miniclust::rhs::totals", T::words, plan.bins)};
  fill(exec, sum.totals, 0);
  const auto scale = static_cast<Real>(T::largest_term / bound_on_hats(context, grid.largest_size(), points));
  for (std::int64_t first = 0; first < count && plan.bins > 0; first += T::chunk) {
    const int size = static_cast<int>(std::min<std::int64_t>(T::chunk, count - first));
    prepare_chunk(exec, points, first, size, scale, weights, sum.prepared);
    sum_chunk(exec, sum, size);
    exec.fence("miniclust::rhs::chunk");
    context.observer->progress(static_cast<double>(first + size) / static_cast<double>(count));
  }
  all_reduce(context, sum.totals, Combine::sum);

  double flops = 6.0 * static_cast<double>(plan.members.size());  // Three FMAs a term.
  for (const Half& half : plan.halves) flops += half_flops(half);
  work.flops += flops * static_cast<double>(count);
  work.bytes += static_cast<double>(points.size() * sizeof(Input) + grid.points() * sizeof(double));
  work.counts["terms"] += static_cast<double>(count) * static_cast<double>(plan.members.size());
  return collect_means<Real>(
      exec, grid, plan, sum.totals,
      weights.total > 0 ? weights.total / weights.greatest : static_cast<double>(context.comm.sum(count)),
      scale);
}

}  // namespace

template <class Real>
double bound_on_hats(const Context& context, std::int64_t cells, const Matrix<const Real>& points) {
  const auto largest_base = max_of<double>(
      context.exec, "miniclust::rhs::bound", points.extent(0), KOKKOS_LAMBDA(std::int64_t i) {
        double base = 1;
        for (int j = 0; j < points.extent_int(1); ++j)
          base *= Kokkos::max(0.0, 1 - 2 * Kokkos::abs(points(i, j) - 0.5));
        return base;
      });
  return std::clamp(context.comm.max(largest_base) * static_cast<double>(cells), 1e-20, 1.0);
}

template <class Real>
Vector<double> mean_of_hats(const Context& context, const Grid& grid, const Matrix<const Real>& points,
                            StageRecord& work, int first_subspace, const PointWeights& weights) {
  // A product of many hats ranges too widely for the 22 bits of a single-precision term.
  constexpr int widest_single = 16;
  if (grid.dimensions() > widest_single)
    return sum_in<double>(context, grid, points, work, first_subspace, weights);
  return sum_in<Real>(context, grid, points, work, first_subspace, weights);
}

MINICLUST_INSTANTIATE(bound_on_hats);
MINICLUST_INSTANTIATE(mean_of_hats);

}  // namespace miniclust
