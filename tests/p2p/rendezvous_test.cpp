#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "support/kernel_copies.hpp"
#include "support/ranks.hpp"

namespace tutti::test {
namespace {

enum class Shape { run, long_rows, short_rows };

/// A message's memory, in the heap or outside it.
class Payload {
 public:
  Payload(std::size_t bytes, bool is_in_heap, Shape shape = Shape::run)
      : row_bytes_(shape == Shape::short_rows ? 12 : 1000),
        pitch_(shape == Shape::run ? row_bytes_ : row_bytes_ + 8),
        layout_(Layout::run(row_bytes_).repeated(3, pitch_).repeated(2, 3 * pitch_ + (shape == Shape::run ? 0 : 16))),
        extent_((bytes / (3 * row_bytes_) + 1) * (3 * pitch_ + 16)),
        private_(is_in_heap ? 0 : extent_) {
    buffer = {is_in_heap ? static_cast<std::byte*>(common_heap()->allocate_zeroed(extent_)) : private_.data(), bytes,
              shape == Shape::run ? nullptr : &layout_};
  }
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  ~Payload() {
    if (private_.empty()) common_heap()->release(buffer.data);
  }

  /// No byte of a message is zero.
  static std::vector<std::byte> text(std::size_t bytes, std::size_t salt) {
    std::vector<std::byte> all(bytes);
    for (std::size_t i = 0; i < bytes; ++i) all[i] = static_cast<std::byte>(1 + (i + i / 251 + salt) % 255);
    return all;
  }

  void fill(std::size_t salt) const { buffer.write(0, text(buffer.bytes, salt).data(), buffer.bytes); }

  /// And nothing in its gaps.
  bool holds(std::size_t salt) const {
    std::vector<std::byte> packed(buffer.bytes);
    buffer.read(0, packed.data(), packed.size());
    const std::size_t zeros = std::count(buffer.data, buffer.data + extent_, std::byte{});
    return packed == text(buffer.bytes, salt) && zeros == extent_ - buffer.bytes;
  }

  Buffer buffer;

 private:
  std::size_t row_bytes_;
  std::ptrdiff_t pitch_;
  Layout layout_;
  std::size_t extent_;
  std::vector<std::byte> private_;
};

/// Three ranks, which one thread or several can drive.
class RendezvousTest : public testing::Test {
 protected:
  explicit RendezvousTest(bool lines_migrate = true, bool has_fast_string_copies = false) {
    for (int rank = 0; rank < 3; ++rank)
      ranks.push_back(node.open_rendezvous(rank, lines_migrate, has_fast_string_copies));
  }

  void send(const Payload& from, Presence presence) {
    from.fill(1);
    ASSERT_TRUE(ranks[0]->outbound.describe(outgoing, 1, from.buffer, presence));
    ranks[0]->outbound.dispatch(outgoing, presence);
  }

  void accept(const Payload& to) { ranks[1]->inbound.accept(incoming, 0, outgoing.slot, to.buffer); }

  void drive(int rank, const bool& done) {
    while (!done) {
      if (!ranks[rank]->work()) std::this_thread::yield();
    }
  }

  const RendezvousCounts& counts(int rank) const { return ranks[rank]->counts(); }

  ThreadNode node{{.ranks = 3, .cma = true, .heap = common_heap()}};
  std::vector<std::unique_ptr<Rendezvous>> ranks;
  Outgoing outgoing;
  Incoming incoming;
};

constexpr std::size_t large = 700'001;

TEST_F(RendezvousTest, EitherSideFinishesAloneWhereverTheBuffersAre) {
  for (int setting = 0; setting < 2 * 2 * 3 * 3 * 2; ++setting) {
    const Payload from(large, setting % 2 == 0, static_cast<Shape>(setting / 4 % 3));
    const Payload to(large, setting / 2 % 2 == 0, static_cast<Shape>(setting / 12 % 3));
    send(from, Presence::leaves);
    if (setting < 36) drive(0, outgoing.done);
    if (setting < 36) from.fill(2);
    accept(to);
    drive(1, incoming.done);
    EXPECT_TRUE(to.holds(1)) << setting;
    drive(0, outgoing.done);
  }
}

TEST_F(RendezvousTest, ASenderThatIsBackAndBusyLeavesALongMessageToTheKernel) {
  const Payload from(large, false);
  const Payload to(large, false);
  send(from, Presence::leaves);
  accept(to);
  EXPECT_FALSE(ranks[0]->work(false));
  drive(1, incoming.done);
  EXPECT_TRUE(to.holds(1));
  EXPECT_EQ(counts(0).staged, 0);
  drive(0, outgoing.done);
}

TEST_F(RendezvousTest, InAnExchangeEachSideFetchesALongMessageInOneCopy) {
  const std::array<Payload, 2> from = {{{large, false}, {large, false}}};
  const std::array<Payload, 2> to = {{{large, false}, {large, false}}};
  std::array<Outgoing, 2> out;
  std::array<Incoming, 2> in;
  for (const int rank : {0, 1}) {
    from[rank].fill(rank);
    ASSERT_TRUE(ranks[rank]->outbound.describe(out[rank], 1 - rank, from[rank].buffer, Presence::exchanges));
    ranks[rank]->outbound.dispatch(out[rank], Presence::exchanges);
  }
  for (const int rank : {0, 1}) {
    ranks[rank]->inbound.accept(in[rank], 1 - rank, out[1 - rank].slot, to[rank].buffer);
    EXPECT_TRUE(ranks[rank]->work(false));
    EXPECT_TRUE(to[rank].holds(1 - rank));
    EXPECT_EQ(counts(rank).by_kernel, 1);
  }
  for (const int rank : {0, 1}) drive(rank, in[rank].done);
  for (const int rank : {0, 1}) drive(rank, out[rank].done);
  EXPECT_EQ(counts(0).staged + counts(1).staged, 0);
}

struct RendezvousWhereLinesStay : RendezvousTest {
  RendezvousWhereLinesStay() : RendezvousTest(false) {}
};

TEST_F(RendezvousWhereLinesStay, AnExchangeIsStaged) {
  const Payload from(large, false);
  const Payload to(large, false);
  send(from, Presence::exchanges);
  accept(to);
  EXPECT_FALSE(ranks[1]->work());
  drive(0, outgoing.done);
  drive(1, incoming.done);
  EXPECT_TRUE(to.holds(1));
  EXPECT_EQ(counts(1).by_kernel, 0);
}

TEST_F(RendezvousWhereLinesStay, ASenderThatIsBackStagesALongMessageThroughPlacesThatItUsesAgain) {
  const Payload from(5 * large, false);
  const Payload to(5 * large, false);
  send(from, Presence::leaves);
  accept(to);
  while (!incoming.done) {
    ranks[0]->work(false);
    ranks[1]->work(false);
  }
  EXPECT_TRUE(to.holds(1));
  EXPECT_EQ(counts(1).by_kernel, 0);
  drive(0, outgoing.done);
}

class RendezvousWithStringCopies : public RendezvousTest {
 protected:
  RendezvousWithStringCopies() : RendezvousTest(false, true) {}
};

TEST_F(RendezvousWithStringCopies, ASenderThatLeavesStagesAShortMessageFirst) {
  const Payload from(200'000, false);
  const Payload to(200'000, false);
  send(from, Presence::leaves);
  EXPECT_TRUE(outgoing.done);
  from.fill(2);
  accept(to);
  drive(1, incoming.done);
  EXPECT_TRUE(to.holds(1));
  EXPECT_EQ(counts(1).by_kernel, 0);
}

TEST_F(RendezvousTest, ABusySenderLeavesAWindowOfLongMessagesToTheKernel) {
  const Payload from(large / 4, false);
  const Payload to(large / 4, false);
  from.fill(1);
  std::array<Outgoing, 12> window;
  for (Outgoing& message : window) {
    ASSERT_TRUE(ranks[0]->outbound.describe(message, 1, from.buffer, Presence::leaves));
    ranks[0]->outbound.dispatch(message, Presence::leaves);
  }
  EXPECT_FALSE(ranks[0]->work(false));
  ranks[1]->inbound.accept(incoming, 0, window.back().slot, to.buffer);
  drive(1, incoming.done);
  EXPECT_TRUE(to.holds(1));
  EXPECT_TRUE(ranks[0]->work(false));
  EXPECT_TRUE(window.back().done);
  EXPECT_EQ(counts(0).staged, 0);
  // It still needs no receiver.
  for (const Outgoing& message : window) drive(0, message.done);
}

TEST_F(RendezvousWhereLinesStay, TheCopyRingIsUsedAgainButNotUnderAMessageThatWaitsOnIt) {
  const Payload waiting(large, false);
  const Payload to(large, false);
  const auto is_on_copy_ring = [&] {
    return node.descriptor_table(0).slots[outgoing.slot].chunks[0].load().place >= Chunk::first_on_copy_ring;
  };
  const auto pass = [&](const Payload& from, int salt) {
    from.fill(salt);
    ASSERT_TRUE(ranks[0]->outbound.describe(outgoing, 1, from.buffer, Presence::leaves));
    drive(0, outgoing.done);
  };
  const auto receive = [&](std::uint32_t slot, int salt) {
    ranks[1]->inbound.accept(incoming, 0, slot, to.buffer);
    drive(1, incoming.done);
    EXPECT_TRUE(to.holds(salt));
  };
  pass(waiting, 99);
  const std::uint32_t kept = outgoing.slot;
  for (int round = 0; round < 12; ++round) {
    if (round == 5) {
      const Payload brief(40'000, false);
      ASSERT_TRUE(ranks[0]->outbound.describe(outgoing, 2, brief.buffer, Presence::leaves));
      EXPECT_TRUE(ranks[0]->work(false)) << "it no longer waits for the copy ring";
      drive(0, outgoing.done);
      receive(kept, 99);
    }
    pass(Payload(large, false), round);
    EXPECT_EQ(is_on_copy_ring(), round < 2 || round >= 5) << round;
    receive(outgoing.slot, round);
  }
}

TEST_F(RendezvousTest, RowsGoStraightFromHeapToHeap) {
  const Payload from(large, true, Shape::long_rows);
  const Payload to(large, true, Shape::long_rows);
  send(from, Presence::leaves);
  accept(to);
  ASSERT_TRUE(ranks[0]->work() && ranks[1]->work());
  for (int turn = 0; turn < 3; ++turn) ranks[2]->help();
  drive(1, incoming.done);
  drive(0, outgoing.done);
  EXPECT_TRUE(to.holds(1));
  for (int rank = 0; rank < 3; ++rank) EXPECT_GT(counts(rank).direct, 0) << "rank " << rank << " has had a share";
  EXPECT_EQ(counts(0).staged + counts(1).by_kernel, 0);
}

TEST_F(RendezvousTest, ASenderWithTimeDeliversWhatItHasStagedToAReceiverThatHasLeft) {
  const Payload from(large, false);
  const Payload to(large, false);
  send(from, Presence::leaves);
  drive(0, outgoing.done);
  accept(to);
  EXPECT_FALSE(ranks[0]->help());
  ranks[1]->inbound.leave();
  while (ranks[0]->help()) {
  }
  EXPECT_TRUE(to.holds(1));
  EXPECT_EQ(counts(0).for_others, counts(0).staged);
  drive(1, incoming.done);
}

TEST_F(RendezvousTest, AReceiverThatTheKernelRefusesGetsItsMessageStaged) {
  const Payload from(large, false);
  const Payload to(large, false);
  send(from, Presence::leaves);
  accept(to);
  const KernelCopyHook refusal([] { return false; });
  while (ranks[1]->work()) {
  }
  EXPECT_FALSE(incoming.done);
  drive(0, outgoing.done);
  drive(1, incoming.done);
  EXPECT_TRUE(to.holds(1));
  EXPECT_EQ(counts(1).by_kernel, 0);
  send(from, Presence::leaves);
  EXPECT_TRUE(outgoing.done) << "later messages are staged at once";
}

TEST_F(RendezvousTest, AMessageThatIsTooLongFillsItsBufferAndNoMore) {
  const Payload from(30'000, false);
  const Payload to(20'000, false);
  send(from, Presence::leaves);
  accept(to);
  drive(1, incoming.done);
  EXPECT_EQ(incoming.sent_bytes, 30'000);
  EXPECT_TRUE(to.holds(1));
}

TEST_F(RendezvousTest, RefusesWhenItsSlotsOrItsMemoryAreUsedUp) {
  const Payload small(3000, false);
  for (std::size_t slot = 0; slot < DescriptorTable::slot_count; ++slot) send(small, Presence::leaves);
  Outgoing refused;
  EXPECT_FALSE(ranks[0]->outbound.describe(refused, 1, small.buffer, Presence::leaves));

  const Buffer untouched{common_heap()->base(), Outbound::most_bytes};
  std::array<Outgoing, StagingBuffers::most_bytes / Outbound::window_bytes + 1> huge;
  for (std::size_t i = 0; i < huge.size(); ++i)
    EXPECT_EQ(ranks[1]->outbound.describe(huge[i], 0, untouched, Presence::leaves), i + 1 < huge.size());
}

struct AnyRendezvous : RendezvousTest, testing::WithParamInterface<bool> {
  AnyRendezvous() : RendezvousTest(GetParam()) {}
};

INSTANTIATE_TEST_SUITE_P(LinesMigrate, AnyRendezvous, testing::Bool());

TEST_P(AnyRendezvous, ThreeRanksPassRandomMessagesRoundARing) {
  run_threads(3, [&](Bootstrap& group) {
    const int rank = group.rank();
    Rendezvous& rendezvous = *ranks[rank];
    std::mt19937 shared(1);
    std::mt19937 own(rank);
    for (std::size_t round = 0; round < 60; ++round) {
      const std::size_t bytes = 2048 + shared() % (std::size_t{1} << (10 + shared() % 11));
      const Payload from(bytes, own() % 3 > 0, static_cast<Shape>(own() % 3));
      const Payload to(bytes, own() % 3 > 0, static_cast<Shape>(own() % 3));
      from.fill(round);
      const auto presence = static_cast<Presence>(own() % 3);
      Outgoing out;
      Incoming in;
      EXPECT_TRUE(rendezvous.outbound.describe(out, (rank + 1) % 3, from.buffer, presence));
      rendezvous.outbound.dispatch(out, presence);
      rendezvous.inbound.accept(in, (rank + 2) % 3, group.allgather(out.slot)[(rank + 2) % 3], to.buffer);
      while (!in.done || !out.done) {
        if (own() % 4 == 0) rendezvous.inbound.leave();
        if (!(own() % 2 == 0 ? rendezvous.work() : rendezvous.help())) std::this_thread::yield();
      }
      EXPECT_TRUE(to.holds(round));
    }
  });
  EXPECT_GT(counts(0).staged, 0);
  EXPECT_GT(counts(0).direct, 0);
}

}  // namespace
}  // namespace tutti::test
