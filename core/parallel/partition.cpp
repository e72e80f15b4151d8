#include "core/parallel/router.hpp"

#include <algorithm>

#include "core/portable/distinct.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {
namespace {

/// Cuts are placed by a sample that stays on its ranks. This many points a rank balance to about 1%.
constexpr GlobalId sample_per_rank = 16384;

/// The ranks from `begin` to `end`, and the points of this rank's sample that fall to them.
struct Part {
  int begin = 0;
  int end = 0;
  std::vector<std::size_t> members;

  [[nodiscard]] int middle() const { return (begin + end) / 2; }
};

/// Points whose key along `axis` is at least `key` go to the upper ranks. Cuts are indexed by the first of
/// those.
struct Cut {
  std::uint64_t key = 0;
  int axis = 0;
};

/// Orders points by one coordinate. The hash breaks ties, so that a plane full of points can be cut.
template <class Real>
KOKKOS_INLINE_FUNCTION std::uint64_t cut_key(Real coordinate, std::uint64_t hash) {
  return static_cast<std::uint64_t>(ordered_bits(static_cast<float>(coordinate))) << 32U | hash >> 32U;
}

template <class Real>
std::vector<Real> draw_sample(const Context& context, const Matrix<const Real>& points) {
  const auto count = static_cast<GlobalId>(points.extent(0));
  const GlobalId stride = 1 + context.comm.sum(count) / (sample_per_rank * context.comm.size());
  std::vector<LocalId> rows;
  for (GlobalId first = 0; first < count; first += stride)
    rows.push_back(static_cast<LocalId>(
        std::min<GlobalId>(count - 1, first + static_cast<GlobalId>(mix_bits(first) % stride))));
  const auto chosen = to_device(context.exec, "miniclust::partition::sample", rows);
  return to_host(context.exec, gather(context.exec, "miniclust::partition::sample", points, chosen));
}

/// For each part, the axis of greatest variance.
template <class Real>
std::vector<int> choose_axes(const Communicator& comm, const std::vector<Part>& parts,
                             const std::vector<Real>& sample, int width) {
  std::vector<double> moments(parts.size() * width * 3, 0.0);
  for (std::size_t p = 0; p < parts.size(); ++p) {
    for (const std::size_t member : parts[p].members) {
      for (int j = 0; j < width; ++j) {
        const double x = sample[member * width + j];
        double* sums = &moments[(p * width + j) * 3];
        sums[0] += 1;
        sums[1] += x;
        sums[2] += x * x;
      }
    }
  }
  comm.all_reduce(std::span(moments), Combine::sum);
  std::vector<int> axes(parts.size(), 0);
  for (std::size_t p = 0; p < parts.size(); ++p) {
    const auto spread = [&](int j) {
      const double* sums = &moments[(p * width + j) * 3];
      return sums[0] * sums[2] - sums[1] * sums[1];
    };
    for (int j = 1; j < width; ++j)
      if (spread(j) > spread(axes[p])) axes[p] = j;
  }
  comm.broadcast(std::span(axes), 0);  // Floating-point sums need not agree between ranks.
  return axes;
}

/// For each part, the greatest key with at most the lower ranks' share of all ranks' `keys` below it.
std::vector<std::uint64_t> find_quantiles(const Communicator& comm, const std::vector<Part>& parts,
                                          std::vector<std::vector<std::uint64_t>> keys) {
  std::vector<GlobalId> totals;
  for (auto& list : keys) {
    std::sort(list.begin(), list.end());
    totals.push_back(static_cast<GlobalId>(list.size()));
  }
  comm.all_reduce(std::span(totals), Combine::sum);
  std::vector<std::uint64_t> quantiles(parts.size(), 0);
  std::vector<GlobalId> below(parts.size());
  for (std::uint64_t bit = std::uint64_t{1} << 63U; bit >= 1U << 16U; bit >>= 1U) {
    for (std::size_t p = 0; p < parts.size(); ++p)
      below[p] = std::lower_bound(keys[p].begin(), keys[p].end(), quantiles[p] | bit) - keys[p].begin();
    comm.all_reduce(std::span(below), Combine::sum);
    for (std::size_t p = 0; p < parts.size(); ++p)
      if (below[p] * (parts[p].end - parts[p].begin) <= totals[p] * (parts[p].middle() - parts[p].begin))
        quantiles[p] |= bit;
  }
  return quantiles;
}

template <class Real>
std::vector<Cut> place_cuts(const Communicator& comm, const std::vector<Real>& sample, int width) {
  std::vector<Cut> cuts(comm.size());
  std::vector<Part> parts{{0, comm.size(), {}}};
  for (std::size_t member = 0; member < sample.size() / width; ++member) parts[0].members.push_back(member);
  while (true) {
    std::erase_if(parts, [](const Part& part) { return part.end - part.begin == 1; });
    if (parts.empty()) return cuts;
    const std::vector<int> axes = choose_axes(comm, parts, sample, width);
    std::vector<std::vector<std::uint64_t>> keys(parts.size());
    for (std::size_t p = 0; p < parts.size(); ++p)
      for (const std::size_t member : parts[p].members)
        keys[p].push_back(
            cut_key(sample[member * width + axes[p]], hash_row(&sample[member * width], width)));
    const std::vector<std::uint64_t> quantiles = find_quantiles(comm, parts, keys);

    std::vector<Part> halves;
    for (std::size_t p = 0; p < parts.size(); ++p) {
      const Part& part = parts[p];
      cuts[part.middle()] = {quantiles[p], axes[p]};
      halves.push_back({part.begin, part.middle(), {}});
      halves.push_back({part.middle(), part.end, {}});
      for (std::size_t i = 0; i < part.members.size(); ++i)
        halves[2 * p + (keys[p][i] < quantiles[p] ? 0 : 1)].members.push_back(part.members[i]);
    }
    parts = std::move(halves);
  }
}

}  // namespace

template <class Real>
Vector<int> partition_points(const Context& context, const Matrix<const Real>& points) {
  const ExecSpace& exec = context.exec;
  const int width = points.extent_int(1);
  const int ranks = context.comm.size();
  const auto cuts = to_device(exec, "miniclust::partition::cuts",
                              place_cuts(context.comm, draw_sample(context, points), width));
  return tabulate<int>(
      exec, "miniclust::partition::owners", points.extent(0), KOKKOS_LAMBDA(std::int64_t i) {
        const std::uint64_t hash = hash_row(&points(i, 0), width);
        int begin = 0;
        for (int end = ranks; end - begin > 1;) {
          const int middle = (begin + end) / 2;
          (cut_key(points(i, cuts(middle).axis), hash) < cuts(middle).key ? end : begin) = middle;
        }
        return begin;
      });
}

MINICLUST_INSTANTIATE(partition_points);

}  // namespace miniclust
