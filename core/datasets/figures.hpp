#pragma once

// The plane figures of the power iteration paper. Rows are dealt to a figure's clusters in rounds
// of `shares` rows, so that each cluster gets exactly its part.

#include <Kokkos_Core.hpp>

#include "core/datasets/params.hpp"
#include "core/portable/random.hpp"

namespace miniclust::figures {

struct Dot {
  double x;
  double y;
  Label label;
};

struct Figure {
  int shares;
  double left, right, bottom, top;  ///< The box that noise fills.
};

constexpr Figure describe(Shape shape) {
  switch (shape) {
    case Shape::moons:
      return {2, -1.25, 2.25, -0.75, 1.25};
    case Shape::circles:
      return {3, -3.25, 3.25, -3.25, 3.25};
    case Shape::cassini:
      return {5, -1.5, 1.5, -2.1, 2.1};
    case Shape::shapes:
      return {4, -1.75, 2.25, -2.75, 2.25};
    case Shape::smiley:
      return {12, -1.25, 1.25, -1.25, 1.5};
    default:
      return {4, -2, 2, -2, 2};
  }
}

inline constexpr double pi = Kokkos::numbers::pi;

KOKKOS_INLINE_FUNCTION Dot blur(RandomStream& random, double x, double y, double deviation, Label label) {
  const double dx = random.normal();
  return {x + deviation * dx, y + deviation * random.normal(), label};
}

KOKKOS_INLINE_FUNCTION Dot moons(RandomStream& random, int share) {
  const double angle = random.uniform(0, pi);
  if (share == 0) return blur(random, Kokkos::cos(angle), Kokkos::sin(angle), 0.05, 0);
  return blur(random, 1 - Kokkos::cos(angle), 0.5 - Kokkos::sin(angle), 0.05, 1);
}

KOKKOS_INLINE_FUNCTION Dot circles(RandomStream& random, int share) {
  const double angle = random.uniform(0, 2 * pi);
  return blur(random, (share + 1) * Kokkos::cos(angle), (share + 1) * Kokkos::sin(angle), 0.05, share);
}

/// A disc between two bands. A band is a sector of a ring, 0.8 wide, with round ends.
KOKKOS_INLINE_FUNCTION Dot cassini(RandomStream& random, int share) {
  if (share == 4) {
    const double radius = 0.6 * Kokkos::sqrt(random.uniform());
    const double angle = random.uniform(0, 2 * pi);
    return {radius * Kokkos::cos(angle), radius * Kokkos::sin(angle), 2};
  }
  constexpr double spine = 1.6;
  constexpr double half_width = 0.4;
  constexpr double end = spine / Kokkos::numbers::sqrt2;  // Both coordinates of the spine's end.
  for (;;) {
    const double x = random.uniform(-end - half_width, end + half_width);
    const double y = random.uniform(end - half_width, spine + half_width);
    const double off_spine = Kokkos::abs(x) <= y ? Kokkos::abs(Kokkos::hypot(x, y) - spine)
                                                 : Kokkos::hypot(Kokkos::abs(x) - end, y - end);
    if (off_spine <= half_width) return {x, share < 2 ? -y : y, share / 2};
  }
}

KOKKOS_INLINE_FUNCTION Dot shapes(RandomStream& random, int share) {
  if (share == 0) return blur(random, -1, 1.5, 0.2, 0);
  const double u = random.uniform();
  const double v = random.uniform();
  if (share == 1) return {u - 1.5, -2 * v, 1};
  if (share == 2) {
    const double below_apex = Kokkos::sqrt(u);
    return {1 + below_apex * (2 * v - 1), 2 - below_apex, 2};
  }
  const double x = 0.5 + 1.5 * u;
  return {x, Kokkos::cos(4 * x) - x + 0.4 * v - 0.2, 3};
}

KOKKOS_INLINE_FUNCTION Dot smiley(RandomStream& random, int share) {
  if (share < 4) return blur(random, share < 2 ? -0.8 : 0.8, 1, 0.1, share / 2);
  if (share < 7) {
    const double y = random.uniform(0, 0.75);
    return {random.uniform(-0.2, 0.2) * (1 - y), y, 2};
  }
  const double x = random.uniform(-1, 1);
  return {x, x * x - 1 + 0.05 * random.normal(), 3};
}

KOKKOS_INLINE_FUNCTION Dot draw(Shape shape, RandomStream& random, int share) {
  switch (shape) {
    case Shape::moons:
      return moons(random, share);
    case Shape::circles:
      return circles(random, share);
    case Shape::cassini:
      return cassini(random, share);
    case Shape::shapes:
      return shapes(random, share);
    case Shape::smiley:
      return smiley(random, share);
    default:
      return blur(random, share % 2 == 0 ? -1 : 1, share < 2 ? -1 : 1, 0.25, share);
  }
}

}  // namespace miniclust::figures
