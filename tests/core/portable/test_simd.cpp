#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <random>

#include "core/portable/packs.hpp"
#include "core/portable/power.hpp"
#include "core/portable/table_lookup.hpp"

namespace miniclust::test {
namespace {

enum class Function : std::uint8_t { log2, exp2, reciprocal_root, fourth_root };

/// In a kernel, so that a GPU runs its own instructions. There are whole packs of `arguments`.
template <class Real>
std::vector<Real> evaluate(Function function, const std::vector<Real>& arguments) {
  const ExecSpace exec;
  const auto values = to_device(exec, "values", arguments);
  Kokkos::parallel_for(
      "evaluate", range(exec, values.size() / pack_width<Real>), KOKKOS_LAMBDA(std::int64_t i) {
        Real* place = &values(i * pack_width<Real>);
        const Pack<Real> x = load_pack(place);
        if (function == Function::log2) store_pack(log2_pack<Real>(x), place);
        if (function == Function::exp2) store_pack(exp2_pack<Real>(x), place);
        if (function == Function::reciprocal_root) store_pack(reciprocal_root<Real>(x), place);
        if (function == Function::fourth_root) store_pack(fourth_root<Real>(x), place);
      });
  return to_host(exec, values);
}

/// The worst relative error, in units of epsilon, over 2^x for x spread from `low` to `high`, or for exp2
/// over x.
template <class Real>
double worst_error(Function function, double low, double high, long double (*exact)(long double)) {
  std::mt19937 random(1);
  std::vector<Real> arguments(1 << 14);
  for (Real& argument : arguments) {
    const double x = std::uniform_real_distribution(low, high)(random);
    argument = static_cast<Real>(function == Function::exp2 ? x : std::exp2(x));
  }
  const std::vector<Real> found = evaluate(function, arguments);
  long double worst = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const long double expected = exact(arguments[i]);
    const long double error = found[i] == expected ? 0 : std::abs(found[i] / expected - 1);
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return static_cast<double>(worst / std::numeric_limits<Real>::epsilon());
}

template <class Real>
std::vector<Real> look_up_all(const std::vector<Real>& entries, int size, const std::vector<Real>& indices) {
  const ExecSpace exec;
  const auto table = to_device(exec, "table", entries);
  const auto values = to_device(exec, "values", indices);
  Kokkos::parallel_for(
      "look_up", range(exec, values.size() / pack_width<Real>), KOKKOS_LAMBDA(std::int64_t i) {
        Real* place = &values(i * pack_width<Real>);
        store_pack(look_up(table.data(), size, static_cast<Indices<Real>>(load_pack(place))), place);
      });
  return to_host(exec, values);
}

template <class Real>
class Simd : public testing::Test {
 protected:
  static constexpr double reach = std::numeric_limits<Real>::max_exponent - 4;
};
using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(Simd, Precisions);

TYPED_TEST(Simd, LogarithmsAreAccurateOverAllNormalNumbersAndNearOne) {
  for (const double reach : {this->reach, 1.0, 1e-3})
    EXPECT_LT(worst_error<TypeParam>(Function::log2, -reach, reach, log2l), 4) << reach;
  EXPECT_THAT(evaluate(Function::log2, std::vector<TypeParam>(16, 1)), testing::Each(0));
}

TYPED_TEST(Simd, PowersAreAccurateOverAllNormalResults) {
  for (const double reach : {this->reach, 1.0})
    EXPECT_LT(worst_error<TypeParam>(Function::exp2, -reach, reach, exp2l), 4) << reach;
  EXPECT_THAT(evaluate(Function::exp2, std::vector<TypeParam>(16, 0)), testing::Each(1));
}

TYPED_TEST(Simd, RootsAreAccurate) {
  EXPECT_LT(worst_error<TypeParam>(Function::reciprocal_root, -this->reach, this->reach,
                                   [](long double x) { return 1 / std::sqrt(x); }),
            4);
  EXPECT_LT(
      worst_error<TypeParam>(Function::fourth_root, -60, 0, [](long double x) { return std::pow(x, 0.25L); }),
      4);
  EXPECT_THAT(evaluate(Function::fourth_root, std::vector<TypeParam>(16, 0)),
              testing::Each(testing::Lt(1e-9)));
}

TYPED_TEST(Simd, LooksUpEveryEntryOfTablesOfEverySize) {
  for (int size = 1; size <= 1024; size *= 2) {
    std::vector<TypeParam> table(size + lookup_padding, NAN);
    for (int i = 0; i < size; ++i) table[i] = static_cast<TypeParam>(0.5 - i);
    std::vector<TypeParam> indices;
    std::vector<TypeParam> expected;
    for (int i = 0; i < 1024; ++i) {
      indices.push_back(static_cast<TypeParam>(37 * i % size));
      expected.push_back(table[37 * i % size]);
    }
    EXPECT_EQ(look_up_all(table, size, indices), expected) << size;
  }
}

template <class Real, int count>
void expect_plain_arithmetic() {
  using Values = Packs<Real, count>;
  alignas(16) Real x[count];
  for (int i = 0; i < count; ++i) x[i] = static_cast<Real>(i);
  const Values a = Values::load(x);
  const auto found = (a * a - Values::filled(3) + a).add_product(a, Values::filled(2)).values();
  for (int i = 0; i < count; ++i) EXPECT_EQ(found[i], i * i + 3 * i - 3) << count;
}

TYPED_TEST(Simd, PacksOfAnyWidthComputeValueByValue) {
  expect_plain_arithmetic<TypeParam, 1>();
  expect_plain_arithmetic<TypeParam, 24>();
  expect_plain_arithmetic<TypeParam, 32>();
}

TEST(Pack, ComparesAndChoosesLaneByLane) {
  constexpr int width = pack_width<float>;
  float values[width];
  for (int lane = 0; lane < width; ++lane) values[lane] = lane % 2 == 0 ? -1.0F : 2.0F;
  const Pack<float> pack = load_pack(values);
  const Pack<float> zero(0.0F);
  EXPECT_EQ(lane_bits(pack < zero), 0x5555U & ((1U << width) - 1));
  EXPECT_EQ(sum_lanes<float>(choose(pack < zero, zero, pack)), width / 2 * 2);
  EXPECT_EQ(sum_lanes<float>(lesser(pack, zero)), -(width + 1) / 2);
}

}  // namespace
}  // namespace miniclust::test
