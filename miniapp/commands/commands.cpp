#include "miniapp/commands/commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <sstream>

#include "core/portable/errors.hpp"
#include "miniapp/commands/benchmark.hpp"
#include "miniapp/commands/outputs.hpp"
#include "miniapp/commands/settings.hpp"
#include "miniapp/device/export.hpp"
#include "miniapp/device/runtime.hpp"
#include "miniapp/files/stored_file.hpp"
#include "miniapp/files/temporary_file.hpp"
#include "miniapp/run/points.hpp"
#include "miniapp/run/precision.hpp"
#include "miniapp/run/provenance.hpp"
#include "miniapp/version.hpp"

namespace miniclust::app {
namespace {

Deck deck_of(const Request& request, const Communicator& world) {
  Deck deck = make_deck(request.file.empty() ? std::vector<Entry>() : read_deck_file(world, request.file),
                        request.overrides, request.command == Command::tune);
  if (request.command == Command::generate && !deck.given("input.generate"))
    deck.set("input.generate.shape", "gaussians");
  return deck;
}

/// The stored run's method and parameters, with the command line's input and output.
Deck prediction_deck(const Request& request, const InputFile& stored) {
  const auto is_about_files = [](const std::string& name) {
    for (const char* section :
         {"input", "output", "checkpoint", "walltime", "memory_limit", "gpu_aware_mpi", "seed"})
      if (is_within(name, section))
        return name != "input.scaling" && name != "input.metric" && name != "input.periodic";
    return false;
  };
  for (const std::string& text : request.overrides)
    if (const std::string name = text.substr(0, text.find('=')); name != text && !is_about_files(name))
      throw InputError(
          fmt::format("command line: predict takes input and output keys, but not {}; the rest comes from {}",
                      name, stored.path()));
  std::vector<Entry> entries = parse_entries(stored.text_attribute("deck"), stored.path() + ": deck");
  std::erase_if(entries,
                [&](const Entry& entry) { return entry.name != "seed" && is_about_files(entry.name); });
  return make_deck(entries, request.overrides);
}

/// The stored run's input, with the command line's output.
Deck sample_deck(const Request& request, const InputFile& stored) {
  std::vector<Entry> entries = parse_entries(stored.text_attribute("deck"), stored.path() + ": deck");
  std::erase_if(entries, [](const Entry& entry) { return is_within(entry.name, "output"); });
  return make_deck(entries, request.overrides);
}

template <class Hook>
void require_hook(const Method& method, Hook Method::* hook, const char* command) {
  if (method.*hook != nullptr) return;
  std::vector<std::string> able;
  for (const Method& other : all_methods())
    if (other.*hook != nullptr) able.push_back(other.name);
  throw InputError(fmt::format("{} does not work with method {}, only with: {}", command, method.name,
                               fmt::join(able, ", ")));
}

/// The points with one row of values for each, which is about all that generate and predict hold.
MemoryNeed points_need(const Job& job, int copies) {
  return {"the points",
          static_cast<double>(job.my_rows().count) * (copies * job.dimensions * job.real_bytes() + 4),
          "use more ranks"};
}

void check_rows_per_rank(const Job& job) {
  constexpr GlobalId most = std::numeric_limits<LocalId>::max();
  if (job.points > most * job.comm.size())
    throw InputError(fmt::format("a rank holds at most {} points, so {} points need {} ranks or more", most,
                                 job.points, (job.points + most - 1) / most));
}

std::vector<MemoryNeed> plan_clustering(Job& job, const Method& method) {
  job.may_shift = method.allows_shift(job.deck);
  if (method.reads_points(job.deck)) {
    open_points(job);
    choose_box(job, method.wraps(job.deck));
    open_point_values(job);
  } else if (job.deck.given("input.periodic") || job.deck.given("input.ids")) {
    job.deck.fail(job.deck.given("input.ids") ? "input.ids" : "input.periodic",
                  "is only for input that is a table of points");
  } else if (job.deck.given("input.generate")) {
    job.deck.fail("input.generate", "makes points, which this deck's method does not read");
  }
  choose_precision(job);
  std::vector<MemoryNeed> needs = method.plan(job);
  open_truth(job);
  return needs;
}

ModelColumns columns_of_model(const InputFile& stored) {
  ModelColumns model{.count = static_cast<int>(stored.shape("/model/offset").at(0)),
                     .origin = "the model in " + stored.path()};
  for (const Entry& entry : parse_entries(stored.text_attribute("deck"), stored.path() + ": deck"))
    if (entry.name == "input.columns") model.picked = entry.values;
  std::istringstream names(stored.has_attribute("column_names") ? stored.text_attribute("column_names") : "");
  for (std::string name; std::getline(names, name);) model.names.push_back(name);
  return model;
}

std::vector<MemoryNeed> plan_prediction(Job& job, const InputFile& stored) {
  job.offset = stored.read<double>("/model/offset");
  open_points(job, columns_of_model(stored));
  if (job.dimensions != std::ssize(job.offset))
    throw InputError(fmt::format("the new points have {} dimensions, but the model in {} has {}",
                                 job.dimensions, stored.path(), job.offset.size()));
  if (job.generator && std::ranges::any_of(job.offset, [](double value) { return value != 0; }))
    job.deck.fail("input.generate", "makes points near zero, far from those of the stored model");
  if (stored.has("/model/periodic"))
    job.periodic = periods_of(stored.read<double>("/model/periodic"), job.dimensions);
  open_point_values(job);
  open_truth(job);
  return {points_need(job, 2)};
}

/// Everything that is checked before Kokkos starts. Returns the memory that a rank needs.
std::vector<MemoryNeed> plan(Command command, Job& job, const std::optional<InputFile>& stored) {
  if (command == Command::generate || command == Command::sample) {
    open_points(job, {.count = stored && stored->has("/model/offset")
                                   ? static_cast<int>(stored->shape("/model/offset")[0])
                                   : 0});
    if (job.deck.is("precision", "auto")) job.deck.set("precision", "single");
    return {points_need(job, command == Command::generate ? 1 : job.generator ? 4 : 0)};
  }
  const Method& method = find_method(job.deck.text("method"));
  if (command == Command::tune) require_hook(method, &Method::tune, "tune");
  if (!stored) return plan_clustering(job, method);
  require_hook(method, &Method::predict, "predict");
  return plan_prediction(job, *stored);
}

void refine_plan(Job& job, bool dry_run, std::vector<MemoryNeed>& needs) {
  const auto refine = find_method(job.deck.text("method")).refine_plan;
  if (refine != nullptr && (dry_run || total_bytes(job, needs) > job.available_bytes)) refine(job, needs);
}

void run_command(Command command, Job& job, const std::optional<InputFile>& stored) {
  if (command == Command::generate) return generate_points(job);
  if (command == Command::sample) return sample_points(job);
  const Method& method = find_method(job.deck.text("method"));
  if (job.id_table) put_ids(job);
  if (stored) return method.predict(job, *stored);
  (command == Command::tune ? method.tune : method.run)(job);
  if (!job.periodic.empty()) job.result.put("/model/periodic", job.periodic);
  if (!job.offset.empty()) job.result.put("/model/offset", job.offset);
  if (job.point_table && !job.point_table->names().empty())
    job.result.set_attribute("column_names", fmt::format("{}\n", fmt::join(job.point_table->names(), "\n")));
}

void describe_run(Job& job, const Device& device, double estimate) {
  Report& report = job.report;
  report.set("version", std::string(program_version));
  report.set("commit", std::string(program_commit));
  report.set("method", job.deck.text("method"));
  report.set("precision", job.deck.text("precision"));
  report.set("points", job.points);
  report.set("dimensions", job.dimensions);
  report.set("backend", device.backend);
  report.set("device", device.name);
  report.set("ranks", job.comm.size());
  report.set("threads", device.threads);
  report.set("vector_width", vector_width());
  report.set("estimated_bytes", static_cast<std::int64_t>(estimate));
  job.log->note(fmt::format("miniclust {} on {}{}; ranks: {}, threads a rank: {}, {} precision",
                            program_version, device.backend,
                            device.name.empty() ? "" : " (" + device.name + ")", job.comm.size(),
                            device.threads, job.deck.text("precision")));
}

}  // namespace

void execute(const Request& request, const Communicator& world) {
  check_launcher(world);
  keep_freed_memory();
  if (request.command != Command::generate && request.command != Command::sample) catch_stop_signals();
  remove_temporary_files_on_signals();
  std::optional<InputFile> stored;
  if (request.command == Command::predict) stored = open_stored_file(world, request.file, "result");
  if (request.command == Command::sample) stored = open_stored_file(world, request.file, "");
  std::optional<Benchmark> benchmark;
  if (request.command == Command::benchmark)
    benchmark.emplace(request.benchmark, request.overrides, world.size());
  Job job(benchmark ? benchmark->deck()
          : !stored ? deck_of(request, world)
                    : (request.command == Command::sample ? sample_deck : prediction_deck)(request, *stored),
          world);

  std::vector<MemoryNeed> needs = plan(request.command, job, stored);
  const Outputs outputs(request, job);
  const auto claim = request.dry_run ? nullptr : claim_output(world, outputs.result());
  if (request.command == Command::run) job.log->enable(job.deck, outputs.checkpoint(), request.resume);
  if (request.command == Command::tune) job.log->stop_without_saving("tune");
  if (request.command == Command::predict) job.log->stop_without_saving("predict");
  if (benchmark) job.log->stop_without_saving("benchmark");

  // A stated limit needs no device, so such a dry run also works on a login node.
  const NodePlace place = find_node_place(world);
  const std::optional<double> stated = job.deck.optional_real("memory_limit");
  const bool has_device = !stated || !request.dry_run;
  const Device device = has_device ? start_kokkos(request.kokkos_arguments, place) : Device();
  if (device.gpu_bytes && job.comm.gpu_aware() && world.size() > 1) check_gpu_aware_mpi();
  const double share = device.gpu_bytes ? *device.gpu_bytes / count_ranks_sharing(world, device.identity)
                                        : host_memory_per_rank(place.ranks);
  job.available_bytes = world.min(stated.value_or(share));
  for (MemoryNeed& need : needs)
    if (need.bytes_on_threads) need.bytes = need.bytes_on_threads(device.threads);
  if (has_device && (request.command == Command::run || benchmark)) refine_plan(job, request.dry_run, needs);
  job.log->note(check_memory(job, needs));
  check_rows_per_rank(job);
  if (request.dry_run)
    return job.log->note("dry run: the deck and the files are in order; nothing was written");

  describe_run(job, device, total_bytes(job, needs));
  record_provenance(job.report, job.comm, place);
  run_command(request.command, job, stored);
  const std::vector<std::uint64_t> checksums = world.all_gather(std::vector{job.input_checksum});
  job.result.set_attribute("input_checksum", std::reduce(checksums.begin(), checksums.end()));
  if (benchmark) benchmark->judge(job);
  outputs.write(job);
  if (benchmark) benchmark->conclude(job);
}

}  // namespace miniclust::app
