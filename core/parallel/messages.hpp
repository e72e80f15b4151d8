#pragma once

#include <cstddef>
#include <list>
#include <utility>
#include <vector>

#include "core/parallel/context.hpp"

namespace miniclust {

/// A set of messages in flight, of any length. Messages between two ranks match in the order posted; an empty
/// one is not sent. Buffers must live until wait() returns.
class Messages {
 public:
  /// With `staged`, buffers are device memory that is copied through the host. Without, MPI reads them
  /// itself.
  Messages(const Context& context, bool staged) : exec_(context.exec), comm_(context.comm), staged_(staged) {}
  /// For device memory.
  explicit Messages(const Context& context) : Messages(context, on_gpu && !context.comm.gpu_aware()) {}

  void send(int destination, const void* data, std::size_t bytes);
  void receive(int source, void* data, std::size_t bytes);

  template <class View>
  void send(int destination, const View& view) {
    send(destination, view.data(), view.size() * sizeof(typename View::value_type));
  }
  template <class View>
  void receive(int source, const View& view) {
    receive(source, view.data(), view.size() * sizeof(typename View::value_type));
  }

  void wait();

 private:
  ExecSpace exec_;
  Communicator comm_;
  bool staged_;
  std::int64_t sent_ = 0;
  std::vector<MPI_Request> requests_;
  std::list<std::vector<char>> outgoing_;
  std::list<std::pair<std::vector<char>, Vector<char>>> incoming_;
};

}  // namespace miniclust
