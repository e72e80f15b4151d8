#include "miniapp/geant4/kinematics.hpp"

#include <CLHEP/Vector/LorentzVector.h>

#include <algorithm>
#include <complex>
#include <numbers>

#include "core/calorimeter/params.hpp"

namespace miniclust::simulation {
namespace {

/// On the front face.
using Position = std::complex<double>;

double uniform(Random& random, double low, double high) {
  return std::uniform_real_distribution(low, high)(random);
}
double random_azimuth(Random& random) { return uniform(random, 0, 2 * std::numbers::pi); }
Position in_square(Random& random, double half_side) {
  return {uniform(random, -half_side, half_side), uniform(random, -half_side, half_side)};
}
Position random_impact_point(Random& random) { return in_square(random, 20); }

/// Half of the way between two places that are `low` to `high` apart.
Position random_half_separation(Random& random, double low, double high) {
  const double gap = uniform(random, low, high);
  return std::polar(gap / 2, random_azimuth(random));
}

void decay(double energy, Position toward, int parent, Random& random, std::vector<Photon>& photons) {
  constexpr double mass = pi0_mass / 1000;
  const CLHEP::Hep3Vector flight = CLHEP::Hep3Vector(toward.real(), toward.imag(), front_face_z).unit();
  const double theta = std::acos(uniform(random, -0.8, 0.8));
  CLHEP::Hep3Vector momentum;
  momentum.setRThetaPhi(mass / 2, theta, random_azimuth(random));
  for (const double sign : {1, -1}) {
    CLHEP::HepLorentzVector photon(sign * momentum, mass / 2);
    photon.boostZ(std::sqrt(1 - std::pow(mass / energy, 2))).rotateUz(flight);
    const double reach = front_face_z / photon.pz();
    photons.push_back({photon.e(), reach * photon.px(), reach * photon.py(), parent, energy});
  }
}

}  // namespace

std::vector<Photon> one_photon(double energy, Random& random) {
  const Position at = random_impact_point(random);
  return {{energy, at.real(), at.imag()}};
}

std::vector<Photon> one_pi0(double energy, Random& random) {
  std::vector<Photon> photons;
  decay(energy, random_impact_point(random), 0, random, photons);
  return photons;
}

std::vector<Photon> two_pi0(double energy, Random& random) {
  const Position middle = random_impact_point(random);
  const Position half = random_half_separation(random, 3, 6);
  std::vector<Photon> photons;
  decay(energy, middle - half, 0, random, photons);
  decay(energy, middle + half, 1, random, photons);
  return photons;
}

std::vector<Photon> eight_photons(double energy, Random& random) {
  const Position middle = random_impact_point(random);
  const Position half = random_half_separation(random, 15, 25);
  std::vector<Photon> photons;
  while (photons.size() < 8) {
    const Position at = middle + (photons.size() < 4 ? -half : half) + in_square(random, 3);
    if (std::ranges::all_of(
            photons, [&](const Photon& other) { return std::abs(at - Position(other.x, other.y)) >= 2; }))
      photons.push_back({uniform(random, energy / 5, energy), at.real(), at.imag()});
  }
  return photons;
}

}  // namespace miniclust::simulation
