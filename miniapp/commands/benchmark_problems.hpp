#pragma once

// The standard problems of `miniclust benchmark`. A figure can be quoted only while its problem stays as it
// is, so a change to one needs a line in the changelog.

#include <limits>
#include <string>
#include <vector>

namespace miniclust::app {

/// A number of the report must lie from `least` to `most`.
struct BenchmarkCheck {
  std::string field;
  double least = 0;
  double most = std::numeric_limits<double>::infinity();
};

struct BenchmarkProblem {
  std::string name;
  std::string summary;
  std::string deck;  ///< YAML, without the size.
  double ci = 0;     ///< The items of each size. `weak` has a tenth of `node` on each rank.
  double node = 0;
  std::vector<BenchmarkCheck> checks;
  std::string items = "points";  ///< The report's field that counts them.
  std::string size_key = "input.generate.points";
};

const std::vector<BenchmarkProblem>& benchmark_problems();

}  // namespace miniclust::app
