#pragma once

// The search for a plane that cuts one cluster's sample where its projection dips. One team does it.

#include "core/portable/periodic.hpp"
#include "core/portable/threads.hpp"

namespace miniclust {

/// Points x with (x - center) . normal > offset lie on the far side.
template <class Real>
struct Plane {
  Real* center;
  Real* normal;
  Real* offset;
  Real* depth;  ///< Of the dip, as the logarithm of its rim over its floor.
  int width;

  static constexpr int values(int width) { return 2 * width + 2; }
  KOKKOS_FUNCTION Plane(Real* storage, int dimensions)
      : center(storage),
        normal(storage + dimensions),
        offset(normal + dimensions),
        depth(offset + 1),
        width(dimensions) {}

  [[nodiscard]] KOKKOS_FUNCTION Real project(const Real* point, const Real* periods = nullptr) const {
    Real sum = 0;
    for (int j = 0; j < width; ++j)
      sum = Kokkos::fma(wrap_offset<Real>(point[j] - center[j], periods == nullptr ? 0 : periods[j]),
                        normal[j], sum);
    return sum;
  }
};

template <class Real>
class DipSearch {
 public:
  /// `points` is (count, width), and `places` has room for `count` values.
  KOKKOS_FUNCTION DipSearch(const TeamThreads& threads, const Real* points, int count, Real* places,
                            const Plane<Real>& plane)
      : threads_(threads), points_(points), count_(count), places_(places), plane_(plane) {}

  /// Runs 2-means from the first principal axis, and looks along the line of its centres for a dip of over
  /// `sigmas` standard deviations and a quarter of its rim. Sets the plane and returns true if there is one.
  [[nodiscard]] KOKKOS_FUNCTION bool run(Real sigmas) const {
    constexpr int power_steps = 6;
    constexpr int lloyd_steps = 8;
    for (int j = 0; j < plane_.width; ++j) {
      const Real mean = sum([&](int i) { return value(i, j) - value(0, j); }) / count_ + value(0, j);
      if (threads_.rank() != 0) continue;
      plane_.center[j] = mean;
      plane_.normal[j] = value(0, j) - mean;
    }
    if (!project()) return false;
    for (int step = 0; step < power_steps; ++step)
      if (!aim([&](Real place) { return place; })) return false;
    Real middle = 0;
    for (int step = 0; step < lloyd_steps; ++step) {
      const Real far = sum([&](int i) { return places_[i] > middle ? Real{1} : Real{0}; });
      // The two centres lie on either side of the mean, along the sum over the far side.
      if (far == 0 || far == count_ ||
          !aim([&](Real place) { return place > middle ? Real{1} : Real{0}; }, &middle))
        return false;
      middle *= (1 / far - 1 / (count_ - far)) / 2;
    }
    return find_dip(middle, sigmas);
  }

 private:
  [[nodiscard]] KOKKOS_FUNCTION Real value(int i, int j) const {
    return points_[std::int64_t{i} * plane_.width + j];
  }

  template <class Term>
  [[nodiscard]] KOKKOS_FUNCTION Real sum(const Term& term) const {
    Real total = 0;
    for (int i = threads_.rank(); i < count_; i += threads_.size()) total += term(i);
    return threads_.sum(total);
  }

  /// Gives the normal the length 1, and projects the points. Fails if it has no `length`.
  [[nodiscard]] KOKKOS_FUNCTION bool project(Real* length = nullptr) const {
    threads_.sync();
    double squares = 0;
    for (int j = 0; j < plane_.width; ++j) squares += double{plane_.normal[j]} * plane_.normal[j];
    const auto norm = static_cast<Real>(Kokkos::sqrt(squares));
    if (length != nullptr) *length = norm;
    if (!(norm > 0) || !Kokkos::isfinite(norm)) return false;
    threads_.sync();
    for (int j = threads_.rank(); j < plane_.width; j += threads_.size()) plane_.normal[j] /= norm;
    threads_.sync();
    for (int i = threads_.rank(); i < count_; i += threads_.size())
      places_[i] = plane_.project(&points_[std::int64_t{i} * plane_.width]);
    return true;
  }

  /// Turns the normal to the sum of the centred points, each times the `weight` of its place.
  template <class Weight>
  [[nodiscard]] KOKKOS_FUNCTION bool aim(const Weight& weight, Real* length = nullptr) const {
    for (int j = 0; j < plane_.width; ++j) {
      const Real center = plane_.center[j];
      const Real total = sum([&](int i) { return weight(places_[i]) * (value(i, j) - center); });
      if (threads_.rank() == 0) plane_.normal[j] = total;
    }
    return project(length);
  }

  /// The mean and the standard deviation of the places on one side of `middle`.
  [[nodiscard]] KOKKOS_FUNCTION Kokkos::pair<Real, Real> describe_side(Real middle, bool far) const {
    const auto over_side = [&](const auto& term) {
      return sum([&](int i) { return (places_[i] > middle) == far ? term(places_[i]) : Real{0}; });
    };
    const Real count = Kokkos::max(Real{1}, over_side([](Real) { return Real{1}; }));
    const Real mean = over_side([](Real place) { return place; }) / count;
    return {mean,
            Kokkos::sqrt(over_side([&](Real place) { return (place - mean) * (place - mean); }) / count)};
  }

  [[nodiscard]] KOKKOS_FUNCTION bool find_dip(Real middle, Real sigmas) const {
    constexpr int between = 24;  // Steps from one centre to the other, with some more beyond each.
    constexpr int beyond = 4;
    constexpr int stops = between + 2 * beyond + 1;
    const auto near = describe_side(middle, false);
    const auto far = describe_side(middle, true);
    const Real step = (far.first - near.first) / between;
    if (!(step > 0)) return false;
    // Half the narrower side's deviation at 200 points, and by Silverman's rule less for more.
    const Real bandwidth = Kokkos::max(
        step, Kokkos::min(near.second, far.second) / 2 * Kokkos::pow(count_ / Real{200}, Real(-0.2)));
    const Real per_length = 1 / (Kokkos::sqrt(Real{6}) * bandwidth);
    Real counts[stops];
    for (int s = 0; s < stops; ++s) {
      // A biweight kernel, scaled so that a count's variance equals its mean.
      counts[s] = Real(1.3) * sum([&](int i) {
                    const Real u = (places_[i] - near.first - (s - beyond) * step) * per_length;
                    const Real weight = Kokkos::max(Real{0}, 1 - u * u);
                    return weight * weight;
                  });
    }
    int deepest = -1;
    Real left = 0;
    for (int s = 0; s < stops; ++s) {
      left = Kokkos::max(left, counts[s]);
      Real right = 0;
      for (int later = s; later < stops; ++later) right = Kokkos::max(right, counts[later]);
      const Real rim = Kokkos::min(left, right);
      if (counts[s] >= Real(0.75) * rim || rim - counts[s] <= sigmas * Kokkos::sqrt(rim + counts[s]))
        continue;
      sigmas = (rim - counts[s]) / Kokkos::sqrt(rim + counts[s]);
      deepest = s;
      if (threads_.rank() == 0) *plane_.depth = Kokkos::log((rim + 1) / (counts[s] + 1));
    }
    if (threads_.rank() == 0) *plane_.offset = near.first + (deepest - beyond) * step;
    return deepest >= 0;
  }

  const TeamThreads& threads_;
  const Real* points_;
  int count_;
  Real* places_;
  Plane<Real> plane_;
};

}  // namespace miniclust
