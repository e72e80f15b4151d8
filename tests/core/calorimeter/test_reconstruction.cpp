// Smooth made-up showers, whose positions and deposits are known exactly.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/calorimeter/face_index.hpp"
#include "core/calorimeter/photons.hpp"
#include "core/calorimeter/scoring.hpp"
#include "core/portable/errors.hpp"
#include "tests/core/calorimeter/support.hpp"

namespace miniclust::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;

constexpr std::array finders{Finder::peaks, Finder::fcm, Finder::dfcm};

void add_hit(Hits& hits, double x, double y, double energy, int layer) {
  hits.x.push_back(static_cast<float>(x));
  hits.y.push_back(static_cast<float>(y));
  hits.energy.push_back(static_cast<float>(energy));
  hits.layer.push_back(layer);
}

void end_event(Hits& hits) { hits.offsets.push_back(std::ssize(hits.x)); }

/// Leaves `deposit` in each layer from `first_layer` on, as a Gaussian. The hits are in no useful order,
/// and overlapping showers repeat pads.
void add_shower(Hits& hits, double x, double y, double deposit, int first_layer = 1) {
  const Geometry geometry = paper_geometry();
  for (int layer = 20; layer >= first_layer; --layer) {
    const double pad = geometry.pad_size[layer - 1];
    const double scale = geometry.layer_z[layer - 1] / geometry.front_face_z;
    const auto strip = [&](double center, double axis) {
      return (std::erf((center + pad / 2 - axis) / 0.15) - std::erf((center - pad / 2 - axis) / 0.15)) / 2;
    };
    for (int i = -4; i <= 4; ++i) {
      for (int j = -4; j <= 4; ++j) {
        const double at_x = (std::floor(x * scale / pad) + i + 0.5) * pad;
        const double at_y = (std::floor(y * scale / pad) + j + 0.5) * pad;
        const double share = strip(at_x, x * scale) * strip(at_y, y * scale);
        if (share > 1e-5) add_hit(hits, at_x, at_y, deposit * share, layer);
      }
    }
  }
}

std::vector<std::int64_t> counts_of(const Context& context, const Vector<std::int64_t>& offsets) {
  std::vector<std::int64_t> counts = to_host(context.exec, offsets);
  std::adjacent_difference(counts.begin(), counts.end(), counts.begin());
  counts.erase(counts.begin());
  return context.comm.all_gather(counts);
}

TEST(Calorimeter, EveryFinderLocatesShowersAndSharesAllEnergy) {
  const Context context;
  Hits hits;
  add_shower(hits, 10.02, -7.33, 30);
  add_shower(hits, 12.41, -6.05, 10);
  end_event(hits);
  for (const Finder finder : finders) {
    for (const std::optional<int> known : {std::optional<int>(), std::optional(2)}) {
      SCOPED_TRACE(concat("finder ", static_cast<int>(finder), known ? ", known count" : ""));
      const auto photons = reconstruct_share(context, hits, with_finder(finder, known)).photons;
      EXPECT_THAT(all_blocks(context, photons.x),
                  ElementsAre(FloatNear(10.02, 0.02), FloatNear(12.41, 0.02)));
      EXPECT_THAT(all_blocks(context, photons.y),
                  ElementsAre(FloatNear(-7.33, 0.02), FloatNear(-6.05, 0.02)));
      const auto deposits = all_blocks(context, photons.deposit);
      ASSERT_THAT(deposits, ElementsAre(FloatNear(600, 3), FloatNear(200, 3)));
      CalorimeterParams boundless = with_finder(finder, known);
      boundless.reach = 1000;
      const auto whole = all_blocks(context, reconstruct_share(context, hits, boundless).photons.deposit);
      EXPECT_NEAR(whole.at(0) + whole.at(1), std::accumulate(hits.energy.begin(), hits.energy.end(), 0.0),
                  0.01);
      EXPECT_NEAR(all_blocks(context, photons.track_x)[2], 10.02 * 353.945 / 350, 0.01);
    }
  }
}

TEST(Calorimeter, HandlesEmptyAndOneHitEvents) {
  const Context context;
  Hits hits;
  end_event(hits);
  for (const auto& [energy, layer] : {std::pair{50.0, 8}, {0.2, 8}, {0.0, 8}, {50.0, 1}}) {
    add_hit(hits, 1.05, 2.05, energy, layer);
    end_event(hits);
  }
  end_event(hits);
  for (const Finder finder : finders) {
    const auto found = reconstruct_share(context, hits, with_finder(finder)).photons;
    EXPECT_THAT(counts_of(context, found.offsets), ElementsAre(0, 1, 0, 0, 0, 0));
    EXPECT_THAT(all_blocks(context, found.deposit), ElementsAre(FloatNear(50, 1e-4)));
    const auto known = reconstruct_share(context, hits, with_finder(finder, 2)).photons;
    EXPECT_THAT(counts_of(context, known.offsets), ElementsAre(0, 1, 1, 0, 0, 0));
    EXPECT_EQ(reconstruct_share(context, Hits(), with_finder(finder)).photons.x.size(), 0);
  }
}

TEST(Calorimeter, KeepsAllOfAVeryLargeEvent) {
  const Context context;
  Hits hits;
  for (int row = 0; row < 12; ++row)
    for (int column = 0; column < 12; ++column) add_shower(hits, 5.03 * column - 30, 5.07 * row - 30, 20);
  end_event(hits);
  ASSERT_GT(hits.x.size(), 20'000);
  EXPECT_THAT(all_blocks(context, reconstruct_share(context, hits, {}).photons.deposit),
              testing::AllOf(testing::SizeIs(144), testing::Each(FloatNear(400, 4))));

  struct Warnings : Observer {
    void warn(const std::string& text) override { all += text; }
    std::string all;
  };
  const auto warnings = std::make_shared<Warnings>();
  const Context watched(Communicator(), ExecSpace(), warnings);
  // The showers that the finder has no room for do not swell those that it finds.
  EXPECT_THAT(all_blocks(watched, reconstruct_share(watched, hits, with_finder(Finder::fcm)).photons.deposit),
              testing::AllOf(testing::Contains(FloatNear(400, 4)), testing::Each(testing::Lt(404))));
  EXPECT_THAT(warnings->all, testing::HasSubstr("max_clusters"));
}

TEST(Calorimeter, FindsAPhotonThatConvertsBehindTheFineLayers) {
  const Context context;
  Hits hits;
  add_shower(hits, 0.4, 0.4, 10);
  add_shower(hits, 6.4, 3.4, 10, 14);
  end_event(hits);
  const auto photons = reconstruct_share(context, hits, {}).photons;
  EXPECT_THAT(all_blocks(context, photons.x), ElementsAre(FloatNear(0.4, 0.02), FloatNear(6.4, 0.5)));
  EXPECT_THAT(all_blocks(context, photons.deposit), ElementsAre(FloatNear(200, 1), FloatNear(70, 1)));
}

TEST(Calorimeter, CutsDropWeakAndSmallClusters) {
  const Context context;
  Hits hits;
  add_shower(hits, 0.4, 0.4, 10);
  for (const int layer : {4, 8, 12}) add_hit(hits, 9.05, 9.05, 5, layer);
  end_event(hits);
  for (const Finder finder : finders) {
    const auto count = [&](int min_cells, double mip_cut) {
      CalorimeterParams params = with_finder(finder);
      params.min_cells = min_cells;
      params.mip_cut = mip_cut;
      return counts_of(context, reconstruct_share(context, hits, params).photons.offsets)[0];
    };
    EXPECT_EQ(count(1, 1), 2);
    EXPECT_EQ(count(4, 1), 1);
    EXPECT_EQ(count(1, 1000), 0);
  }
}

TEST(Calorimeter, CalibrationRecoversACurvedResponse) {
  const auto response = [](double energy) { return std::pow(energy, 0.95 - 0.01 * std::log(energy)); };
  Hits hits;
  Truth truth;
  for (const double energy : {2.0, 5.0, 10.0, 30.0, 100.0}) {
    add_shower(hits, energy / 7, 1, response(energy));
    end_event(hits);
    truth.x.push_back(energy / 7);
    truth.y.push_back(1);
    truth.energy.push_back(energy);
    truth.offsets.push_back(std::ssize(truth.x));
  }
  const Calibration calibration = calibrate(hits, truth, paper_geometry());
  Hits other;
  add_shower(other, -3, 4, response(55));
  end_event(other);
  const Context context;
  const auto result = reconstruct_share(context, other, {}, calibration);
  EXPECT_THAT(all_blocks(context, result.photons.energy), ElementsAre(FloatNear(55, 0.2)));
  const CalorimeterScores scores =
      score_events(context, result, {{0, 2}, {-3, 0}, {4.5, 0}, {55, 1}, {56, 56}});
  ASSERT_EQ(scores.by_energy.size(), 1);
  EXPECT_EQ(scores.by_energy[0].energy, 56);
  EXPECT_EQ(scores.all.exact, 0);
  EXPECT_EQ(scores.all.within_one, 1);
  EXPECT_NEAR(scores.all.position_error, 0.5, 0.02);
  EXPECT_NEAR(scores.all.profile[5], response(55), 0.04);  // The background takes under 0.1%.

  truth.offsets[2] = 3;
  EXPECT_THAT([&] { calibrate(hits, truth, paper_geometry()); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("event 1 has 2 true photons")));
}

TEST(Calorimeter, PairsPhotonsByMass) {
  const ExecSpace exec;
  // Two symmetric decays, of 20 and 50 GeV, and a stray photon; then an event of one photon.
  const auto reach = [](double energy) { return 350 * std::tan(std::asin(pi0_mass / 1000 / energy)); };
  const auto upload = [&](const std::vector<double>& values) {
    return to_device(exec, "miniclust::test::values", values);
  };
  Photons<double> photons;
  photons.offsets = to_device<std::int64_t>(exec, "miniclust::test::offsets", {0, 5, 6});
  photons.x = upload({reach(20), 0, 30, 0, -reach(20), 0});
  photons.y = upload({0, reach(50), 30, -reach(50), 0, 0});
  photons.energy = upload({10, 25, 7, 25, 10, 3});
  const auto pairs = pair_by_mass(exec, photons, paper_geometry());
  EXPECT_THAT(to_host(exec, pairs.offsets), ElementsAre(0, 2, 2));
  const auto first = to_host(exec, pairs.first);
  const auto second = to_host(exec, pairs.second);
  EXPECT_THAT((std::vector{std::pair(first[0], second[0]), std::pair(first[1], second[1])}),
              testing::UnorderedElementsAre(std::pair(0, 4), std::pair(1, 3)));
  EXPECT_THAT(to_host(exec, pairs.mass), testing::Each(testing::DoubleNear(pi0_mass, 1e-8)));
}

TEST(Calorimeter, RefusesBrokenEventsByNumber) {
  const auto refuses = [](const char* text) {
    return testing::ThrowsMessage<InputError>(testing::HasSubstr(text));
  };
  const Context context;
  Hits good;
  for (int event = 0; event < 4; ++event) {
    add_hit(good, 0.5, 0.5, 1, 1);
    end_event(good);
  }
  const auto broken = [&](const auto& spoil) {
    return [&, spoil] {
      Hits hits = good;
      spoil(hits);
      reconstruct_share(context, hits, {});
    };
  };
  EXPECT_THAT(broken([](Hits& hits) { hits.layer[3] = 21; }), refuses("event 3 has a hit in layer 21"));
  EXPECT_THAT(broken([](Hits& hits) { hits.layer[0] = 0; }), refuses("event 0 has a hit in layer 0"));
  EXPECT_THAT(broken([](Hits& hits) { hits.energy[2] = INFINITY; }), refuses("event 2 has a hit of energy"));
  EXPECT_THAT(broken([](Hits& hits) { hits.x[1] = NAN; }), refuses("event 1 has a hit at"));
  EXPECT_THAT([] { check_offsets({0, 3, 2, 4}, 4, "offsets"); }, refuses("event 1 runs from 3 to 2"));
  EXPECT_THAT([] { check_offsets({0, 3, 9, 4}, 4, "offsets"); }, refuses("event 1 runs from 3 to 9"));
  EXPECT_THAT([] { check_offsets({1, 4}, 4, "offsets"); }, refuses("event 0 starts at 1"));
  EXPECT_THAT([] { check_offsets({0, 1, 3}, 4, "offsets"); }, refuses("event 1, ends at 3"));
}

TEST(Calorimeter, SortsEachEventOnItsOwn) {
  const ExecSpace exec;
  const std::vector<std::int64_t> offsets{0, 0, 1, 5, 5, 22, 1300, 1364, 1364};
  std::vector<std::int64_t> values(offsets.back());
  for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] = i * 7919 % 1367;
  const auto starts = to_device(exec, "miniclust::test::offsets", offsets);
  const auto sorted = sort_within_events(exec, starts, events_of_points(exec, starts, values.size()),
                                         to_device(exec, "miniclust::test::values", values));
  for (std::size_t event = 0; event + 1 < offsets.size(); ++event)
    std::sort(values.begin() + offsets[event], values.begin() + offsets[event + 1]);
  EXPECT_EQ(to_host(exec, sorted), values);
}

TEST(Calorimeter, DealsEventsOutByTheirHits) {
  const std::vector<std::int64_t> offsets{0, 0, 100, 110, 120, 200, 200};
  EXPECT_EQ(share_of_events(offsets, 0, 2).count, 3);
  for (const int ranks : {1, 2, 9}) {
    GlobalId next = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      const RowRange share = share_of_events(offsets, rank, ranks);
      EXPECT_EQ(share.first, next);
      next += share.count;
    }
    EXPECT_EQ(next, 6);
  }
}

}  // namespace
}  // namespace miniclust::test
