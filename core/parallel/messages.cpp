#include "core/parallel/messages.hpp"

#include "core/parallel/requests.hpp"

namespace miniclust {

void Messages::send(int destination, const void* data, std::size_t bytes) {
  if (bytes == 0) return;
  exec_.fence("miniclust::messages::send");
  if (staged_)
    data = outgoing_.emplace_back(to_host(exec_, Vector<const char>(static_cast<const char*>(data), bytes)))
               .data();
  const MpiTimer timer(comm_);
  for_each_piece(bytes, max_message_bytes, [&](std::size_t first, int count) {
    check_mpi(MPI_Isend(static_cast<const std::byte*>(data) + first, count, MPI_BYTE, destination, 0,
                        comm_.raw(), &requests_.emplace_back()),
              "MPI_Isend");
  });
  ++sent_;
  if (destination != comm_.rank()) comm_.count_sent(bytes);
}

void Messages::receive(int source, void* data, std::size_t bytes) {
  if (bytes == 0) return;
  exec_.fence("miniclust::messages::receive");
  if (staged_)
    data = incoming_.emplace_back(std::vector<char>(bytes), Vector<char>(static_cast<char*>(data), bytes))
               .first.data();
  const MpiTimer timer(comm_);
  for_each_piece(bytes, max_message_bytes, [&](std::size_t first, int count) {
    check_mpi(MPI_Irecv(static_cast<std::byte*>(data) + first, count, MPI_BYTE, source, 0, comm_.raw(),
                        &requests_.emplace_back()),
              "MPI_Irecv");
  });
}

void Messages::wait() {
  comm_.count_round(std::exchange(sent_, 0));
  for (MPI_Request& request : std::exchange(requests_, {})) {
    const MpiTimer timer(comm_);
    complete(request);
  }
  for (const auto& [host, device] : incoming_) copy_to_device(exec_, host.data(), device);
  outgoing_.clear();
  incoming_.clear();
}

}  // namespace miniclust
