// miniclust-rules COLUMNS VARIANT...
// Clusters the single-precision rows on the standard input once for each variant, and writes each one's
// labels to the standard output as 32-bit integers. A variant is a list of changed constants, as in "gap=5
// votes=0".

#include <cstdio>
#include <map>
#include <sstream>
#include <string>

#include "core/density/clustering.hpp"
#include "core/hierarchy/rules.hpp"

namespace {

using miniclust::HierarchyRules;

HierarchyRules parse_rules(const std::string& variant) {
  using Rules = HierarchyRules;
  static const std::map<std::string, double Rules::*> constants = {{"most_exponent", &Rules::most_exponent},
                                                                   {"line_edges", &Rules::line_edges},
                                                                   {"gap", &Rules::gap},
                                                                   {"apart", &Rules::apart},
                                                                   {"neck", &Rules::neck},
                                                                   {"chance", &Rules::chance},
                                                                   {"strip", &Rules::strip},
                                                                   {"size", &Rules::size},
                                                                   {"depth", &Rules::depth},
                                                                   {"dip", &Rules::dip},
                                                                   {"leak", &Rules::leak},
                                                                   {"votes", &Rules::votes},
                                                                   {"stray", &Rules::stray},
                                                                   {"background", &Rules::background},
                                                                   {"contrast", &Rules::contrast},
                                                                   {"core", &Rules::core},
                                                                   {"faint", &Rules::faint},
                                                                   {"tail", &Rules::tail}};
  Rules rules;
  std::istringstream text(variant);
  for (std::string name; std::getline(text >> std::ws, name, '=');) text >> rules.*constants.at(name);
  return rules;
}

void cluster_input(int columns, const std::vector<std::string>& variants) {
  std::vector<float> values;
  std::vector<float> row(columns);
  while (std::fread(row.data(), sizeof(float), row.size(), stdin) == row.size())
    values.insert(values.end(), row.begin(), row.end());
  const miniclust::Context context(miniclust::Communicator::without_mpi());
  const miniclust::Matrix<const float> points =
      miniclust::to_device(context.exec, "miniclust::bench::points", values, columns);
  for (const std::string& variant : variants) {
    const auto labels =
        miniclust::to_host(context.exec, cluster_by_rules(context, points, {}, parse_rules(variant)).labels);
    std::fwrite(labels.data(), sizeof(labels[0]), labels.size(), stdout);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  if (argc < 3) return std::fputs("usage: miniclust-rules COLUMNS VARIANT... <points >labels\n", stderr), 2;
  cluster_input(std::stoi(argv[1]), {argv + 2, argv + argc});
}
