#include "miniapp/run/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "miniapp/files/output_path.hpp"

namespace miniclust::app {

using Json = nlohmann::ordered_json;

std::vector<StageSummary> summarize_stages(const Communicator& comm,
                                           const std::vector<StageRecord>& records) {
  // Ranks may have run different stages, so the records travel with their names.
  std::string mine;
  for (const StageRecord& record : records)
    mine += Json{record.name,  record.seconds,    record.iterations, record.flops,
                 record.bytes, record.bytes_sent, record.counts,     record.mpi_seconds}
                .dump() +
            ",";
  const std::vector<char> all = comm.all_gather(std::vector<char>(mine.begin(), mine.end()));
  if (comm.rank() != 0 || all.empty()) return {};

  std::vector<StageSummary> stages;
  std::map<std::string, int> ranks_in;
  for (const Json& item : Json::parse("[" + std::string(all.begin(), all.end() - 1) + "]")) {
    const auto name = item[0].get<std::string>();
    const auto seconds = item[1].get<double>();
    if (ranks_in[name]++ == 0) {
      stages.emplace_back().total.name = name;
      stages.back().least_seconds = seconds;
    }
    StageSummary& stage =
        *std::ranges::find(stages, name, [](const StageSummary& s) { return s.total.name; });
    stage.least_seconds = std::min(stage.least_seconds, seconds);
    stage.mean_seconds += seconds / comm.size();
    stage.total.seconds = std::max(stage.total.seconds, seconds);
    stage.total.mpi_seconds = std::max(stage.total.mpi_seconds, item[7].get<double>());
    stage.mean_mpi_seconds += item[7].get<double>() / comm.size();
    stage.total.iterations = std::max(stage.total.iterations, item[2].get<std::int64_t>());
    stage.total.flops += item[3].get<double>();
    stage.total.bytes += item[4].get<double>();
    stage.total.bytes_sent += item[5].get<std::int64_t>();
    for (const auto& [what, count] : item[6].items()) {
      stage.total.counts[what] += count.get<double>();
      stage.greatest_counts[what] = std::max(stage.greatest_counts[what], count.get<double>());
    }
  }
  for (StageSummary& stage : stages)
    if (ranks_in[stage.total.name] < comm.size()) stage.least_seconds = 0;
  return stages;
}

std::optional<double> Report::number(const std::string& name) const {
  const auto field =
      std::find_if(fields_.rbegin(), fields_.rend(), [&](const auto& f) { return f.first == name; });
  if (field == fields_.rend()) return {};
  if (const auto* count = std::get_if<std::int64_t>(&field->second)) return static_cast<double>(*count);
  if (const auto* real = std::get_if<double>(&field->second)) return *real;
  return {};
}

std::string Report::json(const std::vector<StageSummary>& stages) const {
  Json report = {{"about", fmt::format("report {}", text_signature)}};
  for (const auto& field : fields_)
    std::visit([&](const auto& value) { report[Json::json_pointer("/" + field.first)] = value; },
               field.second);
  report["stages"] = Json::array();
  for (const StageSummary& stage : stages)
    report["stages"].push_back({{"name", stage.total.name},
                                {"seconds", stage.total.seconds},
                                {"seconds_min", stage.least_seconds},
                                {"seconds_mean", stage.mean_seconds},
                                {"seconds_max", stage.total.seconds},
                                {"mpi_seconds_mean", stage.mean_mpi_seconds},
                                {"mpi_seconds_max", stage.total.mpi_seconds},
                                {"iterations", stage.total.iterations},
                                {"flops", stage.total.flops},
                                {"bytes", stage.total.bytes},
                                {"bytes_sent", stage.total.bytes_sent},
                                {"counts", stage.total.counts},
                                {"counts_max", stage.greatest_counts}});
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string Report::summary_line() const {
  std::vector<std::string> parts;
  for (const std::string name :
       {"points", "clusters", "noise_points", "ari", "jaccard", "strict_ari", "cluster_f1"}) {
    const auto field =
        std::find_if(fields_.rbegin(), fields_.rend(), [&](const auto& f) { return f.first == name; });
    if (field == fields_.rend()) continue;
    if (const auto* count = std::get_if<std::int64_t>(&field->second))
      parts.push_back(fmt::format("{} {}", name, *count));
    if (const auto* score = std::get_if<double>(&field->second))
      parts.push_back(fmt::format("{} {:.4f}", name, *score));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace miniclust::app
