#include "core/datasets/generate.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "core/datasets/figures.hpp"
#include "core/datasets/workloads.hpp"
#include "core/parallel/router.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/random.hpp"

namespace miniclust {
namespace {

constexpr std::uint64_t center_draws = 0xda7a0;
constexpr std::uint64_t shuffle_draws = 0xda7a1;
constexpr std::uint64_t row_draws = 0xda7a2;

constexpr double cut_radius = 3;  ///< In sigmas.
constexpr double box_low = 0.1;
constexpr double box_high = 0.9;

/// Says what each row is, without knowing how many there are. Noise rows are evenly spaced. The
/// others come in rounds, each a fresh shuffle of `shares` rows.
class Dealer {
 public:
  Dealer(const GenerateParams& params, int shares)
      : seed_(params.seed),
        noise_(params.noise),
        shares_(shares),
        bits_(static_cast<int>(std::bit_width(static_cast<unsigned>(shares)))) {}

  /// In [0, shares), or `noise_label`.
  [[nodiscard]] KOKKOS_FUNCTION int share_of(GlobalId row) const {
    auto point = static_cast<GlobalId>(static_cast<double>(row) / (1 + noise_)) + 2;
    while (row_of(point) > row) --point;
    if (row_of(point) != row) return noise_label;
    // A keyed bijection of [0, 2^bits), repeated until it lands among the shares again.
    const std::uint64_t mask = (std::uint64_t{1} << bits_) - 1;
    std::uint64_t place = point % shares_;
    do {
      RandomStream keys(seed_, point / shares_, shuffle_draws);
      for (int pass = 0; pass < 3; ++pass) {
        const std::uint64_t key = keys.bits();
        place = (place * (key | 1U) + (key >> 32U)) & mask;
        place ^= place >> ((bits_ + 1) / 2);
      }
    } while (place >= static_cast<std::uint64_t>(shares_));
    return static_cast<int>(place);
  }

 private:
  [[nodiscard]] KOKKOS_FUNCTION GlobalId row_of(GlobalId point) const {
    return point + static_cast<GlobalId>(Kokkos::round(static_cast<double>(point) * noise_));
  }

  std::uint64_t seed_;
  double noise_;
  int shares_;
  int bits_;
};

/// (clusters, dimensions) Uniform in the unit cube and at least `distance` apart, by rejection.
std::vector<double> place_centers(const GenerateParams& params, double distance) {
  const std::size_t width = params.dimensions;
  const std::size_t wanted = generated_clusters(params);
  constexpr int misses_before_restart = 1000;
  // Counted in coordinates compared: enough for a roomy cube, and a fraction of a second besides.
  auto budget = static_cast<std::int64_t>(100'000'000 + 2 * wanted * wanted * width);
  RandomStream random(params.seed, 0, center_draws);
  std::vector<double> centers(wanted * width);
  std::size_t placed = 0;
  std::size_t most_placed = 0;
  for (int misses = 0; placed < wanted && budget > 0;) {
    double* candidate = &centers[placed * width];
    std::generate_n(candidate, width, [&] { return random.uniform(); });
    bool clear = true;
    for (std::size_t other = 0; clear && other < placed; ++other) {
      double squared = 0;
      for (std::size_t j = 0; j < width && squared < distance * distance; ++j, --budget)
        squared += (candidate[j] - centers[other * width + j]) * (candidate[j] - centers[other * width + j]);
      clear = squared >= distance * distance;
    }
    budget -= static_cast<std::int64_t>(width);
    misses = clear ? 0 : misses + 1;
    if (clear) most_placed = std::max(most_placed, ++placed);
    if (misses == misses_before_restart) placed = 0;
  }
  if (placed < wanted)
    throw InputError(concat("input.generate: only ", most_placed, " of ", wanted, " centres fit ", distance,
                            " apart (separation times sigma) in the unit cube of ", width,
                            " dimensions; lower clusters, separation or sigma"));
  return centers;
}

/// The length of a standard normal vector, given that it is at most `cut_radius`. Its density
/// r^(d-1) exp(-r^2/2) is drawn by rejection from a power law, which accepts over a third of its
/// offers in any dimension. Rejecting whole vectors would accept one in 10^16 at d = 64.
KOKKOS_INLINE_FUNCTION double cut_normal_length(RandomStream& random, int dimensions) {
  const double excess = Kokkos::min(cut_radius * cut_radius, 0.65 * (dimensions - 1));
  const double log_peak = excess > 0 ? excess * (Kokkos::log(excess) - 1) / 2 : 0;
  for (;;) {
    const double log_length = Kokkos::log(cut_radius) + Kokkos::log(random.uniform()) / (dimensions - excess);
    const double length = Kokkos::exp(log_length);
    if (Kokkos::log(random.uniform()) <= excess * log_length - length * length / 2 - log_peak) return length;
  }
}

/// Writes a standard normal vector, rounded to single precision so that both precisions see the
/// same values, and returns its length.
template <class Real>
KOKKOS_INLINE_FUNCTION double draw_direction(RandomStream& random, Real* vector, int dimensions) {
  for (int j = 0; j < dimensions; j += 2) {
    const double radius = Kokkos::sqrt(-2 * Kokkos::log(random.uniform()));
    const double angle = random.uniform(0, 2 * figures::pi);
    vector[j] = static_cast<float>(radius * Kokkos::cos(angle));
    if (j + 1 < dimensions) vector[j + 1] = static_cast<float>(radius * Kokkos::sin(angle));
  }
  double squared = 0;
  for (int j = 0; j < dimensions; ++j) squared += static_cast<double>(vector[j]) * vector[j];
  return Kokkos::sqrt(squared);
}

template <class Real>
void draw_gaussians(const ExecSpace& exec, const GenerateParams& params, GlobalId first,
                    const LabelledPoints<Real>& data) {
  const int width = params.dimensions;
  const int clusters = generated_clusters(params);
  const double sigma = params.sigma.value_or(0.05);
  std::vector<double> centers = place_centers(params, sigma * params.separation.value_or(7));
  // Each axis is scaled by the reach of the clusters, not of the draws, which would tie rows together.
  std::vector<double> sigmas(width);
  for (int j = 0; j < width; ++j) {
    double low = 1;
    double high = 0;
    for (int c = 0; c < clusters; ++c) {
      low = std::min(low, centers[c * width + j]);
      high = std::max(high, centers[c * width + j]);
    }
    const double factor = (box_high - box_low) / (high - low + 2 * cut_radius * sigma);
    sigmas[j] = sigma * factor;
    for (int c = 0; c < clusters; ++c)
      centers[c * width + j] = box_low + (centers[c * width + j] - low + cut_radius * sigma) * factor;
  }

  const auto center = to_device(exec, "miniclust::generate::centers", centers, width);
  const auto spread = to_device(exec, "miniclust::generate::sigmas", sigmas);
  const Dealer dealer(params, clusters);
  const std::uint64_t seed = params.seed;
  Kokkos::parallel_for(
      "miniclust::generate::gaussians", range(exec, data.labels.size()), KOKKOS_LAMBDA(std::int64_t i) {
        RandomStream random(seed, first + i, row_draws);
        const Label label = dealer.share_of(first + i);
        Real* point = &data.points(i, 0);
        data.labels(i) = label;
        if (label == noise_label) {
          for (int j = 0; j < width; ++j) point[j] = static_cast<Real>(random.uniform(box_low, box_high));
          return;
        }
        const double length = cut_normal_length(random, width);
        const double stretch = length / draw_direction(random, point, width);
        for (int j = 0; j < width; ++j)
          point[j] = static_cast<Real>(center(label, j) + spread(j) * stretch * point[j]);
      });
}

template <class Real>
void draw_figure(const ExecSpace& exec, const GenerateParams& params, GlobalId first,
                 const LabelledPoints<Real>& data) {
  const Shape shape = params.shape;
  const figures::Figure figure = figures::describe(shape);
  const Dealer dealer(params, figure.shares);
  const std::uint64_t seed = params.seed;
  Kokkos::parallel_for(
      "miniclust::generate::figure", range(exec, data.labels.size()), KOKKOS_LAMBDA(std::int64_t i) {
        RandomStream random(seed, first + i, row_draws);
        const int share = dealer.share_of(first + i);
        const figures::Dot dot = share != noise_label
                                     ? figures::draw(shape, random, share)
                                     : figures::Dot{random.uniform(figure.left, figure.right),
                                                    random.uniform(figure.bottom, figure.top), noise_label};
        data.points(i, 0) = static_cast<Real>(dot.x);
        data.points(i, 1) = static_cast<Real>(dot.y);
        data.labels(i) = dot.label;
      });
}

}  // namespace

template <class Real>
LabelledPoints<Real> generate(const Context& context, const GenerateParams& params) {
  check_params(params);
  const RowRange mine = even_share(generated_rows(params), context.comm.rank(), context.comm.size());
  check_local_count(context.comm, mine.count);
  const LabelledPoints<Real> data{
      make_matrix<Real>(context.exec, "miniclust::generate::points", mine.count,
                        generated_dimensions(params)),
      make_vector<Label>(context.exec, "miniclust::generate::labels", mine.count)};
  if (is_workload(params.shape))
    draw_workload(context.exec, params, mine.first, data);
  else if (has_random_centers(params))
    draw_gaussians(context.exec, params, mine.first, data);
  else
    draw_figure(context.exec, params, mine.first, data);
  return data;
}

MINICLUST_INSTANTIATE(generate);

}  // namespace miniclust
