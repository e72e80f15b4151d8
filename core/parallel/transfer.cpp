#include "core/parallel/transfer.hpp"

#include <thread>

namespace miniclust {

void Transfer::send(int destination, const void* data, std::size_t bytes) {
  for_each_piece(bytes, max_message_bytes, [&](std::size_t first, int count) {
    const std::byte* piece = static_cast<const std::byte*>(data) + first;
    if (comm_.raw() == MPI_COMM_NULL) return sent_.push_back(std::span(piece, count));
    check_mpi(MPI_Isend(piece, count, MPI_BYTE, destination, 0, comm_.raw(), &requests_.emplace_back()),
              "MPI_Isend");
  });
  if (destination != comm_.rank()) comm_.count_sent(bytes);
}

void Transfer::receive(int source, void* data, std::size_t bytes) {
  for_each_piece(bytes, max_message_bytes, [&](std::size_t first, int count) {
    std::byte* piece = static_cast<std::byte*>(data) + first;
    if (comm_.raw() == MPI_COMM_NULL) return received_.push_back(piece);
    check_mpi(MPI_Irecv(piece, count, MPI_BYTE, source, 0, comm_.raw(), &requests_.emplace_back()),
              "MPI_Irecv");
  });
}

void Transfer::wait() {
  for (MPI_Request& request : requests_) complete(request);
  for (std::size_t i = 0; i < sent_.size(); ++i) std::ranges::copy(sent_[i], received_.at(i));
  requests_.clear();
  sent_.clear();
  received_.clear();
}

void complete(MPI_Request& request) {
  for (int done = 0;; std::this_thread::yield()) {
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    if (done != 0) return;
  }
}

}  // namespace miniclust
