#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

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

/// Waits for `request`, yielding the processor meanwhile. MPI's own waits spin, which makes each
/// collective cost a time slice when ranks share cores.
void complete(MPI_Request& request);

/// A set of messages in flight, of any length. Messages between two ranks match in the order posted;
/// an empty one is not sent. Buffers must live until wait() returns.
class Transfer {
 public:
  explicit Transfer(Communicator comm) : comm_(std::move(comm)) {}

  void send(int destination, const void* data, std::size_t bytes);
  void receive(int source, void* data, std::size_t bytes);
  void wait();

 private:
  Communicator comm_;
  std::vector<MPI_Request> requests_;
  /// Without MPI, the one rank's messages to itself, which wait() copies.
  std::vector<std::span<const std::byte>> sent_;
  std::vector<std::byte*> received_;
};

}  // namespace miniclust
