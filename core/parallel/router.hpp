#pragma once

#include <cstddef>
#include <vector>

#include "core/parallel/context.hpp"
#include "core/portable/select.hpp"

namespace miniclust {

/// A plan for sending each of a rank's items to some rank, and for carrying answers back.
/// Items arrive ordered by their source rank, then by their position there. Values are contiguous
/// vectors or matrices with a row for each item. Every method but received() is collective.
class Router {
 public:
  Router() = default;
  Router(const Context& context, const Vector<const int>& destinations);

  /// How many items arrive at this rank.
  [[nodiscard]] std::size_t received() const { return receive_starts_.back(); }

  /// The values of the items that arrive here.
  template <class View>
  [[nodiscard]] auto forward(const Context& context, const View& values) const {
    const auto outgoing = gather(context.exec, "miniclust::router::outgoing", values, order_);
    const auto incoming = make_like(context.exec, "miniclust::router::incoming", values, received());
    exchange(context, outgoing.data(), send_starts_, incoming.data(), receive_starts_, row_bytes(values));
    return incoming;
  }

  /// Given an answer for each item that arrived, the answers to this rank's items, in their order.
  template <class View>
  [[nodiscard]] auto backward(const Context& context, const View& answers) const {
    const auto incoming = make_like(context.exec, "miniclust::router::incoming", answers, order_.size());
    exchange(context, answers.data(), receive_starts_, incoming.data(), send_starts_, row_bytes(answers));
    return gather(context.exec, "miniclust::router::answers", incoming,
                  inverse_permutation(context.exec, order_));
  }

  /// The same, straight into `result`, where this rank's items are in the order of their destinations.
  template <class View>
  void backward_in_order(const Context& context, const View& answers,
                         typename View::value_type* result) const {
    exchange(context, answers.data(), receive_starts_, result, send_starts_, row_bytes(answers));
  }

 private:
  template <class View>
  static std::size_t row_bytes(const View& view) {
    return view.extent(1) * sizeof(typename View::value_type);
  }
  static void exchange(const Context& context, const void* outgoing, const std::vector<GlobalId>& send_starts,
                       void* incoming, const std::vector<GlobalId>& receive_starts, std::size_t row_bytes);

  Vector<LocalId> order_;  ///< The items, by destination.
  std::vector<GlobalId> send_starts_{0};
  std::vector<GlobalId> receive_starts_{0};
};

/// Sends an item for each of `ids` to its owner, where rank r owns the numbers from `offsets[r]` to
/// `offsets[r + 1]`.
Router route_to_owners(const Context& context, const std::vector<GlobalId>& offsets,
                       const Vector<const GlobalId>& ids);

/// Throws InputError on every rank if any is to hold more items than a LocalId can number.
void check_local_count(const Communicator& comm, GlobalId count);

/// The rank that is to own each of this rank's points. Space is bisected recursively, in the ratio
/// of the ranks on each side, so any rank count is balanced. Equal points get the same rank.
template <class Real>
Vector<int> partition_points(const Context& context, const Matrix<const Real>& points);

}  // namespace miniclust
