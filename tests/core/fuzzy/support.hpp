#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <optional>
#include <random>
#include <vector>

#include "core/datasets/generate.hpp"
#include "core/fuzzy/fcm.hpp"
#include "core/metrics/agreement.hpp"
#include "core/portable/errors.hpp"
#include "tests/support/ranks.hpp"

namespace miniclust::test {

inline auto refuses(const char* text) { return testing::ThrowsMessage<InputError>(testing::HasSubstr(text)); }

inline auto near(const std::vector<double>& expected, double tolerance) {
  return testing::Pointwise(testing::DoubleNear(tolerance), expected);
}

template <class Real = float>
LabelledPoints<Real> blobs(const Context& context, int points, int dimensions, int clusters,
                           std::uint64_t seed = 1) {
  return generate<Real>(context, {.points = points,
                                  .dimensions = dimensions,
                                  .clusters = clusters,
                                  .sigma = 0.03,
                                  .separation = 10,
                                  .seed = seed});
}

/// One round blob: in many dimensions, the paper's fuzzifier draws all centres to its middle.
inline std::vector<double> normal_values(std::size_t count) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  std::vector<double> values(count);
  for (double& value : values) value = normal(random);
  return values;
}

/// Stops a run at its `stop_at`-th chance to save, and hands the state to the next run.
class Interrupter : public Observer {
 public:
  struct Stopped {};

  explicit Interrupter(int stop_at) : left_(stop_at) {}
  bool checkpoint_due() override { return --left_ == 0; }
  void save_checkpoint(const Snapshot& snapshot) override {
    saved_ = snapshot;
    throw Stopped{};
  }
  [[nodiscard]] const Snapshot* restored_checkpoint() const override { return saved_ ? &*saved_ : nullptr; }

 private:
  int left_;
  std::optional<Snapshot> saved_;
};

/// Equation 2 as printed, for one point.
inline std::vector<double> plain_memberships(const double* point, const std::vector<double>& centers,
                                             std::size_t dimensions, double fuzzifier) {
  std::vector<double> distances(centers.size() / dimensions);
  for (std::size_t i = 0; i < centers.size(); ++i)
    distances[i / dimensions] += std::pow(point[i % dimensions] - centers[i], 2);
  std::vector<double> memberships;
  double total = 0;
  for (const double distance : distances)
    total += memberships.emplace_back(std::pow(distance, -1 / (fuzzifier - 1)));
  for (double& membership : memberships) membership /= total;
  return memberships;
}

/// Equation 3 as printed.
inline std::vector<double> plain_step(const std::vector<double>& points, const std::vector<double>& centers,
                                      std::size_t dimensions, double fuzzifier) {
  std::vector<double> sums(centers.size());
  std::vector<double> totals(centers.size() / dimensions);
  for (std::size_t row = 0; row < points.size(); row += dimensions) {
    const auto memberships = plain_memberships(&points[row], centers, dimensions, fuzzifier);
    for (std::size_t k = 0; k < totals.size(); ++k) {
      const double weight = std::pow(memberships[k], fuzzifier);
      totals[k] += weight;
      for (std::size_t j = 0; j < dimensions; ++j) sums[k * dimensions + j] += weight * points[row + j];
    }
  }
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] /= totals[i / dimensions];
  return sums;
}

}  // namespace miniclust::test
