#include "core/calorimeter/photons.hpp"

#include "core/portable/select.hpp"

namespace miniclust {
namespace {

/// In MeV: m^2 = E1 E2 |n1 - n2|^2 for unit directions n, which keeps its digits at small angles.
template <class Real>
KOKKOS_FUNCTION double invariant_mass(const Photons<Real>& photons, std::int64_t a, std::int64_t b,
                                      double z) {
  const double ax = photons.x(a);
  const double ay = photons.y(a);
  const double bx = photons.x(b);
  const double by = photons.y(b);
  const double to_a = 1 / Kokkos::sqrt(ax * ax + ay * ay + z * z);
  const double to_b = 1 / Kokkos::sqrt(bx * bx + by * by + z * z);
  const double dx = ax * to_a - bx * to_b;
  const double dy = ay * to_a - by * to_b;
  const double dz = z * (to_a - to_b);
  return 1000 * Kokkos::sqrt((dx * dx + dy * dy + dz * dz) * photons.energy(a) * photons.energy(b));
}

/// Places 2 p and 2 p + 1 of `order` are a pair, and an odd last place is left over.
template <class Real>
KOKKOS_FUNCTION void arrange(const Photons<Real>& photons, std::int64_t first, int count, double z,
                             int* order) {
  const auto misfit = [&](int place) {
    if ((place ^ 1) >= count) return 0.0;
    const double mass = invariant_mass(photons, first + order[place], first + order[place ^ 1], z);
    const double error = Kokkos::log((mass + 1e-9) / pi0_mass);
    return error * error;
  };
  for (int place = 0; place < count; ++place) order[place] = place;
  for (bool improved = count > 2; improved;) {
    improved = false;
    for (int a = 0; a < count; ++a) {
      double own = misfit(a);
      for (int b = (a | 1) + 1; b < count; ++b) {
        const double before = own + misfit(b);
        Kokkos::kokkos_swap(order[a], order[b]);
        const double exchanged = misfit(a);
        if (exchanged < before && exchanged + misfit(b) < before - 1e-9) {
          own = exchanged;
          improved = true;
        } else {
          Kokkos::kokkos_swap(order[a], order[b]);
        }
      }
    }
  }
}

}  // namespace

template <class Real>
Vector<Real> calibrated_energies(const ExecSpace& exec, const Photons<Real>& photons,
                                 const EnergyScale& scale) {
  const auto energies = make_vector<Real>(exec, "miniclust::calorimeter::energies", photons.x.size());
  const Kokkos::Array<double, 3> c{scale.coefficients[0], scale.coefficients[1], scale.coefficients[2]};
  const double least = scale.least_signal;
  const double most = scale.most_signal;
  const double leakage = scale.leakage;
  const int layers = photons.layer_deposits.extent_int(1);
  const int front = front_layers(layers);
  Kokkos::parallel_for(
      "miniclust::calorimeter::calibrate", range(exec, photons.x.size()), KOKKOS_LAMBDA(std::int64_t k) {
        double signal = photons.deposit(k);
        for (int layer = front; layer < layers; ++layer) signal += leakage * photons.layer_deposits(k, layer);
        const double fitted = Kokkos::clamp(signal, least, most);
        const double x = Kokkos::log(fitted);
        energies(k) = static_cast<Real>(Kokkos::exp(c[0] + x * (c[1] + x * c[2])) * signal / fitted);
      });
  return energies;
}

template <class Real>
PhotonPairs<Real> pair_photons(const ExecSpace& exec, const Photons<Real>& photons, double front_face_z) {
  const std::int64_t events = photons.offsets.extent(0) - 1;
  const auto offsets = make_vector<std::int64_t>(exec, "miniclust::calorimeter::pair_offsets", events + 1);
  Kokkos::parallel_for(
      "miniclust::calorimeter::count_pairs", range(exec, events + 1), KOKKOS_LAMBDA(std::int64_t event) {
        offsets(event) = event < events ? (photons.offsets(event + 1) - photons.offsets(event)) / 2 : 0;
      });
  const std::int64_t count = exclusive_sum(exec, offsets);
  const PhotonPairs<Real> pairs{offsets,
                                make_vector<std::int32_t>(exec, "miniclust::calorimeter::pairs", count),
                                make_vector<std::int32_t>(exec, "miniclust::calorimeter::pairs", count),
                                make_vector<Real>(exec, "miniclust::calorimeter::pairs", count)};
  const auto orders = make_vector<int>(exec, "miniclust::calorimeter::order", photons.x.size() + 1);
  Kokkos::parallel_for(
      "miniclust::calorimeter::pair", range(exec, events), KOKKOS_LAMBDA(std::int64_t event) {
        const std::int64_t first = photons.offsets(event);
        int* order = &orders(first);
        arrange(photons, first, static_cast<int>(photons.offsets(event + 1) - first), front_face_z, order);
        for (std::int64_t pair = offsets(event); pair < offsets(event + 1); ++pair, order += 2) {
          pairs.first(pair) = Kokkos::min(order[0], order[1]);
          pairs.second(pair) = Kokkos::max(order[0], order[1]);
          pairs.mass(pair) =
              static_cast<Real>(invariant_mass(photons, first + order[0], first + order[1], front_face_z));
        }
      });
  return pairs;
}

MINICLUST_INSTANTIATE(calibrated_energies);
MINICLUST_INSTANTIATE(pair_photons);

}  // namespace miniclust
