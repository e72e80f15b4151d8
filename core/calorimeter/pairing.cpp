#include "core/calorimeter/photons.hpp"

#include "core/calorimeter/face_index.hpp"

namespace miniclust {
namespace {

/// A photon as it flies from the vertex.
struct Momentum {
  double x;  ///< Of a unit vector.
  double y;
  double z;
  double energy;  ///< MeV

  /// m^2 = E1 E2 |n1 - n2|^2 for unit vectors n, which keeps its digits at small angles.
  [[nodiscard]] KOKKOS_FUNCTION double squared_mass(const Momentum& other) const {
    const double dx = x - other.x;
    const double dy = y - other.y;
    const double dz = z - other.z;
    return (dx * dx + dy * dy + dz * dz) * (energy * other.energy);
  }
  [[nodiscard]] KOKKOS_FUNCTION double mass(const Momentum& other) const {
    return Kokkos::sqrt(squared_mass(other));
  }

  /// A photon of no less energy makes a pair heavier than `max_mass` if it meets a plane at `distance` from
  /// the vertex further away than this.
  [[nodiscard]] KOKKOS_FUNCTION double farthest_partner(double max_mass, double distance) const {
    constexpr double everywhere = 1e12;
    if (max_mass >= energy) return everywhere;
    const double polar = Kokkos::acos(Kokkos::min(z, 1.0));
    const double widest = polar + 2 * Kokkos::asin(max_mass / (2 * energy));
    return widest > 1.5 ? everywhere : 1.01 * distance * (Kokkos::tan(widest) - Kokkos::tan(polar));
  }
};

template <class Real>
Vector<Momentum> momenta_of(const ExecSpace& exec, const Photons<Real>& photons, const Geometry& geometry) {
  const double vertex_x = geometry.vertex[0];
  const double vertex_y = geometry.vertex[1];
  const double z = geometry.front_face_z - geometry.vertex[2];
  return tabulate<Momentum>(
      exec, "miniclust::calorimeter::momenta", photons.x.size(), KOKKOS_LAMBDA(std::int64_t k) {
        const double x = photons.x(k) - vertex_x;
        const double y = photons.y(k) - vertex_y;
        const double length = Kokkos::sqrt(x * x + y * y + z * z);
        return Momentum{x / length, y / length, z / length, 1000.0 * photons.energy(k)};
      });
}

template <class Real>
PhotonPairs<Real> make_pairs(const ExecSpace& exec, const Vector<std::int64_t>& offsets, std::size_t count) {
  const char* label = "miniclust::calorimeter::pairs";
  return {offsets, make_vector<std::int32_t>(exec, label, count),
          make_vector<std::int32_t>(exec, label, count), make_vector<Real>(exec, label, count)};
}

/// Places 2 p and 2 p + 1 of `order` are a pair, and an odd last place is left over.
KOKKOS_FUNCTION void arrange(const Vector<Momentum>& photons, std::int64_t first, int count, int* order) {
  const auto misfit = [&](int place) {
    if ((place ^ 1) >= count) return 0.0;
    const double mass = photons(first + order[place]).mass(photons(first + order[place ^ 1]));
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
PhotonPairs<Real> list_all_pairs(const ExecSpace& exec, const Photons<Real>& photons,
                                 const Geometry& geometry, double max_mass) {
  const Vector<Momentum> momenta = momenta_of(exec, photons, geometry);
  const double distance = geometry.front_face_z - geometry.vertex[2];
  // The softer photon of a pair finds it. A band of the index is as high as the search of one of 30 GeV.
  const FaceIndex<Real> index = index_points(exec, FacePoints<Real>{photons.offsets, photons.x, photons.y},
                                             distance * max_mass / 30'000);
  const NeighborLists partners = list_neighbors(
      exec, index,
      KOKKOS_LAMBDA(std::int64_t a) {
        return static_cast<Real>(momenta(a).farthest_partner(max_mass, distance));
      },
      KOKKOS_LAMBDA(std::int64_t a, std::int64_t b) {
        const bool softer =
            momenta(a).energy != momenta(b).energy ? momenta(a).energy < momenta(b).energy : a > b;
        return softer && momenta(a).squared_mass(momenta(b)) <= max_mass * max_mass;
      });
  const PhotonPairs<Real> pairs = make_pairs<Real>(
      exec, gather(exec, "miniclust::calorimeter::pair_offsets", partners.starts, photons.offsets),
      partners.items.size());
  Kokkos::parallel_for(
      "miniclust::calorimeter::describe_pairs", range(exec, photons.x.size()), KOKKOS_LAMBDA(std::int64_t a) {
        const std::int64_t first = index.points.offsets(index.events(a));
        for (std::int64_t pair = partners.starts(a); pair < partners.starts(a + 1); ++pair) {
          const std::int64_t b = partners.items(pair);
          pairs.first(pair) = static_cast<std::int32_t>(Kokkos::min(a, b) - first);
          pairs.second(pair) = static_cast<std::int32_t>(Kokkos::max(a, b) - first);
          pairs.mass(pair) = static_cast<Real>(momenta(a).mass(momenta(b)));
        }
      });
  return pairs;
}

template <class Real>
PhotonPairs<Real> pair_by_mass(const ExecSpace& exec, const Photons<Real>& photons,
                               const Geometry& geometry) {
  const Vector<Momentum> momenta = momenta_of(exec, photons, geometry);
  const std::int64_t events = photons.offsets.extent(0) - 1;
  const auto offsets = make_vector<std::int64_t>(exec, "miniclust::calorimeter::pair_offsets", events + 1);
  Kokkos::parallel_for(
      "miniclust::calorimeter::count_pairs", range(exec, events + 1), KOKKOS_LAMBDA(std::int64_t event) {
        offsets(event) = event < events ? (photons.offsets(event + 1) - photons.offsets(event)) / 2 : 0;
      });
  const PhotonPairs<Real> pairs = make_pairs<Real>(exec, offsets, exclusive_sum(exec, offsets));
  const auto orders = make_vector<int>(exec, "miniclust::calorimeter::order", photons.x.size() + 1);
  Kokkos::parallel_for(
      "miniclust::calorimeter::pair", range(exec, events), KOKKOS_LAMBDA(std::int64_t event) {
        const std::int64_t first = photons.offsets(event);
        int* order = &orders(first);
        arrange(momenta, first, static_cast<int>(photons.offsets(event + 1) - first), order);
        for (std::int64_t pair = offsets(event); pair < offsets(event + 1); ++pair, order += 2) {
          pairs.first(pair) = Kokkos::min(order[0], order[1]);
          pairs.second(pair) = Kokkos::max(order[0], order[1]);
          pairs.mass(pair) = static_cast<Real>(momenta(first + order[0]).mass(momenta(first + order[1])));
        }
      });
  return pairs;
}

MINICLUST_INSTANTIATE(calibrated_energies);
MINICLUST_INSTANTIATE(list_all_pairs);
MINICLUST_INSTANTIATE(pair_by_mass);

}  // namespace miniclust
