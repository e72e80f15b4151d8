#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "core/parallel/halo.hpp"
#include "core/parallel/messages.hpp"
#include "core/portable/errors.hpp"
#include "tests/support/ranks.hpp"

namespace miniclust::test {
namespace {

TEST(Communicator, SharesTheInputErrorOfTheLowestFailingRank) {
  const Communicator comm;
  const int culprit = comm.size() / 2;
  const auto work = [&] {
    if (comm.rank() >= culprit) throw InputError(concat("rank ", comm.rank()));
  };
  EXPECT_THAT([&] { comm.share_input_errors(work); },
              testing::ThrowsMessage<InputError>(concat("rank ", culprit)));
}

TEST(Communicator, CountsRowsPast32Bits) {
  const Communicator comm;
  constexpr GlobalId total = 10'000'000'019;
  const RowRange mine = even_share(total, comm.rank(), comm.size());
  const auto offsets = comm.offsets(mine.count);
  EXPECT_EQ(offsets[comm.rank()], mine.first);
  EXPECT_EQ(offsets.back(), total);
}

TEST(Halo, PullsFromAndPushesToOwners) {
  const Context context;
  const ExecSpace& exec = context.exec;
  constexpr int total = 200;
  std::vector<GlobalId> squares(total);
  for (GlobalId i = 0; i < total; ++i) squares[i] = i * i;
  std::mt19937 random(context.comm.rank());
  std::vector<GlobalId> wanted(300);
  for (auto& id : wanted) id = static_cast<GlobalId>(random() % (total + 1)) - 1;

  const auto mine = my_block(context, squares);
  const auto slots = make_vector<LocalId>(exec, "slots", wanted.size());
  const Halo halo(context, mine.size(), to_device(exec, "wanted", wanted), slots);
  const auto values = to_host(exec, halo.with_ghosts(context, mine));
  const auto slot = to_host(exec, slots);
  std::vector<GlobalId> uses(halo.slots(), 0);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    EXPECT_EQ(slot[i] < 0 ? -1 : values[slot[i]], wanted[i] < 0 ? -1 : squares[wanted[i]]);
    if (slot[i] >= 0) ++uses[slot[i]];
  }

  const auto counts = to_device(exec, "uses", uses);
  halo.push(context, counts, Combine::sum);
  std::vector<GlobalId> expected(total, 0);
  for (const GlobalId id : context.comm.all_gather(wanted))
    if (id >= 0) ++expected[id];
  EXPECT_EQ(all_blocks(context, head(counts, halo.owned())), expected);
}

TEST(Halo, FindsOwnersPast32Bits) {
  const Context context;
  constexpr GlobalId owned = 2'000'000'000;
  const GlobalId last = owned * context.comm.size() - 1;
  const auto slots = make_vector<LocalId>(context.exec, "slots", 1);
  const Halo halo(context, owned, to_device<GlobalId>(context.exec, "wanted", {last}), slots);
  const bool mine = context.comm.rank() + 1 == context.comm.size();
  EXPECT_EQ(to_host(context.exec, slots)[0], mine ? owned - 1 : owned);
  EXPECT_EQ(to_host(context.exec, halo.ghost_ids()), mine ? std::vector<GlobalId>() : std::vector{last});
}

TEST(Messages, GoRoundARingWithAndWithoutStaging) {
  const Context context;
  const int rank = context.comm.rank();
  const int ranks = context.comm.size();
  for (const bool staged : {true, on_gpu}) {
    const auto sent = make_sequence<int>(context.exec, "sent", 3, 10 * rank);
    const auto received = make_filled(context.exec, "received", 3, -1);
    const int source = (rank + ranks - 1) % ranks;
    Messages messages(context, staged);
    messages.receive(source, received);
    messages.send((rank + 1) % ranks, sent);
    messages.wait();
    EXPECT_THAT(to_host(context.exec, received),
                testing::ElementsAre(10 * source, 10 * source + 1, 10 * source + 2));
  }
}

// It needs 5 GB, so only ci/check-large runs it.
TEST(Messages, DISABLED_CarriesMoreThan2GiB) {
  const Communicator comm;
  constexpr std::size_t count = 290'000'000;
  const int last = comm.size() - 1;
  std::vector<GlobalId> sent(comm.rank() == 0 ? count : 0);
  std::vector<GlobalId> received(comm.rank() == last ? count : 0);
  std::iota(sent.begin(), sent.end(), 0);
  Messages transfer(Context(comm), /*staged=*/false);
  transfer.receive(0, received.data(), received.size() * sizeof(GlobalId));
  transfer.send(last, sent.data(), sent.size() * sizeof(GlobalId));
  transfer.wait();
  GlobalId right = 0;
  for (std::size_t i = 0; i < received.size(); ++i) right += received[i] == static_cast<GlobalId>(i) ? 1 : 0;
  EXPECT_EQ(comm.sum(right), count);
}

}  // namespace
}  // namespace miniclust::test
