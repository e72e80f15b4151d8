#include <gtest/gtest.h>

#include "core/portable/buffer_pool.hpp"

namespace miniclust::test {
namespace {

TEST(BufferPool, ReusesOnlyWhatNoViewRefersTo) {
  const ExecSpace exec;
  BufferPool pool(exec, 1 << 24);
  auto first = pool.take<Vector<float>>("first", 100'000, 1);
  const Vector<const float> part = head(first, 10);
  first = {};
  EXPECT_EQ(pool.take<Vector<float>>("second", 100'000, 1).label(), "second");
  const auto third = pool.take<Vector<float>>("third", 90'000, 1);
  EXPECT_EQ(third.label(), "second");
  EXPECT_EQ(third.size(), 90'000);
  EXPECT_NE(third.data(), part.data());
}

TEST(BufferPool, FreesIdleBuffersRatherThanRaiseThePeak) {
  const ExecSpace exec;
  BufferPool pool(exec, 0);
  pool.take<Vector<float>>("first", 100'000, 1);
  pool.take<Vector<std::int32_t>>("other type", 100'000, 1);
  EXPECT_EQ(pool.take<Vector<float>>("second", 100'000, 1).label(), "second");
}

}  // namespace
}  // namespace miniclust::test
