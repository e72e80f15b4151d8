#include "core/numerics/column_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace miniclust {
namespace {

/// The share of a column at each end that has no say in its spread, so that strays cannot squeeze the rest.
constexpr double trimmed_share = 0.05;

class Quantiles {
 public:
  explicit Quantiles(const ColumnSample& sorted) : sorted_(sorted) {
    double total = 0;
    for (const auto& [value, rows] : sorted) totals_.push_back(total += static_cast<double>(rows));
  }
  double operator()(double share) const {
    return sorted_[std::ranges::lower_bound(totals_, share * totals_.back()) - totals_.begin()].first;
  }

 private:
  const ColumnSample& sorted_;
  std::vector<double> totals_;
};

/// The step to which a column was rounded, or 0, from the rising `gaps` between its values in `rows`
/// different rows. Rounding shows in rows that share a value, or in one gap that keeps recurring.
double find_step(const std::vector<double>& gaps, std::size_t rows) {
  const auto count = static_cast<double>(gaps.size());
  // The fewer ties there are, the more of the gaps span several steps.
  const double tied = 1 - (count + 1) / static_cast<double>(rows);
  if (tied >= 0.2) return gaps[static_cast<std::size_t>((count - 1) * tied / 2)];
  for (auto first = gaps.begin(), last = first; first != gaps.end(); ++first) {
    while (last != gaps.end() && *last <= 1.01 * *first) ++last;
    if (static_cast<double>(last - first) >= 3 + count / 10) return *first;
  }
  // A handful of different rows has no density to speak of, so each keeps its copies to itself.
  return rows <= 10 ? gaps.front() / 2 : 0;
}

double compress(const ColumnMap& map, double value) {
  return map.tail_scale > 0 ? std::asinh((value - map.tail_origin) / map.tail_scale) : value;
}

/// The variance of the logarithm of the column's density, from the distances between `quantiles`.
double unevenness(const std::vector<double>& quantiles, const ColumnMap& map) {
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 1; i < quantiles.size(); ++i) {
    const double spacing = std::log(compress(map, quantiles[i]) - compress(map, quantiles[i - 1]));
    sum += spacing;
    squares += spacing * spacing;
  }
  const auto count = static_cast<double>(quantiles.size() - 1);
  return squares / count - (sum / count) * (sum / count);
}

/// Compresses a long upper tail, if that makes the density much more even. It does not where the "tail" is
/// a far cluster as narrow as the near ones.
void fit_tail(const Quantiles& quantile, std::size_t distinct, ColumnMap& map) {
  const double low = quantile(trimmed_share);
  const double lower_half = quantile(0.5) - low;
  if (distinct < 50 || !(lower_half > 0) || quantile(1 - trimmed_share) - quantile(0.5) < 3 * lower_half)
    return;
  std::vector<double> quantiles(std::min<std::size_t>(33, distinct / 10 + 1));
  for (std::size_t i = 0; i < quantiles.size(); ++i)
    quantiles[i] = quantile((static_cast<double>(i) + 0.5) / static_cast<double>(quantiles.size()));
  if (std::ranges::adjacent_find(quantiles) != quantiles.end()) return;
  ColumnMap compressed = map;
  // Values below the origin would pile up, and look like a cluster.
  compressed.tail_origin = std::max(quantile(0), low - lower_half);
  compressed.tail_scale = std::max(low - compressed.tail_origin, map.step);
  if (compressed.tail_scale > 0 && unevenness(quantiles, compressed) < 0.6 * unevenness(quantiles, map))
    map = compressed;
}

}  // namespace

ColumnFit fit_column(ColumnSample sample, double range, GlobalId rows, int columns, bool compress_tail) {
  std::ranges::sort(sample);
  std::vector<double> gaps;
  for (std::size_t i = 1; i < sample.size(); ++i)
    if (sample[i].first > sample[i - 1].first) gaps.push_back(sample[i].first - sample[i - 1].first);
  if (gaps.empty()) return {{.origin = sample.front().first}, range, sample.front().first, range};
  std::ranges::sort(gaps);

  const Quantiles quantile(sample);
  const auto spread_under = [&](const ColumnMap& map) {
    const double middle = compress(map, quantile(1 - trimmed_share)) - compress(map, quantile(trimmed_share));
    return middle > 0 ? middle : compress(map, quantile(1)) - compress(map, quantile(0));
  };
  const double step = find_step(gaps, sample.size());
  ColumnMap map{.step = step};
  if (compress_tail) fit_tail(quantile, gaps.size() + 1, map);
  map.origin = compress(map, quantile(0.5));
  // Neighbours reach across a gap far below the points' spacing anyway. In many dimensions that is most of
  // a step, and spreading would only add noise.
  map.step -= spread_under({}) * std::pow(static_cast<double>(rows), -2.0 / columns);
  if (map.step < step / 4) map.step = 0;
  return {map, spread_under(map), quantile(0.5), spread_under({})};
}

}  // namespace miniclust
