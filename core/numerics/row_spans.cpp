#include "core/numerics/row_spans.hpp"

#include <algorithm>

namespace miniclust {

RowSpans::RowSpans(const Context& context, std::int64_t rows, std::int64_t length) {
  if (context.comm.size() == 1) return;
  const std::vector<GlobalId> starts = context.comm.offsets(rows);
  const GlobalId first = starts[context.comm.rank()];
  lent_ = std::min(rows, ceil_div(first, length) * length - first);
  const int borrower = find_interval(starts.data(), context.comm.size(), first / length * length);
  router_ = Router(context, make_filled(context.exec, "miniclust::row_spans::borrower", lent_, borrower));
}

}  // namespace miniclust
