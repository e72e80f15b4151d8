#include "core/numerics/order_free_sum.hpp"

#include <algorithm>
#include <vector>

namespace miniclust {

double OrderFreeSum::value() const {
  double sum = 0;
  for (int place = places - 1; place >= 0; --place) sum = sum / base + static_cast<double>(digits_[place]);
  return sum / scale();
}

void OrderFreeSum::all_reduce(const Communicator& comm, std::span<OrderFreeSum> sums) {
  if (comm.size() == 1) return;
  std::vector<int> tops(sums.size());
  std::ranges::transform(sums, tops.begin(), &OrderFreeSum::top_);
  comm.all_reduce(std::span(tops), Combine::max);
  std::vector<std::int64_t> digits(sums.size() * places);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    sums[i].raise_to(tops[i]);
    std::copy_n(sums[i].digits_, places, &digits[i * places]);
  }
  comm.all_reduce(std::span(digits), Combine::sum);
  for (std::size_t i = 0; i < sums.size(); ++i) std::copy_n(&digits[i * places], places, sums[i].digits_);
}

}  // namespace miniclust
