#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "core/parallel/communicator.hpp"
#include "core/parallel/observer.hpp"

namespace miniclust::app {

/// One stage over all ranks. In `total`, time and iterations are the greatest and work is summed.
struct StageSummary {
  StageRecord total;
  double least_seconds = 0;
  double mean_seconds = 0;
  double mean_mpi_seconds = 0;
  std::map<std::string, double> greatest_counts;
};

/// Collective. `records` has one for each name; rank 0 gets the summaries.
std::vector<StageSummary> summarize_stages(const Communicator& comm, const std::vector<StageRecord>& records);

/// The fields of the JSON report. Those of rank 0 are written.
class Report {
 public:
  using Value =
      std::variant<bool, std::int64_t, double, std::string, std::vector<double>, std::vector<std::string>>;

  /// A slash nests, and a number makes a list: "scores/0/lambda". Fields keep their order.
  template <class T>
  void set(const std::string& name, const T& value) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>)
      fields_.emplace_back(name, static_cast<std::int64_t>(value));
    else if constexpr (std::is_floating_point_v<T>)
      fields_.emplace_back(name, static_cast<double>(value));
    else
      fields_.emplace_back(name, value);
  }

  /// Empty unless the field is a count or a real number.
  [[nodiscard]] std::optional<double> number(const std::string& name) const;
  [[nodiscard]] std::string json(const std::vector<StageSummary>& stages) const;
  /// The scores and counts among the fields, as in "clusters 10, ari 0.998".
  [[nodiscard]] std::string summary_line() const;

 private:
  std::vector<std::pair<std::string, Value>> fields_;
};

}  // namespace miniclust::app
