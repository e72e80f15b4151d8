#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/numerics/order_free_sum.hpp"
#include "core/numerics/quantizer.hpp"
#include "core/numerics/row_spans.hpp"
#include "tests/support/ranks.hpp"

namespace miniclust::test {
namespace {

/// Of both signs, with magnitudes from 2^least to 2^most.
std::vector<double> scattered_terms(int least, int most) {
  std::mt19937 random(7);
  std::vector<double> terms(5000);
  for (double& term : terms)
    term = std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random),
                      std::uniform_int_distribution(least, most)(random));
  return terms;
}

double add_up(const std::vector<double>& terms, std::size_t groups) {
  std::vector<OrderFreeSum> parts(groups);
  for (std::size_t i = 0; i < terms.size(); ++i) parts[i * groups / terms.size()] += terms[i];
  OrderFreeSum sum;
  for (const OrderFreeSum& part : parts) sum += part;
  return sum.value();
}

TEST(OrderFreeSum, IsAccurateAndTheSameInAnyOrderAndOnAnyRanks) {
  const Communicator comm;
  for (const auto& [least, most] : {std::pair(0, 0), {-30, 30}, {-200, 200}, {-1070, -1000}, {900, 1000}}) {
    SCOPED_TRACE(most);
    std::vector<double> terms = scattered_terms(least, most);
    const double sum = add_up(terms, 1);
    EXPECT_NEAR(sum, static_cast<double>(std::accumulate(terms.begin(), terms.end(), 0.0L)),
                std::ldexp(1e-14, most));
    std::ranges::sort(terms, {}, [](double term) { return std::abs(term); });
    for (const std::size_t groups : {1, 7, 5000}) EXPECT_EQ(add_up(terms, groups), sum);
    std::ranges::reverse(terms);
    for (const std::size_t groups : {1, 7, 5000}) EXPECT_EQ(add_up(terms, groups), sum);

    const RowRange mine = my_rows(comm, terms.size());
    OrderFreeSum shared;
    for (GlobalId i = 0; i < mine.count; ++i) shared += terms[mine.first + i];
    OrderFreeSum::all_reduce(comm, {&shared, 1});
    EXPECT_EQ(shared.value(), sum);
  }
  EXPECT_EQ(OrderFreeSum().value(), 0);
  EXPECT_EQ(add_up({0x1p55, 1, -0x1p55}, 1), 1);
}

TEST(Quantizer, MakesPlainAdditionExact) {
  std::vector<double> terms = scattered_terms(-40, 0);
  const Quantizer grid(5000);
  for (double& term : terms) {
    EXPECT_EQ(Quantizer()(term), term);
    EXPECT_NEAR(grid(term), term, 5000 * 0x1p-50);
    term = grid(term);
  }
  const double sum = std::accumulate(terms.begin(), terms.end(), 0.0);
  std::ranges::sort(terms);
  EXPECT_EQ(std::accumulate(terms.begin(), terms.end(), 0.0), sum);
  EXPECT_EQ(std::accumulate(terms.begin(), terms.end(), 0.0L), sum);
}

TEST(RowSpans, GiveEachRowToOneRankInWholeSpans) {
  const Context context;
  for (const auto& [rows, length] : {std::pair(1000, 64), {1000, 1}, {1000, 400}, {5, 64}, {768, 64}}) {
    std::vector<GlobalId> numbers(rows);
    std::iota(numbers.begin(), numbers.end(), 0);
    const auto block = my_block(context, numbers);
    const RowSpans spans(context, static_cast<std::int64_t>(block.size()), length);
    const auto joined = spans.join(context, block);
    std::vector<GlobalId> taken = to_host(context.exec, joined.own);
    taken.erase(taken.begin(), taken.begin() + spans.lent());
    std::ranges::copy(to_host(context.exec, joined.borrowed), std::back_inserter(taken));
    EXPECT_TRUE(taken.empty() || taken.front() % length == 0);
    EXPECT_EQ(context.comm.all_gather(taken), numbers);
  }
}

}  // namespace
}  // namespace miniclust::test
