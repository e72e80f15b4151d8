#include "miniapp/commands/benchmark.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "miniapp/commands/settings.hpp"

namespace miniclust::app {
namespace {

/// The weak size has the node's size on so many ranks.
constexpr double ranks_of_node_size = 10;

const BenchmarkProblem& find_problem(const std::string& name) {
  const auto found = std::ranges::find(benchmark_problems(), name, &BenchmarkProblem::name);
  if (found != benchmark_problems().end()) return *found;
  std::vector<std::string> names;
  for (const BenchmarkProblem& problem : benchmark_problems()) names.push_back(problem.name);
  throw InputError(fmt::format("there is no benchmark {}; use one of {}", name, fmt::join(names, ", ")));
}

std::string key_of(const std::string& override_text) {
  return override_text.substr(0, override_text.find('='));
}

/// Whether the override leaves the problem and its timed work as they are.
bool keeps_problem(const std::string& override_text) {
  const std::string key = key_of(override_text);
  return key == "output.file" || key == "output.report" || key == "gpu_aware_mpi" || key == "memory_limit" ||
         key == "walltime";
}

}  // namespace

std::string list_benchmarks() {
  constexpr const char* row = "{:<20}{:>8}{:>10}{:>13}  {:<8}{}\n";
  std::string text = fmt::format(row, "name", "ci", "node", "weak, a rank", "unit", "problem");
  for (const BenchmarkProblem& problem : benchmark_problems())
    text += fmt::format(row, problem.name, std::llround(problem.ci), std::llround(problem.node),
                        std::llround(problem.node / ranks_of_node_size), problem.items, problem.summary);
  return text;
}

Benchmark::Benchmark(const std::string& name, const std::vector<std::string>& overrides, int ranks)
    : problem_(find_problem(name)) {
  std::vector<Entry> entries;
  for (const std::string& text : overrides) {
    if (is_within(key_of(text), "benchmark"))
      apply_override(entries, text);
    else
      overrides_.push_back(text);
  }
  const Deck own({Key("benchmark.size", "ci", "").words({"ci", "node", "weak"}),
                  Key("benchmark.scale", "1", "").above(0, 1e6)},
                 entries);
  size_ = own.text("benchmark.size");
  scale_ = own.real("benchmark.scale");
  const double items = size_ == "ci"     ? problem_.ci
                       : size_ == "node" ? problem_.node
                                         : problem_.node / ranks_of_node_size * ranks;
  items_ = std::max(1LL, std::llround(items * scale_));
}

Deck Benchmark::deck() const {
  const std::string origin = "benchmark " + problem_.name;
  std::vector<Entry> entries = parse_entries(problem_.deck, origin);
  entries.push_back({problem_.size_key, {std::to_string(items_)}, false, origin, ""});
  return make_deck(entries, overrides_);
}

void Benchmark::judge(Job& job) {
  Report& report = job.report;
  const double figure = report.number(problem_.items).value_or(0) / job.comm.max(job.compute_seconds);
  const bool modified = !std::ranges::all_of(overrides_, keeps_problem);
  report.set("benchmark/name", problem_.name);
  report.set("benchmark/size", size_);
  report.set("benchmark/scale", scale_);
  report.set("benchmark/modified", modified);
  report.set("benchmark/unit", problem_.items + "/s");
  outcome_ = fmt::format("\nbenchmark {}, size {}{}{}\n", problem_.name, size_,
                         scale_ == 1 ? "" : fmt::format(" times {}", scale_),
                         modified ? ", modified by the command line" : "");
  for (std::size_t i = 0; i < problem_.checks.size(); ++i) {
    const BenchmarkCheck& check = problem_.checks[i];
    const double value = report.number(check.field).value_or(NAN);
    const bool passed = !job.comm.any(!(value >= check.least && value <= check.most));
    const std::string place = fmt::format("benchmark/checks/{}/", i);
    report.set(place + "field", check.field);
    report.set(place + "value", value);
    report.set(place + "least", check.least);
    report.set(place + "most", check.most);
    report.set(place + "passed", passed);
    const std::string bounds = std::isinf(check.most)
                                   ? fmt::format("at least {:.4g}", check.least)
                                   : fmt::format("from {:.4g} to {:.4g}", check.least, check.most);
    const std::string text =
        fmt::format("{} is {:.4g}, {} must be {}", check.field, value, passed ? "and" : "but", bounds);
    outcome_ += text + "\n";
    if (!passed) failures_.push_back(text);
  }
  report.set("figure_of_merit", figure);
  report.set("verified", failures_.empty());
  outcome_ += fmt::format("figure of merit: {:.4g} {}/s\nverified: {}\n", figure, problem_.items,
                          failures_.empty() ? "yes" : "no");
}

void Benchmark::conclude(Job& job) const {
  job.log->print(outcome_);
  if (!failures_.empty())
    throw Unverified(
        fmt::format("benchmark {} did not verify: {}", problem_.name, fmt::join(failures_, "; ")));
}

}  // namespace miniclust::app
