#include <algorithm>
#include <bit>

#include "core/calorimeter/reconstruction.hpp"
#include "core/calorimeter/scoring.hpp"
#include "core/calorimeter/toy_showers.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"
#include "miniapp/device/data.hpp"
#include "miniapp/methods/calorimeter_files.hpp"
#include "miniapp/methods/calorimeter_keys.hpp"
#include "miniapp/methods/method.hpp"

namespace miniclust::app {
namespace {

constexpr const char* generated_events_key = "calorimeter.generate.events";

RowRange my_generated_events(const Job& job) {
  return even_share(job.deck.integer<GlobalId>(generated_events_key), job.comm.rank(), job.comm.size());
}

std::vector<MemoryNeed> plan_generated(Job& job, const CalorimeterParams& params) {
  constexpr GlobalId event_hits = 2 * GlobalId{toy_spots};
  const GlobalId events = my_generated_events(job).count;
  job.points = job.comm.sum(events) * event_hits;
  job.dimensions = 2;
  job.own_rows = events;
  return {{"the events",
           job.comm.max(estimate_memory(params, paper_geometry(), events, events * event_hits,
                                        job.real_bytes(), on_gpu)),
           "use more ranks"}};
}

std::vector<MemoryNeed> plan(Job& job) {
  refuse_keys_for_tables(job.deck);
  const CalorimeterParams params = calorimeter_params(job.deck);
  if (job.deck.has(generated_events_key)) return plan_generated(job, params);
  const std::vector<std::int64_t> offsets = read_event_offsets(job.input());
  const Geometry geometry = read_geometry(job.deck, job.input());
  if (job.deck.has("calorimeter.calibration"))
    read_event_offsets(InputFile(job.comm, job.deck.text("calorimeter.calibration")));
  job.points = offsets.back();
  job.dimensions = 2;
  const RowRange mine = share_of_events(offsets, job.comm.rank(), job.comm.size());
  job.own_rows = mine.count;
  const GlobalId hits = offsets[mine.first + mine.count] - offsets[mine.first];
  return {{"the events",
           job.comm.max(estimate_memory(params, geometry, mine.count, hits, job.real_bytes(), on_gpu)),
           "use more ranks, or split the file"}};
}

/// Joins the ranks' offsets, which each count from 0, and returns the total.
GlobalId put_offsets(const Context& context, Job& job, const std::string& name,
                     const Vector<std::int64_t>& view) {
  std::vector<std::int64_t> offsets = to_host(context.exec, view);
  const std::vector<GlobalId> starts = job.comm.offsets(offsets.back());
  for (std::int64_t& offset : offsets) offset += starts[job.comm.rank()];
  if (job.comm.rank() + 1 < job.comm.size()) offsets.pop_back();
  job.result.put_rows(name, offsets);
  return starts.back();
}

/// What a reader needs to turn photons into directions, and to lay the input's hits over them.
void put_frame(Job& job, const Geometry& geometry, const HitUnits& units) {
  job.result.set_attribute("front_face_z_cm", geometry.front_face_z);
  job.result.set_attribute("vertex_cm", std::vector(geometry.vertex.begin(), geometry.vertex.end()));
  job.result.set_attribute("input_unit_cm", units.x);
  job.result.set_attribute("input_y_unit_cm", units.y);
  job.result.set_attribute("input_unit_mev", units.energy);
}

/// Simple enough for check_hits of the Python commands to repeat. `first` is the number of the first hit.
std::uint64_t checksum_of_hits(const Hits& hits, std::uint64_t first) {
  const auto bits = [](float value) { return std::uint64_t{std::bit_cast<std::uint32_t>(value)}; };
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < hits.x.size(); ++i)
    sum += (2 * (first + i) + 1) *
           (bits(hits.x[i]) + 3 * bits(hits.y[i]) + (bits(hits.energy[i]) << 32U) + hits.layer[i]);
  return sum;
}

void put_calibration(Job& job, const Calibration& calibration) {
  std::vector<double> shapes;
  for (const LateralShape& shape : calibration.shapes)
    shapes.insert(shapes.end(), {shape.core_radius, shape.tail_radius, shape.core_share});
  const EnergyScale& scale = calibration.scale;
  job.result.put("/calibration/shapes", shapes, 3);
  job.result.put("/calibration/coefficients",
                 std::vector(scale.coefficients.begin(), scale.coefficients.end()));
  job.result.put("/calibration/signal_range", std::vector{scale.least_signal, scale.most_signal});
  job.result.set_attribute("leakage", scale.leakage, "/calibration");
}

template <class Real>
void put_result(const Context& context, Job& job, const Reconstruction<Real>& result, bool calibrated) {
  const Photons<Real>& photons = result.photons;
  job.report.set("clusters", put_offsets(context, job, "/photons/offsets", photons.offsets));
  put_rows(context, job, "/photons/x", photons.x);
  put_rows(context, job, "/photons/y", photons.y);
  put_rows(context, job, "/photons/deposit", photons.deposit);
  put_rows(context, job, "/photons/layer_deposits", photons.layer_deposits);
  put_rows(context, job, "/photons/layer_backgrounds", photons.layer_backgrounds);
  put_rows(context, job, "/photons/track_x", photons.track_x);
  put_rows(context, job, "/photons/track_y", photons.track_y);
  put_rows(context, job, "/hits/photon", result.hits.photon);
  put_rows(context, job, "/hits/fraction", result.hits.fraction);
  if (!calibrated) return;
  put_rows(context, job, "/photons/energy", photons.energy);
  job.report.set("pairs", put_offsets(context, job, "/pairs/offsets", result.pairs.offsets));
  put_rows(context, job, "/pairs/first", result.pairs.first);
  put_rows(context, job, "/pairs/second", result.pairs.second);
  put_rows(context, job, "/pairs/mass", result.pairs.mass);
}

void report_scores(Job& job, const std::string& place, const EventScores& scores) {
  job.report.set(place + "events", scores.events);
  job.report.set(place + "exact_count", scores.exact);
  job.report.set(place + "within_one", scores.within_one);
  job.report.set(place + "position_error", scores.position_error);
  job.report.set(place + "profile", scores.profile);
  std::ostringstream line;
  line.precision(4);
  line << (scores.energy > 0 ? concat(scores.energy, " GeV") : "all") << ", " << scores.events
       << " events: the true photon count in " << 100 * scores.exact << "%, within one in "
       << 100 * scores.within_one << "%";
  if (scores.mass_mean >= 0) {
    job.report.set(place + "mass_mean", scores.mass_mean);
    job.report.set(place + "mass_rms", scores.mass_rms);
    line << "; pair mass " << scores.mass_mean << " MeV, rms " << scores.mass_rms;
  }
  job.log->note(line.str());
}

/// A flaw in the truth costs the scores, not the reconstruction.
template <class Real>
void score(const Context& context, Job& job, const Reconstruction<Real>& result) {
  try {
    const CalorimeterScores scores = score_events(context, result, read_true_photons(job.input()));
    report_scores(job, "score/", scores.all);
    for (std::size_t row = 0; row < scores.by_energy.size(); ++row) {
      const std::string place = concat("score/by_energy/", row, "/");
      job.report.set(place + "energy", scores.by_energy[row].energy);
      report_scores(job, place, scores.by_energy[row]);
    }
  } catch (const InputError& error) {
    job.log->warn(concat("the result was not scored: ", error.what()));
  }
}

/// Energies mean little if the input lacks layers that the calibration's showers had.
void warn_of_missing_layers(Job& job, const Hits& hits, const Geometry& geometry) {
  std::vector<std::int32_t> seen(geometry.layers());
  for (const std::int32_t layer : hits.layer)
    if (layer >= 1 && layer <= geometry.layers()) seen[layer - 1] = 1;
  job.comm.all_reduce(std::span(seen), Combine::max);
  if (const auto count = std::ranges::count(seen, 1); count > 0 && 2 * count < geometry.layers())
    job.log->warn(concat("the input has hits in only ", count, " of ", geometry.layers(),
                         " layers; energies and masses hold only if the calibration was read out alike"));
}

template <class Real>
void run_generated(Job& job) {
  constexpr RowRange calibration_events{0, 256};
  const Context context = make_context(job);
  const CalorimeterParams params = calorimeter_params(job.deck);
  const Geometry geometry = paper_geometry();
  const auto seed = job.deck.integer<std::uint64_t>("seed");
  put_frame(job, geometry, {});
  job.report.set("events", job.deck.integer<GlobalId>(generated_events_key));
  std::optional<Calibration> calibration;
  {
    const Stage stage(context, "calibrate");
    const ToyEvents known = draw_toy_events(context.exec, ToySource::photon, calibration_events, seed);
    put_calibration(job, calibration.emplace(calibrate(known.hits, known.truth, geometry, params)));
  }
  ToyEvents drawn;
  Events<Real> events;
  {
    const Stage stage(context, "generate");
    drawn = draw_toy_events(context.exec, ToySource::pi0, my_generated_events(job), seed);
    events = make_events<Real>(context, std::move(drawn.hits), geometry);
  }
  const auto result =
      compute(context, job, [&] { return reconstruct(context, events, geometry, params, calibration); });
  put_result(context, job, result, true);
  if (job.deck.flag("calorimeter.score"))
    report_scores(job, "score/", score_own_events(context, result, drawn.truth, 0, {}).all);
}

template <class Real>
void run_in(Job& job) {
  if (job.deck.has(generated_events_key)) return run_generated<Real>(job);
  const Context context = make_context(job);
  const CalorimeterParams params = calorimeter_params(job.deck);
  const Geometry geometry = read_geometry(job.deck, job.input());
  const HitUnits units = read_hit_units(job.deck, "calorimeter.units", job.input(), geometry);
  if (job.comm.rank() == 0) job.fingerprint += fingerprint_of(geometry, units);
  put_frame(job, geometry, units);
  std::optional<Calibration> calibration;
  if (job.deck.has("calorimeter.calibration")) {
    const Stage stage(context, "calibrate");
    const InputFile file(job.comm, job.deck.text("calorimeter.calibration"));
    const CalibrationEvents known = read_calibration(job.deck, file, geometry);
    calibration =
        with_file_in_errors(file, [&] { return calibrate(known.hits, known.truth, known.geometry, params); });
    job.fingerprint += file.fingerprint();
    put_calibration(job, *calibration);
  }
  Events<Real> events;
  {
    const Stage stage(context, "read");
    const std::vector<std::int64_t> offsets = read_event_offsets(job.input());
    job.report.set("events", offsets.size() - 1);
    const RowRange mine = share_of_events(offsets, job.comm.rank(), job.comm.size());
    Hits hits = read_hits(job.input(), offsets, mine, units);
    job.input_checksum = checksum_of_hits(hits, offsets[mine.first]);
    if (calibration) warn_of_missing_layers(job, hits, geometry);
    events = make_events<Real>(context, std::move(hits), geometry);
  }
  const auto result =
      compute(context, job, [&] { return reconstruct(context, events, geometry, params, calibration); });
  put_result(context, job, result, calibration.has_value());
  if (job.deck.flag("calorimeter.score") && job.input().has("/truth/offsets")) score(context, job, result);
}

}  // namespace

Method calorimeter_method() {
  return {.name = "calorimeter",
          .summary = "photons and pi0 masses from the hits of a sampling calorimeter",
          .keys = calorimeter_keys(),
          .reads_points = [](const Deck& /*deck*/) { return false; },
          .plan = plan,
          .run = [](Job& job) { job.is_double() ? run_in<double>(job) : run_in<float>(job); }};
}

}  // namespace miniclust::app
