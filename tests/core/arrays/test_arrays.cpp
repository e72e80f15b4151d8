#include <gmock/gmock.h>

#include <cmath>
#include <thread>

#include "core/arrays/cluster.hpp"
#include "core/datasets/generate.hpp"
#include "core/dbscan/clustering.hpp"
#include "core/density/clustering.hpp"
#include "core/fuzzy/dfcm.hpp"
#include "core/pic/clustering.hpp"
#include "core/sparse_grid/clustering.hpp"
#include "tests/support/ranks.hpp"

namespace miniclust {
namespace {

constexpr std::size_t rows = 900;
constexpr std::size_t columns = 3;

class Arrays : public testing::Test {
 protected:
  static GenerateParams blobs() {
    GenerateParams params;
    params.points = rows;
    params.dimensions = columns;
    params.clusters = 3;
    return params;
  }

  const Context self{Communicator(MPI_COMM_SELF)};
  const Matrix<const float> view = generate<float>(self, blobs()).points;
  const std::vector<float> values = to_host(self.exec, view);
  const ArrayRef<float> points = row_major(values.data(), rows, columns);
};

TEST_F(Arrays, GiveWhatViewsGiveWithMpi) {
  const auto by_grid = cluster_sparse_grid(self, view, {});
  EXPECT_EQ(cluster(points, SparseGridParams{}).labels, to_host(self.exec, by_grid.labels));
  EXPECT_THAT(cluster(points, SparseGridParams{}).density,
              testing::ElementsAreArray(to_host(self.exec, by_grid.density)));
  for (const PicAffinity affinity : {PicAffinity::knn, PicAffinity::rbf}) {
    PicParams params;
    params.affinity = affinity;
    params.subsample = 0.5;
    EXPECT_EQ(cluster(points, params).embedding,
              to_host(self.exec, cluster_pic(self, view, params).embedding));
  }
  EXPECT_EQ(cluster(points, DfcmParams{}).centers, cluster_dfcm<float>(self, view, {}, {}).model.centers);

  // The first column serves as strided weights.
  std::vector<float> weights;
  for (std::size_t i = 0; i < rows; ++i) weights.push_back(values[i * columns]);
  const auto by_fcm =
      cluster_fcm<float>(self, view, to_device(self.exec, "miniclust::test::weights", weights), {});
  const auto weighted = cluster(points, FcmParams{}, {}, {values.data(), rows, 1, columns});
  EXPECT_EQ(weighted.clusters, 3);
  EXPECT_EQ(weighted.memberships, to_host(self.exec, by_fcm.memberships));
  EXPECT_NE(weighted.centers, cluster(points, FcmParams{}).centers);
}

TEST_F(Arrays, GiveTheDensityOfViewsAndPredictFromIt) {
  DensityParams params;
  params.keep_reach = true;
  std::vector<float> weights(rows);
  for (std::size_t i = 0; i < rows; ++i) weights[i] = static_cast<float>(i % 3);
  const std::vector<double> wide(weights.begin(), weights.end());
  const auto by_view =
      cluster_density<float>(self, view, params, to_device(self.exec, "miniclust::test::weights", wide));
  const auto result = cluster(points, params, {}, row_major(weights.data(), rows));
  EXPECT_EQ(result.clusters, 3);
  EXPECT_EQ(result.labels, to_host(self.exec, by_view.labels));
  EXPECT_EQ(result.strengths, to_host(self.exec, by_view.strengths));
  EXPECT_EQ(result.density, to_host(self.exec, by_view.density));
  EXPECT_EQ(result.labels[0], noise_label);

  const auto plain = cluster(points, params);
  EXPECT_EQ(predict(plain, points, points).labels, plain.labels);
  const std::vector<double> far(columns, 50);
  EXPECT_THAT(predict(plain, points, row_major(far.data(), 1, columns)).labels,
              testing::ElementsAre(noise_label));
  EXPECT_THROW(predict(cluster(points, DensityParams{}), points, points), InputError);
}

TEST_F(Arrays, GiveTheCorePointsAndCatalogueOfDbscan) {
  DbscanParams params;
  params.radius = 0.04;
  params.min_points = 6;
  const auto result = cluster(points, params, {.catalogue = true});
  EXPECT_EQ(result.labels, to_host(self.exec, cluster_dbscan(self, view, params).labels));
  std::vector<std::int32_t> core(rows);
  std::vector<double> sizes(result.clusters);
  for (std::size_t i = 0; i < rows; ++i) {
    int near = 0;
    for (std::size_t j = 0; j < rows; ++j) {
      const float* a = &values[i * columns];
      const float* b = &values[j * columns];
      near += std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) <= 0.04 ? 1 : 0;
    }
    core[i] = near >= 6 ? 1 : 0;
    if (result.labels[i] != noise_label) ++sizes[result.labels[i]];
  }
  EXPECT_THAT(core, testing::AllOf(testing::Contains(0), testing::Contains(1)));
  EXPECT_EQ(result.core, core);
  EXPECT_EQ(result.catalogue.at("size"), sizes);
}

TEST_F(Arrays, KeepTheirDetailFarFromZero) {
  std::vector<std::int64_t> near(values.size());
  std::vector<std::int64_t> far(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    near[i] = std::llround(1e5 * values[i]);
    far[i] = near[i] - (std::int64_t{1} << 61);
  }
  DbscanParams params;
  params.radius = 3000.3;
  const auto expected = cluster_in<double>(row_major(near.data(), rows, columns), params);
  EXPECT_GE(expected.clusters, 3);
  EXPECT_EQ(cluster_in<float>(row_major(far.data(), rows, columns), params).labels, expected.labels);
  const std::vector<double> tiny = {1e-50, 2e-50, 4e-50};
  EXPECT_THROW(cluster_in<float>(row_major(tiny.data(), 3), DensityParams{}), PrecisionError);
}

TEST_F(Arrays, MayHaveAnyLayout) {
  const std::vector<double> expected = cluster(points, FcmParams{}).centers;
  const Kokkos::View<float**, Kokkos::LayoutLeft, Kokkos::HostSpace> left("miniclust::test::left", rows,
                                                                          columns);
  std::vector<float> backwards(2 * values.size(), NAN);
  for (std::size_t i = 0; i < values.size(); ++i)
    left(i / columns, i % columns) = backwards[backwards.size() - 1 - 2 * i] = values[i];
  const auto left_on_device = Kokkos::create_mirror_view_and_copy(MemorySpace(), left);
  for (const ArrayRef<float>& same :
       {column_major(left.data(), rows, columns), array_of(left), array_of(left_on_device), array_of(view),
        ArrayRef<float>{&backwards.back(), rows, columns, -2 * std::ptrdiff_t{columns}, -2}})
    EXPECT_EQ(cluster(same, FcmParams{}).centers, expected);

  const auto two_columns = Kokkos::subview(view, Kokkos::ALL, std::pair(1, 3));
  EXPECT_EQ(cluster(array_of(two_columns), FcmParams{}).centers,
            cluster(column_major(&left(0, 1), rows, 2), FcmParams{}).centers);
}

TEST_F(Arrays, MayBeSpreadOverRanks) {
  const Communicator world;
  const RowRange mine = test::my_rows(world, rows);
  const auto spread = cluster(row_major(values.data() + mine.first * columns, mine.count, columns),
                              SparseGridParams{}, {.comm = &world});
  EXPECT_EQ(world.all_gather(spread.labels), cluster(points, SparseGridParams{}).labels);

  const auto block = row_major(values.data() + mine.first * columns, mine.count, columns);
  DbscanParams linked;
  linked.radius = 0.03;
  const auto halos = cluster(block, linked, {.comm = &world, .catalogue = true});
  EXPECT_EQ(world.all_gather(halos.labels), cluster(points, linked).labels);
  EXPECT_EQ(halos.catalogue, cluster(points, linked, {.catalogue = true}).catalogue);
  const auto peaks = cluster(block, DensityParams{}, {.comm = &world});
  EXPECT_EQ(world.all_gather(peaks.labels), cluster(points, DensityParams{}).labels);
  EXPECT_EQ(peaks.tree.at("parent"), cluster(points, DensityParams{}).tree.at("parent"));
}

TEST_F(Arrays, MayComeFromSeveralThreads) {
  std::vector<Label> theirs;
  std::thread other([&] { theirs = cluster(points, FcmParams{}).labels; });
  const std::vector<Label> mine = cluster(points, FcmParams{}).labels;
  other.join();
  EXPECT_EQ(mine, theirs);
}

TEST_F(Arrays, AreRefusedWithTheCause) {
  const auto refuses = [](const char* text) {
    return testing::ThrowsMessage<InputError>(testing::HasSubstr(text));
  };
  EXPECT_THAT([&] { cluster(row_major(values.data(), rows, 0), PicParams{}); }, refuses("no columns"));
  EXPECT_THAT([&] { cluster(row_major<float>(nullptr, 5, 2), PicParams{}); }, refuses("null"));
  EXPECT_THAT([&] { cluster(ArrayRef<float>{}, SparseGridParams{}); }, refuses("no points"));
  EXPECT_THAT([&] { cluster(points, FcmParams{}, {}, points); }, refuses("3 columns"));
  EXPECT_THAT([&] { cluster(points, FcmParams{}, {}, row_major(values.data(), 5)); }, refuses("weight"));
  EXPECT_THAT([&] { cluster(points, PicParams{}, {}, row_major(values.data(), rows)); },
              refuses("only for a catalogue"));
  const Communicator world;
  if (world.size() == 1) return;
  EXPECT_THAT(
      [&] {
        cluster(row_major(values.data(), 100, world.rank() == 0 ? 2 : 3), PicParams{}, {.comm = &world});
      },
      refuses("has 2 columns"));
}

}  // namespace
}  // namespace miniclust
