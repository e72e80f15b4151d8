#include "core/datasets/workloads.hpp"

#include <algorithm>
#include <cmath>

#include "core/datasets/figures.hpp"
#include "core/datasets/gamma.hpp"

namespace miniclust {
namespace {

constexpr std::uint64_t workload_row_draws = 0xda7b0;
constexpr std::uint64_t clump_draws = 0xda7b1;
constexpr std::uint64_t node_draws = 0xda7b2;
constexpr std::uint64_t class_draws = 0xda7b3;

/// Cluster k of `count` has the integral of x^-exponent from k + shift to k + shift + 1 as its weight.
class PowerLaw {
 public:
  PowerLaw(int count, double exponent, double shift)
      : count_(count),
        power_(1 - exponent),
        shift_(shift),
        low_(integral(shift)),
        total_(integral(shift + count) - low_) {}

  [[nodiscard]] KOKKOS_FUNCTION double share(Label k) const {
    return (integral(shift_ + k + 1) - integral(shift_ + k)) / total_;
  }
  KOKKOS_FUNCTION Label draw(RandomStream& random) const {
    const double y = low_ + total_ * random.uniform();
    const double x = power_ == 0 ? Kokkos::exp(y) : Kokkos::pow(power_ * y, 1 / power_);
    return static_cast<Label>(Kokkos::clamp(x - shift_, 0.0, count_ - 1.0));
  }

 private:
  [[nodiscard]] KOKKOS_FUNCTION double integral(double x) const {
    return power_ == 0 ? Kokkos::log(x) : Kokkos::pow(x, power_) / power_;
  }

  int count_;
  double power_;
  double shift_;
  double low_;
  double total_;
};

/// One of `count` classes whose shares fall geometrically, the first being `ratio` times the last.
KOKKOS_INLINE_FUNCTION Label draw_geometric(RandomStream& random, int count, double ratio) {
  const double rate = Kokkos::log(ratio) / Kokkos::max(count - 1, 1);
  const double place = -Kokkos::log1p(random.uniform() * Kokkos::expm1(-rate * count)) / rate;
  return Kokkos::min(static_cast<Label>(place), count - 1);
}

/// Halos with the profile of Navarro, Frenk and White in the periodic unit box. With `nodes_a_side`, the
/// largest sit on a jittered lattice, along whose edges run filaments.
struct Halos {
  static constexpr int width = 3;
  std::uint64_t seed;
  PowerLaw masses;
  double in_halos;  ///< Shares of the rows.
  double in_filaments = 0;
  std::int64_t nodes_a_side = 0;
  double filament_sigma = 0;

  KOKKOS_FUNCTION Label operator()(RandomStream& random, double* x) const {
    const double kind = random.uniform();
    Label label = noise_label;
    if (kind < in_halos) {
      label = masses.draw(random);
      place_in_halo(random, label, x);
    } else if (kind < in_halos + in_filaments) {
      place_in_filament(random, x);
    } else {
      for (int j = 0; j < width; ++j) x[j] = random.uniform();
    }
    for (int j = 0; j < width; ++j) x[j] -= Kokkos::floor(x[j]);
    return label;
  }

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t nodes() const {
    return nodes_a_side * nodes_a_side * nodes_a_side;
  }

  KOKKOS_FUNCTION void place_node(std::int64_t node, double* x) const {
    RandomStream jitter(seed, node, node_draws);
    for (int j = 0; j < width; ++j, node /= nodes_a_side)
      x[j] =
          (static_cast<double>(node % nodes_a_side) + jitter.uniform()) / static_cast<double>(nodes_a_side);
  }

  KOKKOS_FUNCTION void place_in_halo(RandomStream& random, Label label, double* x) const {
    constexpr double concentration = 6;
    constexpr double overdensity = 200;
    constexpr std::int64_t prime = 2147483647;  // Above any count of nodes, so it shuffles them.
    if (label < nodes()) {
      place_node(label * prime % nodes(), x);
    } else {
      RandomStream center(seed, label, clump_draws);
      for (int j = 0; j < width; ++j) x[j] = center.uniform();
    }
    // In scale radii, a shell's mass is s / (1 + s)^2, which is at most a quarter.
    double s = 0;
    do {
      s = random.uniform(0, concentration);
    } while (random.uniform() * (1 + s) * (1 + s) > 4 * s);
    const double volume = in_halos * masses.share(label) / overdensity;
    const double radius = s / concentration * Kokkos::cbrt(3 * volume / (4 * figures::pi));
    const double height = random.uniform(-1, 1);
    const double across = radius * Kokkos::sqrt(1 - height * height);
    const double angle = random.uniform(0, 2 * figures::pi);
    x[0] += across * Kokkos::cos(angle);
    x[1] += across * Kokkos::sin(angle);
    x[2] += radius * height;
  }

  /// Each node has a filament to the next node along two of the three axes.
  KOKKOS_FUNCTION void place_in_filament(RandomStream& random, double* x) const {
    const auto node = static_cast<std::int64_t>(random.bits() % nodes());
    const auto axis = static_cast<int>((mix_bits(seed + node) % width + random.bits() % 2) % width);
    const std::int64_t stride = axis == 0 ? 1 : axis == 1 ? nodes_a_side : nodes_a_side * nodes_a_side;
    const bool wraps = node / stride % nodes_a_side == nodes_a_side - 1;
    double end[width];
    place_node(node, x);
    place_node(node + stride * (wraps ? 1 - nodes_a_side : 1), end);
    if (wraps) end[axis] += 1;
    const double along = random.uniform();
    for (int j = 0; j < width; ++j) x[j] += along * (end[j] - x[j]) + filament_sigma * random.normal();
  }
};

/// Past this many halos the box grows and the spread of their sizes stays, as weak scaling needs.
Halos make_halos(std::uint64_t seed, int count, double in_halos) {
  constexpr double slope = 0.9;
  constexpr int steady_count = 20'000;
  const double largest_over_smallest = 0.3 * std::min(count, steady_count);
  return {seed, PowerLaw(count, 1 / slope, count * std::pow(largest_over_smallest, -slope)), in_halos};
}

Halos make_web(std::uint64_t seed, int count) {
  Halos web = make_halos(seed, count, 0.4);
  web.in_filaments = 0.24;
  web.nodes_a_side = std::max(2LL, std::llround(std::cbrt(0.08 * count)));
  web.filament_sigma = 0.09 / std::cbrt(count);
  return web;
}

/// Discs with exponential profiles, all equally dense, in and around the unit square.
struct Towns {
  static constexpr int width = 2;
  std::uint64_t seed;
  PowerLaw sizes;

  KOKKOS_FUNCTION Label operator()(RandomStream& random, double* x) const {
    if (random.uniform() < 0.1) {
      for (int j = 0; j < width; ++j) x[j] = random.uniform();
      return noise_label;
    }
    const Label label = sizes.draw(random);
    RandomStream center(seed, label, clump_draws);
    const double radius = 0.015 * Kokkos::sqrt(sizes.share(label)) * draw_gamma(random, 2);
    const double angle = random.uniform(0, 2 * figures::pi);
    x[0] = center.uniform() + radius * Kokkos::cos(angle);
    x[1] = center.uniform() + radius * Kokkos::sin(angle);
    return label;
  }
};

/// Zipf's law. As for halos, the spread of the sizes stops growing.
Towns make_towns(std::uint64_t seed, int count) {
  constexpr double steady_count = 5000;
  return {seed, PowerLaw(count, 1, 2.5 * std::max(1.0, count / steady_count))};
}

/// (classes x (axes + 1), width) Standard normal values: each class's axes, and then its centre.
Matrix<double> draw_frames(const ExecSpace& exec, std::uint64_t seed, int classes, int axes, int width) {
  const auto frames = make_matrix<double>(exec, "miniclust::generate::frames",
                                          static_cast<std::size_t>(classes) * (axes + 1), width);
  Kokkos::parallel_for(
      "miniclust::generate::frames", range(exec, frames.extent(0)), KOKKOS_LAMBDA(std::int64_t row) {
        RandomStream random(seed, row, class_draws);
        for (int j = 0; j < width; ++j) frames(row, j) = random.normal();
      });
  return frames;
}

KOKKOS_INLINE_FUNCTION double inner_product(const double* a, const double* b, int width) {
  double sum = 0;
  for (int j = 0; j < width; ++j) sum += a[j] * b[j];
  return sum;
}

KOKKOS_INLINE_FUNCTION void set_length(double* x, int width, double length) {
  const double factor = length / Kokkos::sqrt(inner_product(x, x, width));
  for (int j = 0; j < width; ++j) x[j] *= factor;
}

/// Sets `x` to the sum of the `axes` rows of `frame`, each times a normal draw of that `deviation`.
KOKKOS_INLINE_FUNCTION void mix_axes(RandomStream& random, const double* frame, int axes, int width,
                                     double deviation, double* x) {
  for (int j = 0; j < width; ++j) x[j] = 0;
  for (int axis = 0; axis < axes; ++axis) {
    const double weight = deviation * random.normal();
    for (int j = 0; j < width; ++j) x[j] += weight * frame[axis * width + j];
  }
}

/// Tilted populations with Student's t distribution of six degrees of freedom.
struct Populations {
  static constexpr int width = 10;
  int count;
  Matrix<const double> frames;

  KOKKOS_FUNCTION Label operator()(RandomStream& random, double* x) const {
    const Label label = draw_geometric(random, count, 100);
    const double* frame = &frames(label * (width + 1), 0);
    mix_axes(random, frame, width, width, Kokkos::sqrt(3 / draw_gamma(random, 3)), x);
    for (int j = 0; j < width; ++j) x[j] += 2.5 * frame[width * width + j];
    return label;
  }
};

/// Each one's axes are made orthogonal by Gram and Schmidt's process, and get lengths from 0.3 to 1.2.
Populations make_populations(const ExecSpace& exec, std::uint64_t seed, int count) {
  const int width = Populations::width;
  const Matrix<double> frames = draw_frames(exec, seed, count, width, width);
  Kokkos::parallel_for(
      "miniclust::generate::tilt", range(exec, count), KOKKOS_LAMBDA(std::int64_t label) {
        RandomStream random(seed, label, clump_draws);
        double* frame = &frames(label * (width + 1), 0);
        for (double* axis = frame; axis < frame + width * width; axis += width) {
          for (const double* earlier = frame; earlier < axis; earlier += width) {
            const double along = inner_product(axis, earlier, width) / inner_product(earlier, earlier, width);
            for (int j = 0; j < width; ++j) axis[j] -= along * earlier[j];
          }
          set_length(axis, width, random.uniform(0.3, 1.2));
        }
      });
  return {count, frames};
}

/// Unit vectors near curved sheets of few dimensions.
struct Embeddings {
  static constexpr int width = 128;
  static constexpr int axes = 12;
  int count;
  Matrix<const double> frames;

  KOKKOS_FUNCTION Label operator()(RandomStream& random, double* x) const {
    const Label label = draw_geometric(random, count, 10);
    const double* frame = &frames(label * (axes + 1), 0);
    mix_axes(random, frame, axes, width, 1.0 / 3, x);
    for (int j = 0; j < width; ++j)
      x[j] = Kokkos::tanh(x[j]) + 0.7 * frame[axes * width + j] + 0.25 * random.normal();
    set_length(x, width, 1);
    return label;
  }
};

template <class Real, class Model>
void draw_rows(const ExecSpace& exec, const Model& model, std::uint64_t seed, GlobalId first,
               const LabelledPoints<Real>& data) {
  Kokkos::parallel_for(
      "miniclust::generate::workload", range(exec, data.labels.size()), KOKKOS_LAMBDA(std::int64_t i) {
        RandomStream random(seed, first + i, workload_row_draws);
        double x[Model::width];
        data.labels(i) = model(random, x);
        for (int j = 0; j < Model::width; ++j) data.points(i, j) = static_cast<Real>(x[j]);
      });
}

}  // namespace

template <class Real>
void draw_workload(const ExecSpace& exec, const GenerateParams& params, GlobalId first,
                   const LabelledPoints<Real>& data) {
  const std::uint64_t seed = params.seed;
  const int count = generated_clusters(params);
  switch (params.shape) {
    case Shape::halos:
      return draw_rows(exec, make_halos(seed, count, 0.7), seed, first, data);
    case Shape::web:
      return draw_rows(exec, make_web(seed, count), seed, first, data);
    case Shape::towns:
      return draw_rows(exec, make_towns(seed, count), seed, first, data);
    case Shape::cells:
      return draw_rows(exec, make_populations(exec, seed, count), seed, first, data);
    default:
      return draw_rows(exec,
                       Embeddings{count, draw_frames(exec, seed, count, Embeddings::axes, Embeddings::width)},
                       seed, first, data);
  }
}

MINICLUST_INSTANTIATE(draw_workload);

}  // namespace miniclust
