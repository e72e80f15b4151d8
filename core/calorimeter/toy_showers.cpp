#include "core/calorimeter/toy_showers.hpp"

#include <cmath>
#include <numbers>

#include "core/calorimeter/hits.hpp"
#include "core/datasets/gamma.hpp"

namespace miniclust {
namespace {

constexpr std::uint64_t toy_event_draws = 0x70e0;
constexpr std::uint64_t toy_spot_draws = 0x70e2;

struct ToyLayer {
  double pad;
  double magnification;
  LateralShape shape;
};

void add_photon(Truth& truth, double x, double y, double energy, double parent_energy) {
  truth.x.push_back(x);
  truth.y.push_back(y);
  truth.energy.push_back(energy);
  truth.parent_energy.push_back(parent_energy);
}

/// Two photons with the pi0's mass: the first goes through (x, y), and the second is turned away from it.
void add_decay(Truth& truth, RandomStream& random, double x, double y, double z) {
  const double energy = random.uniform(20, 40);
  const double first = energy * random.uniform(0.2, 0.8);
  const double opening = 2 * std::asin(pi0_mass / 2000 / std::sqrt(first * (energy - first)));
  const double turn = random.uniform(0, 2 * std::numbers::pi);
  const double length = std::hypot(x, y, z);
  const double level = std::hypot(x, z);
  const std::array ahead{x / length, y / length, z / length};
  const std::array right{z / level, 0.0, -x / level};
  const std::array up{-x * y / (level * length), level / length, -z * y / (level * length)};
  const auto second = [&](int j) {
    return std::cos(opening) * ahead[j] +
           std::sin(opening) * (std::cos(turn) * right[j] + std::sin(turn) * up[j]);
  };
  add_photon(truth, x, y, first, energy);
  add_photon(truth, z * second(0) / second(2), z * second(1) / second(2), energy - first, energy);
}

Truth draw_toy_truth(ToySource source, RowRange events, std::uint64_t seed, double front_face_z) {
  Truth truth;
  for (GlobalId event = events.first; event < events.first + events.count; ++event) {
    RandomStream random(seed, event, toy_event_draws + static_cast<int>(source));
    const double x = random.uniform(-40, 40);
    const double y = random.uniform(-40, 40);
    if (source == ToySource::pi0)
      add_decay(truth, random, x, y, front_face_z);
    else
      add_photon(truth, x, y, 2 * std::pow(25.0, random.uniform()), 0);
    truth.offsets.push_back(std::ssize(truth.energy));
  }
  return truth;
}

}  // namespace

Geometry paper_geometry() {
  Geometry geometry{350, {}, {}, {4, 8, 12}, 0.089};
  for (int layer = 1; layer <= 20; ++layer) {
    geometry.layer_z.push_back(350 + 0.33 * layer - 0.015);
    geometry.pad_size.push_back(layer % 4 == 0 && layer <= 12 ? 0.1 : 1.0);
  }
  return geometry;
}

ToyEvents draw_toy_events(const ExecSpace& exec, ToySource source, RowRange events, std::uint64_t seed) {
  const Geometry geometry = paper_geometry();
  const std::vector<LateralShape> shapes = default_shapes(geometry.layers());
  std::vector<ToyLayer> stack;
  for (int layer = 0; layer < geometry.layers(); ++layer)
    stack.push_back({geometry.pad_size[layer], geometry.magnification(layer), shapes[layer]});
  Truth truth = draw_toy_truth(source, events, seed, geometry.front_face_z);

  const char* label = "miniclust::generate::showers";
  const auto layers = to_device(exec, label, stack);
  const auto photon_x = to_device(exec, label, truth.x);
  const auto photon_y = to_device(exec, label, truth.y);
  const auto photon_energy = to_device(exec, label, truth.energy);
  const std::size_t spots = truth.energy.size() * toy_spots;
  const auto x = make_vector<float>(exec, label, spots);
  const auto y = make_vector<float>(exec, label, spots);
  const auto energy = make_vector<float>(exec, label, spots);
  const auto hit_layers = make_vector<std::int32_t>(exec, label, spots);
  const GlobalId first = events.first * (source == ToySource::pi0 ? 2 : 1) * toy_spots;
  const std::uint64_t purpose = toy_spot_draws + static_cast<int>(source);
  Kokkos::parallel_for(
      label, range(exec, spots), KOKKOS_LAMBDA(std::int64_t i) {
        constexpr double sampled_mev_per_gev = 14;
        constexpr double widest_quantile = 0.995;
        RandomStream random(seed, first + i, purpose);
        const std::int64_t photon = i / toy_spots;
        // The depth has a gamma distribution, whose peak moves in with the logarithm of the energy.
        const double stretch = 1.2 + 0.2 * Kokkos::log(photon_energy(photon));
        double depth = 0;
        do {
          depth = stretch * draw_gamma(random, 6);
        } while (depth >= layers.extent_int(0));
        const ToyLayer& layer = layers(static_cast<int>(depth));
        const double scale =
            random.uniform() < layer.shape.core_share ? layer.shape.core_radius : layer.shape.tail_radius;
        const double inside = random.uniform(0, widest_quantile);
        const double radius = scale * Kokkos::sqrt(inside / (1 - inside));
        const double angle = random.uniform(0, 2 * Kokkos::numbers::pi);
        const auto pad_center = [&](double on_face, double offset) {
          return static_cast<float>(
              layer.pad * (Kokkos::floor((layer.magnification * on_face + offset) / layer.pad) + 0.5));
        };
        x(i) = pad_center(photon_x(photon), radius * Kokkos::cos(angle));
        y(i) = pad_center(photon_y(photon), radius * Kokkos::sin(angle));
        energy(i) = static_cast<float>(sampled_mev_per_gev * photon_energy(photon) / toy_spots *
                                       draw_gamma(random, 2) / 2);
        hit_layers(i) = static_cast<int>(depth) + 1;
      });
  Hits hits{truth.offsets, to_host(exec, x), to_host(exec, y), to_host(exec, energy),
            to_host(exec, hit_layers)};
  for (std::int64_t& offset : hits.offsets) offset *= toy_spots;
  return {std::move(hits), std::move(truth)};
}

}  // namespace miniclust
