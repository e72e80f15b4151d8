#include "core/pic/sparse_affinity.hpp"

#include "core/numerics/quantizer.hpp"
#include "core/portable/packs.hpp"

namespace miniclust {
namespace {

constexpr int batch = 4;  ///< Rows are padded to a multiple of this.

/// Neighbours mostly lie within so many rows, in an order that a CPU's own prefetcher does not follow.
constexpr int rows_ahead = 384;

/// The arcs, row by row, and within a row by their columns' keys and then by their own numbers.
struct SortedArcs {
  static constexpr int arc_bits = 31;

  Vector<LocalId> ends;  ///< (rows) Of each row's stretch of `codes`.
  /// (arcs) The key above the number. Keys beyond 32 bits may collide, which only leaves some repeated arcs
  /// as separate entries.
  Vector<std::int64_t> codes;

  [[nodiscard]] KOKKOS_FUNCTION static std::int64_t code(GlobalId key, std::int64_t arc) {
    return std::int64_t{static_cast<std::uint32_t>(key)} << arc_bits | arc;
  }
  [[nodiscard]] KOKKOS_FUNCTION LocalId arc(LocalId place) const {
    return static_cast<LocalId>(codes(place) & ((std::int64_t{1} << arc_bits) - 1));
  }
  [[nodiscard]] KOKKOS_FUNCTION LocalId begin(std::int64_t row) const { return row > 0 ? ends(row - 1) : 0; }
};

/// Sorts up to `most` different codes by counting the lesser ones, which needs no branch.
template <int most>
KOKKOS_INLINE_FUNCTION void sort_by_counting(std::int64_t* codes, int count) {
  std::int64_t own[most];
  std::int64_t places[most] = {};
  for (int i = 0; i < most; ++i) own[i] = i < count ? codes[i] : 0;
  for (int other = 0; other < count; ++other) {
    const std::int64_t code = codes[other];
    for (int i = 0; i < most; ++i) places[i] += code < own[i] ? 1 : 0;
  }
  for (int i = 0; i < count; ++i) codes[places[i]] = own[i];
}

/// Shell's sort takes the rows that are too long for counting. Kokkos Kernels' sort_crs_graph would triple
/// the stage's time on a CPU.
KOKKOS_INLINE_FUNCTION void sort_row(std::int64_t* codes, int count) {
  constexpr int short_row = on_gpu ? 16 : 32;
  if (count <= short_row) return sort_by_counting<short_row>(codes, count);
  int gap = 1;
  while (gap < count / 9) gap = 3 * gap + 1;
  for (; gap > 0; gap /= 3) {
    for (int i = gap; i < count; ++i) {
      const std::int64_t code = codes[i];
      int place = i;
      for (; place >= gap && code < codes[place - gap]; place -= gap) codes[place] = codes[place - gap];
      codes[place] = code;
    }
  }
}

SortedArcs sort_arcs(const ExecSpace& exec, const Halo& halo, const Vector<const GlobalId>& slot_keys,
                     const Vector<const GlobalId>& from, const Vector<const LocalId>& targets) {
  const SortedArcs sorted{make_filled<LocalId>(exec, "miniclust::sparse_affinity::ends", halo.owned(), 0),
                          make_vector<std::int64_t>(exec, "miniclust::sparse_affinity::codes", from.size())};
  const GlobalId first = halo.first();
  Kokkos::parallel_for(
      "miniclust::sparse_affinity::count", range(exec, from.size()),
      KOKKOS_LAMBDA(std::int64_t arc) { Kokkos::atomic_inc(&sorted.ends(from(arc) - first)); });
  exclusive_sum(exec, sorted.ends);
  Kokkos::parallel_for(
      "miniclust::sparse_affinity::deal", range(exec, from.size()), KOKKOS_LAMBDA(std::int64_t arc) {
        sorted.codes(Kokkos::atomic_fetch_add(&sorted.ends(from(arc) - first), 1)) =
            SortedArcs::code(slot_keys(targets(arc)), arc);
      });
  Kokkos::parallel_for(
      "miniclust::sparse_affinity::sort", range(exec, halo.owned()), KOKKOS_LAMBDA(std::int64_t row) {
        sort_row(sorted.codes.data() + sorted.begin(row), sorted.ends(row) - sorted.begin(row));
      });
  return sorted;
}

/// Fills the rows of `graph`, and its degrees unless it has them. The ranks decide whether an edge comes as
/// one arc or as two halves, and in what order a coarse graph's repeats come. Neither changes a bit.
template <class Real>
void compress(const ExecSpace& exec, const SortedArcs& arcs, const Vector<const LocalId>& targets,
              const Vector<const double>& weights, SparseAffinity<Real>& graph) {
  const std::int64_t rows = graph.owned();
  const auto starts = graph.starts =
      make_filled<LocalId>(exec, "miniclust::sparse_affinity::starts", rows + 1, 0);
  Kokkos::parallel_reduce(
      "miniclust::sparse_affinity::measure", range(exec, rows),
      KOKKOS_LAMBDA(std::int64_t row, std::int64_t& entries) {
        LocalId count = arcs.begin(row) < arcs.ends(row) ? 1 : 0;
        for (LocalId i = arcs.begin(row) + 1; i < arcs.ends(row); ++i)
          count += targets(arcs.arc(i)) != targets(arcs.arc(i - 1)) ? 1 : 0;
        starts(row) = ceil_div(count, batch) * batch;
        entries += count;
      },
      graph.entries);
  const LocalId padded = exclusive_sum(exec, starts);

  const bool has_degree = graph.degree.size() > 0;
  if (!has_degree) graph.degree = make_vector<double>(exec, "miniclust::sparse_affinity::degree", rows);
  const auto degree = graph.degree;
  const auto columns = graph.columns =
      make_vector<LocalId>(exec, "miniclust::sparse_affinity::columns", padded);
  const auto values = graph.values = make_vector<Real>(exec, "miniclust::sparse_affinity::values", padded);
  Kokkos::parallel_for(
      "miniclust::sparse_affinity::fill", range(exec, rows), KOKKOS_LAMBDA(std::int64_t row) {
        const LocalId end = arcs.ends(row);
        const Quantizer quantize = has_degree ? Quantizer(degree(row)) : Quantizer();
        const auto add_repeats = [&](LocalId& i) {
          double sum = 0;
          for (const LocalId target = targets(arcs.arc(i)); i < end && targets(arcs.arc(i)) == target; ++i)
            sum += quantize(weights(arcs.arc(i)));
          return sum;
        };
        double total = has_degree ? degree(row) : 0;
        for (LocalId i = arcs.begin(row); i < end && !has_degree;) total += add_repeats(i);
        degree(row) = total;
        LocalId place = starts(row);
        for (LocalId i = arcs.begin(row); i < end; ++place) {
          columns(place) = targets(arcs.arc(i));
          values(place) = static_cast<Real>(add_repeats(i) / total);
        }
        for (; place < starts(row + 1); ++place) {
          columns(place) = static_cast<LocalId>(row);
          values(place) = 0;
        }
      });
}

/// L x is summed from differences between neighbours. That is exact for a constant, so eigenvalues of
/// L near 1e-7 survive single precision; x - W x from a library's product would lose them, and Kokkos
/// Kernels' spmv takes four times as long on a CPU. With `whole`, a row is one group of `count` columns.
template <int count, bool whole, class Real>
void advance_columns(const ExecSpace& exec, const SparseAffinity<Real>& graph, const Step<Real>& step) {
  const LocalId* starts = graph.starts.data();
  const LocalId* columns = graph.columns.data();
  const Real* values = graph.values.data();
  const Real* x = step.x.data();
  Real* velocities = step.velocity.data();
  Real* next = step.next.data();
  const Real shift = step.shift;
  const Real gain = step.gain;
  const std::int64_t any_width = step.x.extent(1);
  // A GPU thread takes one group of a row's columns; a CPU thread takes them all in turn.
  const std::int64_t parts = on_gpu ? any_width / count : 1;
  Kokkos::parallel_for(
      "miniclust::sparse_affinity::advance", range(exec, graph.owned() * parts),
      KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t width = whole ? count : any_width;
        const std::int64_t threads = on_gpu ? parts : 1;
        const std::int64_t row = item / threads;
        for (std::int64_t first = item % threads * count; first < width; first += threads * count) {
          using Part = Packs<Real, count>;
          const std::int64_t place = row * width + first;
          const Part mine = Part::load(x + place);
          prefetch<count>(x + place + rows_ahead * width);
          auto sum = Part::filled(0);
          const std::int64_t end = starts[row + 1];
          for (std::int64_t entry = starts[row]; entry < end; entry += batch) {
            const auto column = read_values<batch>(columns + entry);
            const auto value = read_values<batch>(values + entry);
            const auto difference = [&](int i) { return Part::load(x + first + column[i] * width) - mine; };
            const Part a = difference(0);
            const Part b = difference(1);
            const Part c = difference(2);
            const Part d = difference(3);
            sum = Part::from([&](int p) {
              auto terms = value[0] * a.pack[p];
              terms = terms + value[1] * b.pack[p];
              terms = terms + value[2] * c.pack[p];
              return sum.pack[p] + (terms + value[3] * d.pack[p]);
            });
          }
          const Part velocity =
              Part::load(velocities + place) + Part::filled(gain) * (Part::filled(shift) * mine + sum);
          velocity.store(velocities + place);
          (mine + velocity).store(next + place);
        }
      });
}

}  // namespace

template <class Real>
SparseAffinity<Real>::SparseAffinity(const Context& context, const Vector<const GlobalId>& vertex_keys,
                                     Arcs&& arcs, const Vector<double>& loop_degree) {
  this->keys = vertex_keys;
  this->degree = loop_degree;
  check_local_count(context.comm, static_cast<GlobalId>(arcs.from.size()));
  if (context.comm.size() > 1) {
    const Router router = route_to_owners(context, context.comm.offsets(this->owned()), arcs.from);
    arcs.from = router.forward(context, arcs.from);
    arcs.to = router.forward(context, arcs.to);
    arcs.weight = router.forward(context, arcs.weight);
  }
  check_local_count(context.comm, static_cast<GlobalId>(arcs.to.size()) + batch * this->owned());
  const auto targets =
      make_vector<LocalId>(context.exec, "miniclust::sparse_affinity::targets", arcs.to.size());
  halo = Halo(context, this->owned(), std::exchange(arcs.to, {}), targets);
  this->slots = halo.slots();
  const SortedArcs sorted = sort_arcs(context.exec, halo, halo.with_ghosts(context, vertex_keys),
                                      std::exchange(arcs.from, {}), targets);
  compress(context.exec, sorted, targets, arcs.weight, *this);
  mean_row = context.comm.sum(entries) / std::max<GlobalId>(1, halo.total());
}

template <class Real>
void SparseAffinity<Real>::advance(const Context& context, const Step<Real>& step) const {
  halo.pull(context, step.x);
  with_column_count<Real>(step.x.extent_int(1), [&](auto count) {
    constexpr int group = decltype(count)::value;
    if (step.x.extent(1) == group)
      advance_columns<group, !on_gpu>(context.exec, *this, step);
    else
      advance_columns<group, false>(context.exec, *this, step);
  });
}

/// One vector: an FMA an entry; x and y. A block: a subtraction and an FMA an entry and five
/// operations a row; x and next once, the velocity twice.
template <class Real>
ProductWork SparseAffinity<Real>::work(int vectors) const {
  const auto rows = static_cast<double>(this->owned());
  const auto stored = static_cast<double>(entries);
  const double matrix = stored * (sizeof(LocalId) + sizeof(Real)) + rows * sizeof(LocalId);
  if (vectors == 1) return {2 * stored, matrix + 2 * rows * sizeof(Real)};
  return {(3 * stored + 5 * rows) * vectors, matrix + 4 * rows * vectors * sizeof(Real)};
}

template class SparseAffinity<float>;
template class SparseAffinity<double>;

}  // namespace miniclust
