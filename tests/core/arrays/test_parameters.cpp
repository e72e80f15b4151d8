#include <gmock/gmock.h>

#include <cmath>

#include "core/calorimeter/params.hpp"
#include "core/datasets/params.hpp"
#include "core/pic/params.hpp"
#include "core/portable/parameter.hpp"
#include "core/sparse_grid/params.hpp"

namespace miniclust {
namespace {

template <class Params>
class Parameters : public testing::Test {};
using AllParams = testing::Types<SparseGridParams, TuneParams, FcmParams, DfcmParams, PicParams,
                                 CalorimeterParams, GenerateParams>;
TYPED_TEST_SUITE(Parameters, AllParams);

/// An allowed value that is not the present one.
Parameter::Value another_value(const Parameter& parameter) {
  for (const long double candidate : {0.0L, 1.0L, 0.5L, 2.0L, 3.0L, 100.0L}) {
    const Parameter::Value value(std::max(parameter.most_items, 1), candidate);
    if (!parameter.complaint(value) && value != parameter.get()) return value;
  }
  return {};
}

TYPED_TEST(Parameters, EachHasAFieldOfItsOwnAndAnAllowedDefault) {
  TypeParam defaults;
  EXPECT_NO_THROW(check_ranges(defaults));
  const std::vector<Parameter> before = parameters(defaults);
  for (std::size_t i = 0; i < before.size(); ++i) {
    TypeParam changed;
    const std::vector<Parameter> after = parameters(changed);
    const Parameter::Value value = another_value(after[i]);
    ASSERT_FALSE(value.empty()) << after[i].name;
    after[i].set(value);
    for (std::size_t j = 0; j < before.size(); ++j)
      EXPECT_EQ(after[j].get(), i == j ? value : before[j].get())
          << after[i].name << " and " << after[j].name;
  }
}

TEST(ParameterChecks, NameTheKeyAndItsRange) {
  PicParams params;
  params.neighbors = 0;
  EXPECT_THAT(
      [&] { check_params(params, 100); },
      testing::ThrowsMessage<InputError>("pic.neighbors is 0; use auto or a whole number from 1 to 128"));
  params.neighbors = {};
  params.width = NAN;
  EXPECT_THAT([&] { check_params(params, 100); },
              testing::ThrowsMessage<InputError>("pic.width is nan; use auto or a number above 0"));
  const Parameter count = Parameter("count", params.clusters, "").range(1);
  EXPECT_EQ(count.complaint({2.5}), "is 2.5; use a whole number of at least 1");
  EXPECT_EQ(count.complaint({3e9}), "is 3000000000; use at most 2147483647");
}

}  // namespace
}  // namespace miniclust
