#include <gtest/gtest.h>
#include <mpi.h>

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdlib>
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

/// Makes the GPU pass for a card with less scratch memory on each multiprocessor. Kokkos checks every launch
/// against this record too, and so refuses what it would refuse there.
void cap_scratch_memory() {
#ifdef KOKKOS_ENABLE_CUDA
  const char* kilobytes = std::getenv("MINICLUST_TEST_SCRATCH_KB");
  if (kilobytes == nullptr) return;
  const Kokkos::Cuda gpu;
  auto& bytes = const_cast<cudaDeviceProp&>(gpu.cuda_device_prop()).sharedMemPerMultiprocessor;
  bytes = std::min<std::size_t>(bytes, 1024 * std::strtoul(kilobytes, nullptr, 10));
#endif
}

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
    cap_scratch_memory();
    status = RUN_ALL_TESTS();
  }
  MPI_Finalize();
  return status;
}
