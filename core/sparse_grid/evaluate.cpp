#include "core/sparse_grid/operators.hpp"

#include <algorithm>

#include "core/portable/device.hpp"
#include "core/portable/table_lookup.hpp"
#include "core/sparse_grid/hats.hpp"

namespace miniclust {
namespace {

/// A panel's upper halves, which a thread keeps in registers, and its rows.
struct PanelHead {
  Half uppers[panel_width];
  int cells_before[panel_width];  ///< In the earlier upper halves.
  int width;
  int first_piece;
  int end_piece;
};

/// A run of a panel's rows. A sum is always taken piece by piece, so that it comes out the same
/// when a small batch spreads its pieces over teams.
struct Piece {
  int panel;
  int first_row;
  int end_row;
};
constexpr int piece_rows = 32;

/// A row's subspaces lie one after another in the coefficient table, from `first` on.
struct PanelRow {
  Half lower;
  int width;
  int first;
};

struct Copy {
  std::int64_t from;
  std::int64_t to;
  std::int64_t count;
};

template <class Real>
struct Tables {
  Vector<const HalfFactor> factors;
  Vector<const PanelHead> heads;
  Vector<const Piece> pieces;
  Vector<const PanelRow> rows;
  Vector<const Real> coefficients;
};

template <class Real>
Vector<Real> arrange_coefficients(const ExecSpace& exec, const Vector<const double>& alpha,
                                  const std::vector<Copy>& list, std::int64_t size) {
  const auto table = make_filled<Real>(exec, "miniclust::evaluate::coefficients", size + lookup_padding, 0);
  const auto copies = to_device(exec, "miniclust::evaluate::copies", list);
  constexpr int threads = on_gpu ? 32 : 1;
  Kokkos::parallel_for(
      "miniclust::evaluate::arrange", range(exec, copies.size() * threads),
      KOKKOS_LAMBDA(std::int64_t thread) {
        const Copy copy = copies(thread / threads);
        for (std::int64_t i = thread % threads; i < copy.count; i += threads)
          table(copy.to + i) = static_cast<Real>(alpha(copy.from + i));
      });
  return table;
}

/// Calls `take` with the sum, less the points' bases, of each of some pieces of one panel.
template <class Real, class Take>
KOKKOS_FORCEINLINE_FUNCTION void sum_pieces(const Tables<Real>& tables, const PanelHead& head,
                                            int first_piece, int end_piece, const Real* prepared, int stride,
                                            const Take& take) {
  using Values = Pack<Real>;
  using Cells = Indices<Real>;
  // A lone lane indexes the whole table. SIMD lanes index each subspace, since small tables are faster.
  constexpr bool whole_table = pack_width<Real> == 1;
  Values ratios[panel_width];
  Cells cells[panel_width];
  MINICLUST_UNROLL
  for (int u = 0; u < panel_width; ++u) {
    const HalfValue<Real> upper =
        evaluate_half(tables.factors.data(), Half(head.uppers[u]), prepared, stride);
    ratios[u] = upper.ratio;
    cells[u] = static_cast<Cells>(upper.cell);
    if constexpr (whole_table) cells[u] += head.cells_before[u];
  }
  for (int piece = first_piece; piece < end_piece; ++piece) {
    Values sum(Real{0});
    const Piece rows = tables.pieces(piece);
    for (int r = rows.first_row; r < rows.end_row; ++r) {
      const PanelRow row = tables.rows(r);
      const HalfValue<Real> lower = evaluate_half(tables.factors.data(), row.lower, prepared, stride);
      auto lower_cell = static_cast<Cells>(lower.cell);
      if constexpr (whole_table) lower_cell += row.first;
      const Cells lower_cells(row.lower.cells);
      const Real* table = tables.coefficients.data();
      Values parts[2] = {Values(Real{0}), Values(Real{0})};
      const auto add = [&](int u) {
        const Real* start = whole_table ? table : table + row.first + head.cells_before[u] * row.lower.cells;
        const Values alpha =
            look_up(start, head.uppers[u].cells * row.lower.cells, cells[u] * lower_cells + lower_cell);
        parts[u % 2] = Kokkos::fma(ratios[u], alpha, parts[u % 2]);
      };
      if (row.width == panel_width) {
        MINICLUST_UNROLL
        for (int u = 0; u < panel_width; ++u) add(u);
      } else if (row.width == 1) {
        add(0);
      } else {
        MINICLUST_UNROLL
        for (int u = 0; u < panel_width - 1; ++u)
          if (u < row.width) add(u);
      }
      sum = Kokkos::fma(lower.ratio, parts[0] + parts[1], sum);
    }
    take(sum);
  }
}

template <class Real>
void sum_panels(const ExecSpace& exec, const Tables<Real>& tables, const Places<Real>& places,
                const Vector<Real>& values) {
  const int width = places.points.extent_int(1);
  const std::int64_t count = places.count();
  // A team takes a tile of places through one panel at a time, so that they share its coefficients.
  const std::size_t place_bytes = (2 * width + 2) * sizeof(Real);
  int tile = 256;
  while (tile > 16 && tile * place_bytes > std::min<std::size_t>(32'000, scratch_share(exec, 2))) tile /= 2;
  const auto tiles = static_cast<int>(ceil_div(count, tile));
  const int pieces = tables.pieces.extent_int(0);
  const bool spread = pieces > 1 && tiles * (on_gpu ? 8 * tile : 1) < exec.concurrency();
  const auto parts =
      spread ? make_matrix<Real>(exec, "miniclust::evaluate::parts", pieces, std::size_t{1} * tiles * tile)
             : Matrix<Real>();
  Teams policy(exec, spread ? tiles * pieces : tiles, on_gpu ? tile : 1);
  policy.set_scratch_size(0, Kokkos::PerTeam(tile * place_bytes + 64));
  Kokkos::parallel_for(
      "miniclust::evaluate::sum_panels", policy, KOKKOS_LAMBDA(const Team& team) {
        Real* bases = static_cast<Real*>(team.team_scratch(0).get_shmem_aligned(tile * place_bytes, 64));
        Real* sums = bases + tile;
        Real* prepared = sums + tile;
        const std::int64_t first = std::int64_t{tile} * (team.league_rank() % tiles);
        const int my_piece = team.league_rank() / tiles;
        const int size = static_cast<int>(Kokkos::min<std::int64_t>(tile, count - first));
        const int packs = ceil_div(size, pack_width<Real>);
        Kokkos::parallel_for(Kokkos::TeamThreadRange(team, packs * pack_width<Real>), [&](int p) {
          Real base = 1;
          for (int j = 0; j < width; ++j)
            base *= prepare_coordinate(places.coordinate(first + Kokkos::min(p, size - 1), j),
                                       prepared + 2 * j * tile + p, tile);
          bases[p] = base;
          sums[p] = 0;
        });
        const int first_panel = spread ? tables.pieces(my_piece).panel : 0;
        for (int panel = first_panel; panel < (spread ? first_panel + 1 : tables.heads.extent_int(0));
             ++panel) {
          team.team_barrier();
          const PanelHead& head = tables.heads(panel);
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, packs), [&](int pack) {
            const int p = pack * pack_width<Real>;
            sum_pieces(tables, head, spread ? my_piece : head.first_piece,
                       spread ? my_piece + 1 : head.end_piece, prepared + p, tile,
                       [&](const Pack<Real>& sum) { store_pack(load_pack(sums + p) + sum, sums + p); });
          });
        }
        team.team_barrier();
        Kokkos::parallel_for(Kokkos::TeamThreadRange(team, size), [&](int p) {
          if (spread) parts(my_piece, first + p) = sums[p];
          if (my_piece == 0) values(first + p) = spread ? bases[p] : bases[p] * sums[p];
        });
      });
  if (!spread) return;
  Kokkos::parallel_for(
      "miniclust::evaluate::sum_parts", range(exec, count), KOKKOS_LAMBDA(std::int64_t p) {
        Real sum = 0;
        for (int piece = 0; piece < pieces; ++piece) sum += parts(piece, p);
        values(p) *= sum;
      });
}

template <class Real>
class SubspaceDensity : public Density<Real> {
 public:
  SubspaceDensity(const ExecSpace& exec, const Grid& grid, const Vector<const double>& alpha) {
    const Panels panels = make_panels(grid);
    std::vector<PanelHead> heads;
    std::vector<Piece> pieces;
    std::vector<PanelRow> rows;
    std::vector<Copy> copies;
    std::int64_t size = 0;
    for (const Panel& panel : panels.panels) {
      PanelHead head{{}, {}, 0, static_cast<int>(pieces.size()), 0};
      const auto end_row = static_cast<int>(rows.size() + panel.rows.size());
      for (auto row = static_cast<int>(rows.size()); row < end_row; row += piece_rows)
        pieces.push_back({static_cast<int>(heads.size()), row, std::min(end_row, row + piece_rows)});
      head.end_piece = static_cast<int>(pieces.size());
      for (int cells = 0; const int upper : panel.uppers) {
        head.uppers[head.width] = panels.halves[upper];
        head.cells_before[head.width++] = std::exchange(cells, cells + panels.halves[upper].cells);
        flops_ += half_flops(panels.halves[upper]);
      }
      heads.push_back(head);
      for (const Panel::Row& row : panel.rows) {
        const Half& lower = panels.halves[row.lower];
        rows.push_back({lower, static_cast<int>(row.subspaces.size()), static_cast<int>(size)});
        flops_ += half_flops(lower) + 3 + 2.0 * rows.back().width;
        for (std::size_t u = 0; u < row.subspaces.size(); ++u) {
          const std::int64_t cells = std::int64_t{lower.cells} * head.uppers[u].cells;
          if (row.subspaces[u] != Grid::none) copies.push_back({grid.first(row.subspaces[u]), size, cells});
          size += cells;
        }
      }
    }
    if (size > INT32_MAX) throw std::length_error("the grid is too large to evaluate");
    tables_ = {to_device(exec, "miniclust::evaluate::factors", panels.factors),
               to_device(exec, "miniclust::evaluate::heads", heads),
               to_device(exec, "miniclust::evaluate::pieces", pieces),
               to_device(exec, "miniclust::evaluate::rows", rows),
               arrange_coefficients<Real>(exec, alpha, copies, size)};
  }

  [[nodiscard]] Vector<Real> evaluate(const ExecSpace& exec, const Places<Real>& places,
                                      StageRecord& work) const override {
    const auto values = make_vector<Real>(exec, "miniclust::evaluate::values", places.count());
    if (places.count() > 0) sum_panels(exec, tables_, places, values);
    const auto count = static_cast<double>(places.count());
    work.counts["evaluations"] += count;
    work.flops += count * flops_;
    work.bytes +=
        (count * (places.points.extent_int(1) + 1) + static_cast<double>(tables_.coefficients.size())) *
        sizeof(Real);
    return values;
  }

 private:
  Tables<Real> tables_;
  double flops_ = 0;  ///< For one place.
};

}  // namespace

template <class Real>
std::unique_ptr<Density<Real>> make_subspace_density(const ExecSpace& exec, const Grid& grid,
                                                     const Vector<const double>& alpha) {
  return std::make_unique<SubspaceDensity<Real>>(exec, grid, alpha);
}

MINICLUST_INSTANTIATE(make_subspace_density);

}  // namespace miniclust
