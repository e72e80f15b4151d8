#pragma once

#include "core/neighbors/search_tree.hpp"
#include "core/parallel/halo.hpp"

namespace miniclust {

inline constexpr LocalId no_neighbor = -1;
/// In place of the first neighbour of a query that is left to a second pass. Its first distance bounds its
/// radius.
inline constexpr LocalId deferred_mark = -2;

/// One search of one rank's tree.
template <class Real>
struct Search {
  Matrix<const Real> queries{};  ///< (queries, d) Runs of leaf_size should lie close together.
  Vector<const Real> radii{};    ///< (queries) Squared, inclusive. Empty for no limit.
  bool own_points = false;       ///< Query i is the tree's point i, and not its own neighbour.
  /// A box is opened within this share of the squared radius. Below 1, the search is approximate.
  Real slack = 1;
  int packet_queries = leaf_size;  ///< Fewer spread a small search over more teams.
  Matrix<LocalId> neighbors{};     ///< (queries, k) The result: points of the tree, nearest first.
  Matrix<Real> distances{};        ///< (queries, k) Squared.
  /// (packets, 2) If given, a packet is compared with the leaves in its half-open span, and with no others.
  Matrix<const int> spans{};
  /// Whether to take the GPU's form of the walk. A CPU can run it too, for tests, on 6 to 8 columns.
  bool cooperative = on_gpu;

  void make_lists(const ExecSpace& exec, int k) {
    neighbors = make_matrix<LocalId>(exec, "miniclust::neighbors::graph", queries.extent(0), k);
    distances = make_matrix<Real>(exec, "miniclust::neighbors::distances", queries.extent(0), k);
  }
};

/// The squared distances to the last neighbours of those `queries`.
template <class Real>
static Vector<Real> radii_of(const ExecSpace& exec, const Matrix<Real>& distances,
                             const Vector<const LocalId>& queries) {
  return tabulate<Real>(
      exec, "miniclust::neighbors::radii", queries.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return distances(queries(i), distances.extent(1) - 1); });
}

/// Finds the exact k nearest points, ties going to the lower row, and adds the counted work to `work`.
/// `observer`, if given, hears of the progress of a long search.
template <class Real>
void search_tree(const ExecSpace& exec, const SearchIndex<Real>& tree, const Search<Real>& search,
                 StageRecord& work, Observer* observer = nullptr);

inline constexpr int most_lane_neighbors = 20;

/// The first pass of search_tree for the tree's own points, at a width of 2 or 3. It defers the queries whose
/// last neighbours it cannot tell apart. Adds the leaves and nodes that queries meet to `counts(1)` and
/// `counts(2)`.
template <class Real>
void search_by_lanes(const ExecSpace& exec, const SearchTree<Real>& tree, const Search<Real>& search,
                     const Vector<std::int64_t>& counts, Observer* observer);

/// Puts a point into a list of k, sorted by distance and then row, if it belongs there.
/// The list's entries lie `stride` apart; `row_of` gives an entry's row.
template <class Real, class Id, class RowOf>
KOKKOS_FORCEINLINE_FUNCTION void insert_neighbor(Real* distances, Id* neighbors, int k, int stride,
                                                 Real distance, Id point, const RowOf& row_of) {
  const auto precedes = [&](int place) {
    const Real other = distances[place];
    return distance < other || (distance == other && (neighbors[place] == no_neighbor ||
                                                      row_of(point) < row_of(neighbors[place])));
  };
  int place = (k - 1) * stride;
  if (!precedes(place)) return;
  for (; place > 0 && precedes(place - stride); place -= stride) {
    distances[place] = distances[place - stride];
    neighbors[place] = neighbors[place - stride];
  }
  distances[place] = distance;
  neighbors[place] = point;
}

/// Deals this rank's points into random buckets of nearby points, compares all pairs in each, and adds what
/// is nearer to the lists of `search`, whose queries are those points. Round 0 starts the lists, and each
/// round has other buckets.
template <class Real>
void search_buckets(const ExecSpace& exec, const Search<Real>& search, const Vector<const GlobalId>& rows,
                    int round, StageRecord& work);

/// Completes `search`, which holds the neighbours in this rank's tree, with those in the other ranks'
/// trees. A query goes only to ranks whose boxes its radius reaches. Afterwards `search.neighbors`
/// holds slots of the returned halo.
template <class Real>
Halo search_other_ranks(const Context& context, const SearchIndex<Real>& tree, const Search<Real>& search,
                        StageRecord& work);

}  // namespace miniclust
