// Geant4 events with their truth.

#include "core/calorimeter/scoring.hpp"
#include "tests/core/calorimeter/support.hpp"
#include "tests/support/reference_data.hpp"

namespace miniclust::test {
namespace {

Table read(const std::string& name, const char* dataset) {
  return read_reference("calorimeter/" + name + ".h5", dataset);
}

Hits hits_of(const std::string& name) {
  return {read(name, "events/offsets").as<std::int64_t>(), read(name, "hits/x").as<float>(),
          read(name, "hits/y").as<float>(), read(name, "hits/energy").as<float>(),
          read(name, "hits/layer").as<std::int32_t>()};
}

Truth truth_of(const std::string& name) {
  return {read(name, "truth/offsets").as<std::int64_t>(), read(name, "truth/x").values,
          read(name, "truth/y").values, read(name, "truth/energy").values,
          read(name, "truth/parent_energy").values};
}

template <class Real = float>
CalorimeterScores score(const std::string& name, const CalorimeterParams& params) {
  static const Calibration calibration = calibrate(hits_of("photons"), truth_of("photons"), paper_geometry());
  const Context context;
  return score_events(context, reconstruct_share<Real>(context, hits_of(name), params, calibration),
                      truth_of(name));
}

TEST(Showers, CountsEightPhotons) {
  REQUIRE_REFERENCE_DATA();
  const EventScores peaks = score("eight_photons", {}).all;
  EXPECT_EQ(peaks.events, 1000);
  EXPECT_GE(peaks.within_one, 0.98);
  EXPECT_GE(peaks.exact, 0.87);
  EXPECT_GE(score("eight_photons", with_finder(Finder::dfcm)).all.within_one, 0.85);
  EXPECT_GE(score("eight_photons", with_finder(Finder::fcm)).all.within_one, 0.85);
}

void expect_pi0_masses(const CalorimeterScores& scores) {
  ASSERT_EQ(scores.by_energy.size(), 5);
  for (const EventScores& set : scores.by_energy) {
    EXPECT_NEAR(set.mass_mean / pi0_mass, 1, 0.02) << set.energy << " GeV";
    EXPECT_LE(set.mass_rms, set.energy < 30 ? 18 : 12) << set.energy << " GeV";
  }
}

TEST(Showers, GivesThePi0MassAtEveryEnergy) {
  REQUIRE_REFERENCE_DATA();
  expect_pi0_masses(score<float>("pi0", with_finder(Finder::peaks, 2)));
  expect_pi0_masses(score<double>("pi0", with_finder(Finder::peaks, 2)));
}

TEST(Showers, CountsThePhotonsOfOneAndTwoPi0) {
  REQUIRE_REFERENCE_DATA();
  for (const EventScores& set : score("pi0", {}).by_energy)
    EXPECT_GE(set.exact, set.energy < 30 ? 0.88 : 0.97) << set.energy << " GeV";
  CalorimeterParams by_mass;
  by_mass.pairing = Pairing::nearest_mass;
  const EventScores two = score("two_pi0", by_mass).all;
  EXPECT_GE(two.exact, 0.97);
  EXPECT_NEAR(two.mass_mean / pi0_mass, 1, 0.02);
}

}  // namespace
}  // namespace miniclust::test
