#pragma once

#include <memory>
#include <utility>

#include "core/parallel/communicator.hpp"
#include "core/parallel/observer.hpp"
#include "core/portable/views.hpp"

namespace miniclust {

/// Where a stage runs and whom it tells. A function that takes a Context is collective over `comm`;
/// one that takes only an ExecSpace does not communicate.
///
/// Ranks hold consecutive blocks of the input's rows, in rank order. A block may be empty.
struct Context {
  explicit Context(Communicator communicator = Communicator(), ExecSpace space = ExecSpace(),
                   std::shared_ptr<Observer> watcher = std::make_shared<Observer>())
      : exec(std::move(space)), comm(std::move(communicator)), observer(std::move(watcher)) {}

  ExecSpace exec;
  Communicator comm;
  std::shared_ptr<Observer> observer;
};

/// A contiguous device view, combined over all ranks, on the host.
template <class View>
auto all_reduce_to_host(const Context& context, const View& values, Combine how) {
  auto host = to_host(context.exec, values);
  context.comm.all_reduce(std::span(host), how);
  return host;
}

/// The same in place.
template <class View>
void all_reduce(const Context& context, const View& values, Combine how) {
  if (context.comm.size() > 1)
    copy_to_device(context.exec, all_reduce_to_host(context, values, how).data(), values);
}

}  // namespace miniclust
