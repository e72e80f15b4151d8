// Clusters a column-major array in host memory by each method. It starts neither Kokkos nor MPI.

#include <cstdio>
#include <random>
#include <vector>

#include "core/arrays/cluster.hpp"

namespace mc = miniclust;

int main() {
  // Three blobs in the plane, as Fortran would hold them: every x, then every y.
  constexpr int rows = 1500;
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  std::vector<double> values;
  for (int i = 0; i < rows; ++i) values.push_back(15 * (i % 3) + normal(random));
  for (int i = 0; i < rows; ++i) values.push_back(15 * (i % 3 == 1) + normal(random));
  const auto points = mc::column_major(values.data(), rows, 2);

  bool right = true;
  for (const auto& result :
       {mc::cluster(points, mc::SparseGridParams{}), mc::cluster(points, mc::FcmParams{}),
        mc::cluster(points, mc::DfcmParams{}), mc::cluster(points, mc::PicParams{.clusters = 3})}) {
    int matches = 0;
    for (int i = 0; i < rows; ++i) matches += result.labels[i] == i % 3 ? 1 : 0;
    std::printf("%d clusters; %d points are in their own blob's\n", result.clusters, matches);
    right = right && result.clusters == 3 && matches > 0.9 * rows;
  }
  return right ? 0 : 1;
}
