#pragma once

#include "core/parallel/router.hpp"

namespace miniclust {

/// Cuts the rows of all ranks into *spans* of one length, so that a sum over a span rounds alike on any rank
/// count. A span falls to the rank that has its first row, which borrows the rest from later ranks.
class RowSpans {
 public:
  /// This rank has a block of `rows` rows.
  RowSpans(const Context& context, std::int64_t rows, std::int64_t length);

  /// How many of this rank's rows, from its first, are in an earlier rank's span.
  [[nodiscard]] std::int64_t lent() const { return lent_; }

  /// Given values for this rank's rows, those of the rows that complete its last span. Collective.
  template <class View>
  [[nodiscard]] View borrow(const Context& context, const View& values) const {
    return context.comm.size() == 1 ? View() : View(router_.forward(context, values));
  }

 private:
  std::int64_t lent_ = 0;
  Router router_;
};

}  // namespace miniclust
