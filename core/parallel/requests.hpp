#pragma once

#include <algorithm>
#include <cstddef>
#include <thread>

#include "core/parallel/communicator.hpp"

namespace miniclust {

/// MPI counts are 32-bit, so longer messages go in pieces of this size.
inline constexpr std::size_t max_message_bytes = std::size_t{1} << 30;

/// Calls `work(first, count)` for consecutive pieces of `total` items.
template <class Work>
void for_each_piece(std::size_t total, std::size_t piece, const Work& work) {
  for (std::size_t first = 0; first < total; first += piece)
    work(first, static_cast<int>(std::min(piece, total - first)));
}

/// Adds the time of a scope that only calls MPI to the communicator's mpi_seconds().
class MpiTimer {
 public:
  explicit MpiTimer(const Communicator& comm) : comm_(comm) {}
  MpiTimer(const MpiTimer&) = delete;
  MpiTimer& operator=(const MpiTimer&) = delete;
  ~MpiTimer() { comm_.count_mpi_seconds(MPI_Wtime() - start_); }

 private:
  const Communicator& comm_;
  double start_ = MPI_Wtime();
};

/// Waits for `request`, yielding the processor meanwhile. MPI's own waits spin, which makes each
/// collective cost a time slice when ranks share cores.
inline void complete(MPI_Request& request) {
  for (int done = 0;; std::this_thread::yield()) {
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    if (done != 0) return;
  }
}

}  // namespace miniclust
