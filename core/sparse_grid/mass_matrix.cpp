#include "core/sparse_grid/operators.hpp"

#include <cmath>
#include <tuple>

#include "core/portable/simd.hpp"
#include "core/portable/threads.hpp"
#include "core/sparse_grid/line_matrices.hpp"

namespace miniclust {
namespace {

/// A subspace's place on its lines in one direction.
struct alignas(16) LinePlace {
  int first_subspace;  ///< In `starts`, the first point of each of the line's subspaces, from depth 0 on.
  int depth;
  int top_depth;
  int shift;  ///< Bits of the cell number that belong to lower dimensions.
};

/// Up to `block_cells` consecutive cells of a subspace.
struct alignas(16) Block {
  int subspace;
  int first_point;  ///< Of the subspace.
  int first_cell;
  int cells;
};

constexpr int block_cells = on_gpu ? 32 : 256;

struct Lines {
  Matrix<const LinePlace> places;  ///< (dimensions, subspaces)
  Vector<const int> starts;
  Vector<const Block> blocks;
  /// A hat with so many finer depths on its line overlaps too many hats for one thread of a GPU.
  int long_depths = INT32_MAX;
};

/// What one depth of a line adds to a block of cells.
struct Term {
  LinePlace place;
  int depth;
  const LineMatrix::Run* runs;  ///< For that depth, `run_stride` apart, from the block's first hat on.
  int run_stride;
  const double* values;
  const double* __restrict__ source;

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION LineMatrix::Run run_of(int cell) const {
    return runs[(cell >> place.shift & ((1 << place.depth) - 1)) * run_stride];
  }
  /// The first of the values that a cell's `run` multiplies. They lie 2^shift apart.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION const double* column_of(int cell,
                                                                    const LineMatrix::Run& run) const {
    const int high = cell >> (place.shift + place.depth);
    return source + (((high << depth) + run.first_cell) << place.shift | (cell & ((1 << place.shift) - 1)));
  }

  /// Adds to the cells from `begin` to `end`. `Width` in a row lie on parallel lines, and share a matrix row.
  template <int Width>
  KOKKOS_FORCEINLINE_FUNCTION void add(double* __restrict__ target, int begin, int end, int step) const {
    const int shift = place.shift;
    for (int cell = begin; cell < end; cell += Width * step) {
      const LineMatrix::Run run = run_of(cell);
      const double* column = column_of(cell, run);
      const double* row = values + run.first_value;
      double sums[Width] = {};
      int i = 0;
      // A lone sum would wait for each load and addition in turn.
      for (; Width == 1 && i + 8 <= run.count; i += 8) {
        const auto pair = [&](int j) {
          return row[i + j] * column[(i + j) << shift] + row[i + j + 1] * column[(i + j + 1) << shift];
        };
        sums[0] += (pair(0) + pair(2)) + (pair(4) + pair(6));
      }
      MINICLUST_NO_UNROLL
      for (; i < run.count; ++i) {
        MINICLUST_VECTORIZE
        for (int line = 0; line < Width; ++line) sums[line] += row[i] * column[(i << shift) + line];
      }
      MINICLUST_VECTORIZE
      for (int line = 0; line < Width; ++line) target[cell + line] += sums[line];
    }
  }
};

KOKKOS_FORCEINLINE_FUNCTION Term make_term(const Lines& lines, const LinePlace& place, int depth,
                                           const LineMatrix& matrix, const double* x) {
  return {place,
          depth,
          &matrix.runs((1 << place.depth) - 1, depth),
          matrix.runs.extent_int(1),
          matrix.values.data(),
          x + lines.starts(place.first_subspace + depth)};
}

/// The part of a sweep that sweep_short leaves out. A team sums for each of the `cells`, which are blocks of
/// one.
void sweep_long(const ExecSpace& exec, const Lines& lines, const Vector<const Block>& cells, int direction,
                const LineMatrix& matrix, const Vector<const double>& x, const Vector<double>& y,
                bool accumulate) {
  Kokkos::parallel_for(
      "miniclust::solve::sweep_long", Teams(exec, cells.extent_int(0), on_gpu ? 128 : 1),
      KOKKOS_LAMBDA(const Team& team) {
        const TeamThreads threads{team};
        const Block block = cells(team.league_rank());
        const LinePlace place = lines.places(direction, block.subspace);
        double sum = 0;
        for (int depth = matrix.reads_coarser ? 0 : place.depth; depth <= place.top_depth; ++depth) {
          const Term term = make_term(lines, place, depth, matrix, x.data());
          const LineMatrix::Run run = term.run_of(block.first_cell);
          const double* column = term.column_of(block.first_cell, run);
          MINICLUST_UNROLL_SHORT
          for (int i = threads.rank(); i < run.count; i += threads.size())
            sum += term.values[run.first_value + i] * column[i << place.shift];
        }
        sum = threads.sum(sum);
        double& target = y(block.first_point + block.first_cell);
        if (threads.rank() == 0) target = accumulate ? target + sum : sum;
      });
}

/// Applies `matrix` along every line in `direction`: y = M x, or y += M x.
void sweep_short(const ExecSpace& exec, const Lines& lines, int direction, const LineMatrix& matrix,
                 const Vector<const double>& x, const Vector<double>& y, bool accumulate) {
  constexpr int threads = on_gpu ? block_cells : 1;
  Kokkos::RangePolicy<ExecSpace, Kokkos::Schedule<Kokkos::Dynamic>> policy(exec, 0,
                                                                           lines.blocks.size() * threads);
  if (!on_gpu) policy.set_chunk_size(16);
  Kokkos::parallel_for(
      "miniclust::solve::sweep", policy, KOKKOS_LAMBDA(std::int64_t thread) {
        const Block block = lines.blocks(thread / threads);
        const LinePlace place = lines.places(direction, block.subspace);
        const int begin = block.first_cell + static_cast<int>(thread % threads);
        const int end = block.first_cell + block.cells;
        double* __restrict__ target = y.data() + block.first_point;
        const int first_depth = matrix.reads_coarser ? 0 : place.depth;
        const int last_depth = matrix.reads_finer ? place.top_depth : place.depth;
        if (last_depth - place.depth >= lines.long_depths) return;
        if (!accumulate)
          for (int cell = begin; cell < end; cell += threads) target[cell] = 0;

        for (int depth = first_depth; depth <= last_depth; ++depth) {
          const Term term = make_term(lines, place, depth, matrix, x.data());
          if (place.depth == 0 && depth == 0) {
            // Most subspaces are at depth 0, where all cells share an entry of the matrix.
            const double value = term.runs->count > 0 ? term.values[term.runs->first_value] : 0;
            for (int cell = begin; cell < end; cell += threads) target[cell] += value * term.source[cell];
          } else if (on_gpu || place.shift == 0) {
            term.add<1>(target, begin, end, threads);
          } else if (place.shift == 1) {
            term.add<2>(target, begin, end, threads);
          } else if (place.shift == 2) {
            term.add<4>(target, begin, end, threads);
          } else {
            term.add<8>(target, begin, end, threads);
          }
        }
      });
}

class SweptMassMatrix : public MassMatrix {
 public:
  SweptMassMatrix(const ExecSpace& exec, const Grid& grid, SweepScheme scheme, bool by_teams)
      : dimensions_(grid.dimensions()) {
    const Entries entries = find_lines(exec, grid, by_teams ? 7 : INT32_MAX);
    const int depths = grid.max_depth() + 1;
    const double up_down_entries = entries.up_down / dimensions_ * (std::ldexp(1.5, dimensions_) - 1) / 2;
    const double factoring = std::pow(8.0, depths) / 6 / 50;  // Spread over the products of a solve.
    factored_ = scheme == SweepScheme::cheaper ? entries.factored + factoring < up_down_entries
                                               : scheme == SweepScheme::factored;
    flops_ = 2 * (factored_ ? entries.factored : up_down_entries);
    if (factored_) {
      std::tie(down_, up_) = factor_line_mass_matrix(exec, depths);
    } else {
      up_ = line_mass_matrix(exec, depths, true, false);
      down_ = line_mass_matrix(exec, depths, false, true);
      whole_ = line_mass_matrix(exec, depths, true, true);
    }
    for (int i = 0; i < (factored_ ? 1 : dimensions_ - 1); ++i)
      spare_.push_back(make_vector<double>(exec, "miniclust::solve::spare", grid.points()));
  }

  void apply(const Context& context, const Vector<const double>& x, const Vector<double>& product,
             StageRecord& work) const override {
    if (factored_)
      apply_factors(context.exec, x, product);
    else
      apply_up_down(context.exec, 0, x, product, false);
    work.flops += flops_;
    work.bytes += 2.0 * sizeof(double) * static_cast<double>(x.size()) *
                  (factored_ ? 2 * dimensions_ : std::ldexp(1.5, dimensions_) - 2);
  }

 private:
  /// Matrix entries met by a sweep up and a sweep down in every direction.
  struct Entries {
    double factored = 0;
    double up_down = 0;
  };

  Entries find_lines(const ExecSpace& exec, const Grid& grid, int long_depths) {
    const int subspaces = grid.subspaces();
    std::vector<LinePlace> places(static_cast<std::size_t>(dimensions_) * subspaces);
    std::vector<int> starts;
    std::vector<Block> blocks;
    Entries entries;
    for (int s = 0; s < subspaces; ++s) {
      const auto size = static_cast<int>(grid.size(s));
      for (int cell = 0; cell < size; cell += block_cells)
        blocks.push_back({s, static_cast<int>(grid.first(s)), cell, std::min(block_cells, size - cell)});
      for (int j = 0, shift = 0; j < dimensions_; shift += grid.depths(s)[j++]) {
        if (grid.depths(s)[j] > 0) continue;
        const auto first = static_cast<int>(starts.size());
        for (int t = s; t != Grid::none; t = grid.finer(t, j))
          starts.push_back(static_cast<int>(grid.first(t)));
        const int top = static_cast<int>(starts.size()) - first - 1;
        for (int t = s, depth = 0; depth <= top; t = grid.finer(t, j), ++depth)
          places[static_cast<std::size_t>(j) * subspaces + t] = {first, depth, top, shift};
        const double length = (2 << top) - 1;
        entries.factored += size * length * (length + 1);
        entries.up_down += size * length * (2 * top + 2);
      }
    }
    lines_ = {to_device(exec, "miniclust::solve::places", places, subspaces),
              to_device(exec, "miniclust::solve::starts", starts),
              to_device(exec, "miniclust::solve::blocks", blocks), long_depths};
    for (int j = 0; j < dimensions_; ++j) {
      blocks.clear();
      for (int s = 0; s < subspaces; ++s) {
        const LinePlace& place = places[static_cast<std::size_t>(j) * subspaces + s];
        for (int cell = 0; place.top_depth - place.depth >= long_depths && cell < grid.size(s); ++cell)
          blocks.push_back({s, static_cast<int>(grid.first(s)), cell, 1});
      }
      long_cells_.emplace_back(to_device(exec, "miniclust::solve::long_cells", blocks));
    }
    return entries;
  }

  void sweep(const ExecSpace& exec, int direction, const LineMatrix& matrix, const Vector<const double>& x,
             const Vector<double>& y, bool accumulate = false) const {
    sweep_short(exec, lines_, direction, matrix, x, y, accumulate);
    if (matrix.reads_finer && long_cells_[direction].size() > 0)
      sweep_long(exec, lines_, long_cells_[direction], direction, matrix, x, y, accumulate);
  }

  void apply_factors(const ExecSpace& exec, Vector<const double> x, const Vector<double>& product) const {
    for (int step = 0; step < 2 * dimensions_; ++step) {
      const Vector<double>& target = step % 2 == 0 ? spare_[0] : product;
      sweep(exec, step % dimensions_, step < dimensions_ ? up_ : down_, x, target);
      x = target;
    }
  }

  /// B in the directions from `direction` on. Sweeps toward coarser hats come first and the others
  /// last, so that no value passes through a subspace that the grid lacks.
  void apply_up_down(const ExecSpace& exec, int direction, const Vector<const double>& x,
                     const Vector<double>& product, bool accumulate) const {
    // The last direction has the most sweeps, and the most parallel lines side by side.
    if (direction == dimensions_ - 1) {
      sweep(exec, direction, whole_, x, product, accumulate);
      return;
    }
    const Vector<double>& spare = spare_[direction];
    sweep(exec, direction, up_, x, spare);
    apply_up_down(exec, direction + 1, spare, product, accumulate);
    apply_up_down(exec, direction + 1, x, spare, false);
    sweep(exec, direction, down_, spare, product, true);
  }

  int dimensions_;
  bool factored_ = true;
  double flops_ = 0;
  Lines lines_;
  std::vector<Vector<const Block>> long_cells_;  ///< In each direction.
  LineMatrix up_;
  LineMatrix down_;
  LineMatrix whole_;
  std::vector<Vector<double>> spare_;
};

}  // namespace

std::unique_ptr<MassMatrix> make_swept_mass_matrix(const ExecSpace& exec, const Grid& grid,
                                                   SweepScheme scheme, bool by_teams) {
  return std::make_unique<SweptMassMatrix>(exec, grid, scheme, by_teams);
}

}  // namespace miniclust
