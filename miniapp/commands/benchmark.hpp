#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "miniapp/commands/benchmark_problems.hpp"
#include "miniapp/run/job.hpp"

namespace miniclust::app {

/// A benchmark's answer failed a check. Thrown on every rank.
class Unverified : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One line for each problem, its name first, under a line of headings.
std::string list_benchmarks();

/// A standard problem at one size.
class Benchmark {
 public:
  /// Takes the keys under `benchmark` from `overrides`, and leaves the others to the deck. Throws InputError.
  Benchmark(const std::string& name, const std::vector<std::string>& overrides, int ranks);

  [[nodiscard]] Deck deck() const;
  /// Checks the finished job, and adds the outcome to its report. Collective.
  void judge(Job& job);
  /// Prints the outcome, and throws Unverified if a check has failed.
  void conclude(Job& job) const;

 private:
  const BenchmarkProblem& problem_;
  std::string size_;
  double scale_ = 1;
  GlobalId items_ = 0;
  std::vector<std::string> overrides_;
  std::string outcome_;
  std::vector<std::string> failures_;
};

}  // namespace miniclust::app
