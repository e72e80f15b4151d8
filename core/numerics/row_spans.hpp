#pragma once

#include <algorithm>

#include "core/parallel/router.hpp"

namespace miniclust {

/// A rank's own rows, followed by those that it borrows.
template <class View>
struct JoinedRows {
  View own;
  View borrowed{};

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t count() const { return own.extent(0) + borrowed.extent(0); }
  KOKKOS_FUNCTION const typename View::value_type* operator[](std::int64_t row) const {
    const auto mine = static_cast<std::int64_t>(own.extent(0));
    return (row < mine ? own.data() + row * own.extent(1) : borrowed.data() + (row - mine) * own.extent(1));
  }
};

/// Cuts the rows of all ranks into *spans* of one length, so that a sum over a span rounds alike on any rank
/// count. A span falls to the rank that has its first row, which borrows the rest from later ranks.
class RowSpans {
 public:
  /// This rank has a block of `rows` rows.
  RowSpans(const Context& context, std::int64_t rows, std::int64_t length) {
    if (context.comm.size() == 1) return;
    const std::vector<GlobalId> starts = context.comm.offsets(rows);
    const GlobalId first = starts[context.comm.rank()];
    lent_ = std::min(rows, ceil_div(first, length) * length - first);
    const int borrower = find_interval(starts.data(), context.comm.size(), first / length * length);
    router_ = Router(context, make_filled(context.exec, "miniclust::row_spans::borrower", lent_, borrower));
  }

  /// How many of this rank's rows, from its first, are in an earlier rank's span.
  [[nodiscard]] std::int64_t lent() const { return lent_; }

  /// `values` for this rank's rows, and then those of the rows that complete its last span. Collective.
  template <class View>
  [[nodiscard]] JoinedRows<View> join(const Context& context, const View& values) const {
    return {values, context.comm.size() == 1 ? View() : View(router_.forward(context, values))};
  }

 private:
  std::int64_t lent_ = 0;
  Router router_;
};

}  // namespace miniclust
