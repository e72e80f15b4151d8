#include <gtest/gtest.h>

#include "miniapp/run/launch.hpp"

namespace miniclust::app {
namespace {

TEST(Launch, RanksShareADeviceIfTheyNameTheSame) {
  const Communicator world;
  EXPECT_EQ(count_ranks_sharing(world, "the only one"), world.size());
  EXPECT_EQ(count_ranks_sharing(world, std::to_string(world.rank())), 1);
  EXPECT_EQ(count_ranks_sharing(world, world.rank() == 0 ? "a" : "b"),
            world.rank() == 0 ? 1 : world.size() - 1);
}

}  // namespace
}  // namespace miniclust::app
