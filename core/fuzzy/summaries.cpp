#include "core/fuzzy/summaries.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>
#include <tuple>

namespace miniclust {
namespace {

/// Summaries are compared this many at a time, which the compiler keeps in vector registers.
constexpr int chunk = 32;
constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace

Summaries::Summaries(int dimensions, int capacity)
    : dimensions_(dimensions),
      capacity_(capacity),
      stride_((capacity / chunk + 2) * chunk),
      table_(static_cast<std::size_t>(dimensions + 2) * stride_),
      distances_(stride_) {}

void Summaries::add(std::span<const double> point, double weight) {
  if (count_ == capacity_) compress();
  if (reach_ >= 0) {
    measure(point);
    if (const int nearest = least_distance(); distances_[nearest] <= reach_) {
      merge_into(nearest, point, weight, 0);
      return;
    }
  }
  for (int j = 0; j < dimensions_; ++j) at(j, count_) = point[j];
  at(dimensions_, count_) = weight;
  at(dimensions_ + 1, count_) = 0;
  ++count_;
}

void Summaries::absorb(int i, std::span<const double> moments) {
  const double weight = moments[dimensions_];
  if (weight == 0) return;
  std::vector<double> mean = mean_of(i);
  double spread = moments[dimensions_ + 1] / weight;
  for (int j = 0; j < dimensions_; ++j) {
    const double shift = moments[j] / weight;
    mean[j] += shift;
    spread -= shift * shift;
  }
  merge_into(i, mean, weight, std::max(spread, 0.0));
}

std::vector<double> Summaries::mean_of(int i) const {
  std::vector<double> mean(dimensions_);
  for (int j = 0; j < dimensions_; ++j) mean[j] = column(j)[i];
  return mean;
}

void Summaries::measure(std::span<const double> point) {
  for (int first = 0; first < count_; first += chunk) {
    std::array<double, chunk> sums{};
    for (int j = 0; j < dimensions_; ++j) {
      const double* values = column(j) + first;
      for (int i = 0; i < chunk; ++i) sums[i] += (values[i] - point[j]) * (values[i] - point[j]);
    }
    std::ranges::copy(sums, &distances_[first]);
  }
  std::fill_n(&distances_[count_], chunk, infinity);
  comparisons_ += count_;
}

int Summaries::least_distance() const {
  std::array<double, chunk> least{};
  least.fill(infinity);
  for (int first = 0; first < count_; first += chunk) {
    for (int i = 0; i < chunk; ++i)
      least[i] = distances_[first + i] < least[i] ? distances_[first + i] : least[i];
  }
  const auto lane = std::ranges::min_element(least) - least.begin();
  auto nearest = static_cast<int>(lane);
  while (distances_[nearest] > least[lane]) nearest += chunk;
  return nearest;
}

void Summaries::merge_into(int i, std::span<const double> mean, double weight, double spread) {
  const double share = weight / (at(dimensions_, i) += weight);
  double distance = 0;
  for (int j = 0; j < dimensions_; ++j) {
    const double gap = mean[j] - at(j, i);
    distance += gap * gap;
    at(j, i) += share * gap;
  }
  double& own = at(dimensions_ + 1, i);
  own += share * (spread - own + (1 - share) * distance);
}

/// Makes the merges that add least to the total variance (Ward's criterion).
void Summaries::compress() {
  std::vector<std::tuple<double, int, int>> merges;
  for (int i = 0; i < count_; ++i) {
    measure(mean_of(i));
    const double* weight = weights();
    const double own = weight[i];
    for (int other = 0; other < count_; ++other)
      distances_[other] *= own * weight[other] / (own + weight[other]);
    distances_[i] = infinity;
    const int partner = least_distance();
    merges.emplace_back(distances_[partner], i, partner);
  }
  std::ranges::sort(merges);
  merges.resize(count_ / 3);

  enum class Role : std::uint8_t { untouched, grown, gone };
  std::vector<Role> roles(count_, Role::untouched);
  for (const auto& [cost, from, to] : merges) {
    if (roles[from] != Role::untouched || roles[to] == Role::gone) continue;
    merge_into(to, mean_of(from), weights()[from], spreads()[from]);
    roles[from] = Role::gone;
    roles[to] = Role::grown;
  }
  int kept = 0;
  double weight = 0;
  double variance = 0;
  for (int i = 0; i < count_; ++i) {
    if (roles[i] == Role::gone) continue;
    weight += weights()[i];
    variance += weights()[i] * spreads()[i];
    for (int j = 0; j < dimensions_ + 2; ++j) at(j, kept) = at(j, i);
    ++kept;
  }
  count_ = kept;
  reach_ = 2 * variance / weight;
}

std::vector<double> Summaries::save() const {
  std::vector<double> saved = table_;
  saved.insert(saved.end(), {1.0 * count_, reach_});
  return saved;
}

void Summaries::restore(const std::vector<double>& saved) {
  if (saved.size() != table_.size() + 2) throw std::invalid_argument("saved summaries have another shape");
  std::copy_n(saved.begin(), table_.size(), table_.begin());
  count_ = static_cast<int>(saved[table_.size()]);
  reach_ = saved.back();
}

}  // namespace miniclust
