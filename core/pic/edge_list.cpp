#include "core/pic/graphs.hpp"

#include <limits>

#include "core/portable/atomics.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

constexpr GlobalId none = std::numeric_limits<GlobalId>::max();

KOKKOS_INLINE_FUNCTION double weight_of(const EdgeList& list, std::int64_t edge) {
  return list.weights.extent(0) > 0 ? list.weights(edge) : 1;
}

KOKKOS_INLINE_FUNCTION bool joins(const EdgeList& list, std::int64_t edge) {
  return list.edges(edge, 0) != list.edges(edge, 1) && weight_of(list, edge) > 0;
}

double heaviest_weight(const Context& context, const EdgeList& list) {
  return context.comm.max(max_of<double>(
      context.exec, "miniclust::edge_list::heaviest", list.edges.extent(0),
      KOKKOS_LAMBDA(std::int64_t e) { return joins(list, e) ? weight_of(list, e) : 0; }));
}

void refuse_edge(const ExecSpace& exec, const EdgeList& list, GlobalId first, GlobalId edge) {
  const auto ends = to_host(exec, Vector<const GlobalId>(list.edges.data() + 2 * edge, 2));
  const std::string name = concat("edge ", first + edge, " (from ", ends[0], " to ", ends[1], ")");
  if (list.weights.extent(0) > 0) {
    const double weight = to_host(exec, Vector<const double>(list.weights.data() + edge, 1))[0];
    if (!(weight >= 0 && std::isfinite(weight)))
      throw InputError(concat(name, " has the weight ", weight, "; weights must be finite and not negative"));
  }
  throw InputError(concat(name, " names a vertex out of range; vertices are numbered from 0",
                          list.vertices > 0 ? concat(" to ", list.vertices - 1) : ""));
}

}  // namespace

GlobalId check_edges(const Context& context, const EdgeList& list) {
  const GlobalId limit = list.vertices > 0 ? list.vertices : none;
  GlobalId bad = none;
  GlobalId last = 0;
  Kokkos::parallel_reduce(
      "miniclust::edge_list::check", range(context.exec, list.edges.extent(0)),
      KOKKOS_LAMBDA(std::int64_t e, GlobalId& first_bad, GlobalId& largest) {
        const GlobalId low = Kokkos::min(list.edges(e, 0), list.edges(e, 1));
        const GlobalId high = Kokkos::max(list.edges(e, 0), list.edges(e, 1));
        const double weight = weight_of(list, e);
        if (low < 0 || high >= limit || weight < 0 || !Kokkos::isfinite(weight))
          first_bad = Kokkos::min(first_bad, e);
        largest = Kokkos::max(largest, high);
      },
      Kokkos::Min<GlobalId>(bad), Kokkos::Max<GlobalId>(last));
  const GlobalId first =
      context.comm.offsets(static_cast<GlobalId>(list.edges.extent(0)))[context.comm.rank()];
  context.comm.share_input_errors([&] {
    if (bad != none) refuse_edge(context.exec, list, first, bad);
  });
  if (heaviest_weight(context, list) <= 0)
    throw InputError("the graph has no edge of positive weight between two different vertices");
  return list.vertices > 0 ? list.vertices : context.comm.max(last) + 1;
}

Pieces find_pieces(const Context& context, const EdgeList& list, const Vector<const GlobalId>& keys,
                   int clusters) {
  const auto ends = make_matrix<LocalId>(context.exec, "miniclust::edge_list::ends", list.edges.extent(0), 2);
  const Halo halo(context, keys.size(), flat(list.edges), flat(ends));
  Kokkos::parallel_for(
      "miniclust::edge_list::skip_empty", range(context.exec, ends.extent(0)), KOKKOS_LAMBDA(std::int64_t e) {
        if (!joins(list, e)) ends(e, 0) = -1;
      });
  return find_pieces(context, halo, ends, keys, {}, clusters);
}

double measure_modularity(const Context& context, const EdgeList& list, const Vector<const Label>& labels,
                          int clusters) {
  const Vector<Label> ends = fetch_rows(context, labels, flat(list.edges));
  const double heaviest = heaviest_weight(context, list);
  // Each cluster's volume and the part of it that stays inside, in whole units, which add up in any order.
  const auto sums = make_matrix<GlobalId>(context.exec, "miniclust::edge_list::volumes", clusters, 2);
  fill(context.exec, sums, 0);
  add_by_key(
      context.exec, "miniclust::edge_list::volumes", ends.size(), sums,
      KOKKOS_LAMBDA(std::int64_t end, std::int64_t* terms) {
        terms[0] = joins(list, end / 2)
                       ? static_cast<std::int64_t>(weight_of(list, end / 2) / heaviest * 0x1p24)
                       : 0;
        terms[1] = ends(end) == ends(end ^ 1) ? terms[0] : 0;
        return ends(end);
      });
  const std::vector<GlobalId> volumes = all_reduce_to_host(context, sums, Combine::sum);
  double total = 0;
  double inside = 0;
  double squares = 0;
  for (std::size_t at = 0; at < volumes.size(); at += 2) {
    const auto volume = static_cast<double>(volumes[at]);
    total += volume;
    squares += volume * volume;
    inside += static_cast<double>(volumes[at + 1]);
  }
  return inside / total - squares / (total * total);
}

Arcs edge_arcs(const Context& context, const EdgeList& list, const Pieces* pieces) {
  const ExecSpace& exec = context.exec;
  Vector<Label> piece;  // Of both ends of each edge.
  if (pieces != nullptr && pieces->rows_aside > 0)
    piece = fetch_rows(context, pieces->piece, flat(list.edges));
  const double heaviest = heaviest_weight(context, list);
  const auto kept = select_indices<std::int64_t>(
      exec, "miniclust::edge_list::kept", list.edges.extent(0), KOKKOS_LAMBDA(std::int64_t e) {
        return joins(list, e) && (piece.extent(0) == 0 || piece(2 * e) != noise_label);
      });
  const Arcs arcs(exec, 2 * kept.size());
  Kokkos::parallel_for(
      "miniclust::edge_list::arcs", range(exec, 2 * kept.size()), KOKKOS_LAMBDA(std::int64_t arc) {
        const std::int64_t e = kept(arc / 2);
        const double weight =
            Kokkos::max(weight_of(list, e) / heaviest, double{Kokkos::Experimental::norm_min_v<double>});
        arcs.set(arc, list.edges(e, arc % 2), list.edges(e, 1 - arc % 2), weight);
      });
  return arcs;
}

}  // namespace miniclust
