#include "core/neighbors/search.hpp"

#include <cmath>
#include <limits>

#include "core/portable/packs.hpp"
#include "core/portable/random.hpp"
#include "core/portable/select.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {
namespace {

constexpr int bucket_points = 1024;
constexpr int max_parts = 32;  ///< Into which one step splits a bucket.

/// The points in order of their buckets.
struct Buckets {
  Vector<LocalId> order;
  Vector<std::uint32_t> numbers;  ///< (points) Rising.
  int count = 1;

  /// The place of a bucket's first point.
  [[nodiscard]] KOKKOS_FUNCTION LocalId start(std::uint32_t bucket) const {
    return numbers(0) >= bucket ? 0 : find_interval(numbers.data(), numbers.extent_int(0), bucket - 1) + 1;
  }
};

/// (buckets, d) Estimated from a sample.
template <class Real>
Matrix<Real> find_centers(const ExecSpace& exec, const Matrix<const Real>& points, const Buckets& buckets) {
  const int width = points.extent_int(1);
  const auto centers = make_matrix<Real>(exec, "miniclust::buckets::centers", buckets.count, width);
  Kokkos::parallel_for(
      "miniclust::buckets::centers", range(exec, centers.size()), KOKKOS_LAMBDA(std::int64_t item) {
        constexpr int samples = 128;
        const auto bucket = static_cast<std::uint32_t>(item / width);
        const LocalId first = buckets.start(bucket);
        const std::int64_t size = buckets.start(bucket + 1) - first;
        Real sum = 0;
        for (int s = 0; s < samples && size > 0; ++s)
          sum += points(buckets.order(first + s * size / samples), item % width);
        centers.data()[item] = sum / samples;
      });
  return centers;
}

/// (buckets, (d + 1) x max_parts) Unit vectors from each bucket's centre to `parts` random points of it, and
/// in the last row the offsets that make their products zero at the centre.
template <class Real>
Matrix<Real> draw_directions(const ExecSpace& exec, const Matrix<const Real>& points, const Buckets& buckets,
                             int parts, int round) {
  const int width = points.extent_int(1);
  const Matrix<Real> centers = find_centers(exec, points, buckets);
  const auto directions = make_matrix<Real>(exec, "miniclust::buckets::directions", buckets.count,
                                            std::size_t{max_parts} * (width + 1));
  Kokkos::parallel_for(
      "miniclust::buckets::directions", range(exec, std::int64_t{buckets.count} * max_parts),
      KOKKOS_LAMBDA(std::int64_t item) {
        const auto bucket = static_cast<std::uint32_t>(item / max_parts);
        const LocalId first = buckets.start(bucket);
        const LocalId size = buckets.start(bucket + 1) - first;
        if (size == 0) return;
        const Real* pivot =
            &points(buckets.order(first + RandomStream(round, item, buckets.count).bits() % size), 0);
        const Real* center = &centers(bucket, 0);
        const Real squared = squared_distance(width, pivot, center);
        const Real scale = squared > 0 ? 1 / Kokkos::sqrt(squared) : 0;
        Real* direction = &directions(bucket, item % max_parts);
        Real offset = item % max_parts < parts ? 0 : -std::numeric_limits<Real>::infinity();
        for (int j = 0; j < width; ++j, direction += max_parts) {
          *direction = (pivot[j] - center[j]) * scale;
          offset -= *direction * center[j];
        }
        *direction = offset;
      });
  return directions;
}

/// Each point goes to the part in whose direction it lies farthest. Unlike a cut along one axis, that
/// uses every dimension.
template <class Real>
void split_buckets(const ExecSpace& exec, const Matrix<const Real>& points, int parts, int round,
                   Buckets& buckets) {
  const int width = points.extent_int(1);
  const Matrix<const Real> directions = draw_directions(exec, points, buckets, parts, round);
  const auto order = buckets.order;
  const auto numbers = buckets.numbers;
  Kokkos::parallel_for(
      "miniclust::buckets::split", range(exec, order.size()), KOKKOS_LAMBDA(std::int64_t i) {
        using Products = Packs<Real, max_parts>;
        const Real* table = &directions(numbers(i), 0);
        const Real* point = &points(order(i), 0);
        auto sums = Products::load(table + width * max_parts);
        for (int j = 0; j < width; ++j, table += max_parts)
          sums = sums.add_product(Products::filled(point[j]), Products::load(table));
        const auto products = sums.values();
        int best = 0;
        Real greatest = products[0];
        MINICLUST_UNROLL
        for (int part = 1; part < max_parts; ++part) {
          best = products[part] > greatest ? part : best;
          greatest = Kokkos::max(greatest, products[part]);
        }
        numbers(i) = numbers(i) * parts + best;
      });
  sort_by_key(exec, numbers, order);
  buckets.count *= parts;
}

template <class Real>
Buckets deal_into_buckets(const ExecSpace& exec, const Matrix<const Real>& points, int round) {
  Buckets buckets{make_sequence<LocalId>(exec, "miniclust::buckets::order", points.extent(0)),
                  make_filled<std::uint32_t>(exec, "miniclust::buckets::numbers", points.extent(0), 0)};
  const double wanted = static_cast<double>(points.extent(0)) / bucket_points;
  for (auto steps = static_cast<int>(std::ceil(std::log(wanted) / std::log(max_parts))); steps > 0; --steps) {
    const auto parts = static_cast<int>(std::lround(std::pow(wanted / buckets.count, 1.0 / steps)));
    split_buckets(exec, points, std::clamp(parts, 1, max_parts), round, buckets);
  }
  return buckets;
}

/// For each leaf, the leaves that hold its points' buckets. A bucket that did not split is cut short.
Matrix<int> find_spans(const ExecSpace& exec, const Buckets& buckets) {
  const std::int64_t count = buckets.order.size();
  const auto spans = make_matrix<int>(exec, "miniclust::buckets::spans", ceil_div(count, leaf_size), 2);
  constexpr int reach = 2 * bucket_points / leaf_size;
  Kokkos::parallel_for(
      "miniclust::buckets::spans", range(exec, spans.extent(0)), KOKKOS_LAMBDA(std::int64_t leaf) {
        const LocalId begin = buckets.start(buckets.numbers(leaf * leaf_size));
        const LocalId end =
            buckets.start(buckets.numbers(Kokkos::min((leaf + 1) * leaf_size, count) - 1) + 1);
        spans(leaf, 0) = Kokkos::max(begin / leaf_size, static_cast<int>(leaf) - reach);
        spans(leaf, 1) = Kokkos::min(ceil_div(end, leaf_size), static_cast<int>(leaf) + reach + 1);
      });
  return spans;
}

/// Adds the lists of `found`, whose point i is `order(i)`, to those of `search`.
template <class Real>
void merge_lists(const ExecSpace& exec, const Search<Real>& found, const Vector<const LocalId>& order,
                 const Vector<const GlobalId>& rows, const Search<Real>& search) {
  const int k = search.neighbors.extent_int(1);
  const auto news = found.neighbors;
  const auto new_distances = found.distances;
  const auto neighbors = search.neighbors;
  const auto distances = search.distances;
  Kokkos::parallel_for(
      "miniclust::buckets::merge", range(exec, order.size()), KOKKOS_LAMBDA(std::int64_t i) {
        LocalId* list = &neighbors(order(i), 0);
        for (int j = 0; j < k && news(i, j) != no_neighbor; ++j) {
          const LocalId point = order(news(i, j));
          bool known = false;
          for (int place = 0; place < k; ++place) known = known || list[place] == point;
          if (!known)
            insert_neighbor(&distances(order(i), 0), list, k, 1, new_distances(i, j), point,
                            [&](LocalId v) { return rows(v); });
        }
      });
}

}  // namespace

template <class Real>
void search_buckets(const ExecSpace& exec, const Search<Real>& search, const Vector<const GlobalId>& rows,
                    int round, StageRecord& work) {
  const Buckets buckets = deal_into_buckets(exec, search.queries, round);
  const auto order = buckets.order;
  Search<Real> found{.queries = gather(exec, "miniclust::buckets::points", search.queries, order),
                     .own_points = true,
                     .spans = find_spans(exec, buckets)};
  found.make_lists(exec, search.neighbors.extent_int(1));
  if (round == 0) {
    fill(exec, search.neighbors, no_neighbor);
    fill(exec, search.distances, std::numeric_limits<Real>::infinity());
  } else {
    found.radii = radii_of<Real>(exec, search.distances, order);
  }
  search_tree(exec,
              SearchIndex<Real>{build_leaves<Real>(exec, found.queries,
                                                   gather(exec, "miniclust::buckets::rows", rows, order))},
              found, work);
  merge_lists<Real>(exec, found, order, rows, search);
}

MINICLUST_INSTANTIATE(search_buckets);

}  // namespace miniclust
