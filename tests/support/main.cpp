#include <gtest/gtest.h>
#include <mpi.h>

#include <Kokkos_Core.hpp>
#include <fstream>

namespace {

/// Adds each skipped case to the list that CTest sums up.
class SkipRecorder : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    const testing::TestResult& result = *test.result();
    if (!result.Skipped()) return;
    std::ofstream(MINICLUST_SKIP_LIST, std::ios::app)
        << result.GetTestPartResult(result.total_part_count() - 1).message() << '\t' << test.test_suite_name()
        << '.' << test.name() << '\n';
  }
};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank > 0) GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  // Every case also runs on one rank, where it is counted.
  if (ranks == 1) testing::UnitTest::GetInstance()->listeners().Append(new SkipRecorder);
  int status = 0;
  {
    const Kokkos::ScopeGuard kokkos(argc, argv);
    status = RUN_ALL_TESTS();
  }
  MPI_Finalize();
  return status;
}
