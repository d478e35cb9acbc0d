#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <thread>

#include "support/kernel_copies.hpp"
#include "support/ranks.hpp"

namespace tutti::test {
namespace {

enum class Shape { run, long_rows, short_rows };

/// A message's memory, in the heap or outside it.
class Parcel {
 public:
  Parcel(std::size_t bytes, bool is_in_heap, Shape shape = Shape::run)
      : row_bytes_(shape == Shape::short_rows ? 12 : 1000),
        pitch_(shape == Shape::run ? row_bytes_ : row_bytes_ + 8),
        layout_(Layout::run(row_bytes_).repeated(3, pitch_).repeated(2, 3 * pitch_ + (shape == Shape::run ? 0 : 16))),
        extent_((bytes / (3 * row_bytes_) + 1) * (3 * pitch_ + 16)),
        private_(is_in_heap ? 0 : extent_) {
    buffer = {is_in_heap ? static_cast<std::byte*>(common_heap()->allocate_zeroed(extent_)) : private_.data(), bytes,
              shape == Shape::run ? nullptr : &layout_};
  }
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  ~Parcel() {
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

/// The couriers of three ranks, which one thread or several can drive.
class RendezvousTest : public testing::Test {
 protected:
  explicit RendezvousTest(bool lines_migrate = true) {
    for (int rank = 0; rank < 3; ++rank)
      couriers.emplace_back(
          shared_heaps_, Rendezvous::Options{rank, node_.position(rank).table_offsets, "auto", false, lines_migrate});
  }

  void send(const Parcel& from, Presence presence) {
    from.fill(1);
    ASSERT_TRUE(couriers[0].outbound.describe(outgoing, 1, 0, from.buffer, presence));
    couriers[0].outbound.dispatch(outgoing, presence);
  }

  void accept(const Parcel& to) { ASSERT_TRUE(couriers[1].inbound.accept(incoming, outgoing.rts, to.buffer)); }

  void drive(int rank, const bool& done) {
    while (!done) {
      if (!couriers[rank].work()) std::this_thread::yield();
    }
  }

  const RendezvousCounts& counts(int rank) const { return couriers[rank].counts(); }

  const DescriptorTable& descriptor_table(int rank) const {
    return *shared_heaps_.object_at<DescriptorTable>(rank, node_.position(rank).table_offsets[rank]->get());
  }

 private:
  ThreadNode node_{{.ranks = 3, .cma = true, .heap = common_heap()}};
  SharedHeaps shared_heaps_{common_heap(), node_.position(0).peers};

 protected:
  std::deque<Rendezvous> couriers;
  Outgoing outgoing;
  Incoming incoming;
};

constexpr std::size_t large = 700'001;

TEST_F(RendezvousTest, EitherSideFinishesAloneWhereverTheBuffersAre) {
  for (int setting = 0; setting < 2 * 2 * 3 * 3 * 2; ++setting) {
    const Parcel from(large, setting % 2 == 0, static_cast<Shape>(setting / 4 % 3));
    const Parcel to(large, setting / 2 % 2 == 0, static_cast<Shape>(setting / 12 % 3));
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
  const Parcel from(large, false);
  const Parcel to(large, false);
  send(from, Presence::leaves);
  accept(to);
  EXPECT_FALSE(couriers[0].work(false));
  drive(1, incoming.done);
  EXPECT_TRUE(to.holds(1));
  EXPECT_EQ(counts(0).staged, 0);
  drive(0, outgoing.done);
}

struct RendezvousWhereLinesStay : RendezvousTest {
  RendezvousWhereLinesStay() : RendezvousTest(false) {}
};

TEST_F(RendezvousWhereLinesStay, ASenderThatIsBackStagesALongMessageThroughPlacesThatItUsesAgain) {
  const Parcel from(5 * large, false);
  const Parcel to(5 * large, false);
  send(from, Presence::leaves);
  accept(to);
  while (!incoming.done) {
    couriers[0].work(false);
    couriers[1].work(false);
  }
  EXPECT_TRUE(to.holds(1));
  EXPECT_EQ(counts(1).by_kernel, 0);
  drive(0, outgoing.done);
}

TEST_F(RendezvousTest, ABusySenderLeavesAWindowOfLongMessagesToTheKernel) {
  const Parcel from(large / 4, false);
  const Parcel to(large / 4, false);
  from.fill(1);
  std::array<Outgoing, 12> window;
  for (Outgoing& message : window) {
    ASSERT_TRUE(couriers[0].outbound.describe(message, 1, 0, from.buffer, Presence::leaves));
    couriers[0].outbound.dispatch(message, Presence::leaves);
  }
  EXPECT_FALSE(couriers[0].work(false));
  ASSERT_TRUE(couriers[1].inbound.accept(incoming, window.back().rts, to.buffer));
  drive(1, incoming.done);
  EXPECT_TRUE(to.holds(1));
  EXPECT_TRUE(couriers[0].work(false));
  EXPECT_TRUE(window.back().done);
  EXPECT_EQ(counts(0).staged, 0);
  // It still needs no receiver.
  for (const Outgoing& message : window) drive(0, message.done);
}

TEST_F(RendezvousWhereLinesStay, TheCopyRingIsUsedAgainButNotUnderAMessageThatWaitsOnIt) {
  const Parcel waiting(large, false);
  const Parcel to(large, false);
  const auto is_on_copy_ring = [&] {
    return descriptor_table(0).slots[outgoing.rts.slot].chunks[0].load().place >= Chunk::first_on_copy_ring;
  };
  const auto pass = [&](const Parcel& from, int salt) {
    from.fill(salt);
    ASSERT_TRUE(couriers[0].outbound.describe(outgoing, 1, 0, from.buffer, Presence::leaves));
    drive(0, outgoing.done);
  };
  const auto receive = [&](const RequestToSend& rts, int salt) {
    ASSERT_TRUE(couriers[1].inbound.accept(incoming, rts, to.buffer));
    drive(1, incoming.done);
    EXPECT_TRUE(to.holds(salt));
  };
  pass(waiting, 99);
  const RequestToSend kept = outgoing.rts;
  for (int round = 0; round < 12; ++round) {
    if (round == 5) {
      const Parcel brief(40'000, false);
      ASSERT_TRUE(couriers[0].outbound.describe(outgoing, 2, 0, brief.buffer, Presence::leaves));
      EXPECT_TRUE(couriers[0].work(false)) << "it no longer waits for the belt";
      drive(0, outgoing.done);
      receive(kept, 99);
    }
    pass(Parcel(large, false), round);
    EXPECT_EQ(is_on_copy_ring(), round < 2 || round >= 5) << round;
    receive(outgoing.rts, round);
  }
}

TEST_F(RendezvousTest, RowsGoStraightFromHeapToHeap) {
  const Parcel from(large, true, Shape::long_rows);
  const Parcel to(large, true, Shape::long_rows);
  send(from, Presence::leaves);
  accept(to);
  ASSERT_TRUE(couriers[0].work() && couriers[1].work());
  for (int turn = 0; turn < 3; ++turn) couriers[2].help();
  drive(1, incoming.done);
  drive(0, outgoing.done);
  EXPECT_TRUE(to.holds(1));
  for (int rank = 0; rank < 3; ++rank) EXPECT_GT(counts(rank).direct, 0) << "rank " << rank << " has had a share";
  EXPECT_EQ(counts(0).staged + counts(1).by_kernel, 0);
}

TEST_F(RendezvousTest, ASenderWithTimeDeliversWhatItHasStagedToAReceiverThatHasLeft) {
  const Parcel from(large, false);
  const Parcel to(large, false);
  send(from, Presence::hurries);
  EXPECT_TRUE(outgoing.done);
  accept(to);
  EXPECT_FALSE(couriers[0].help());
  couriers[1].inbound.leave();
  while (couriers[0].help()) {
  }
  EXPECT_TRUE(to.holds(1));
  EXPECT_EQ(counts(0).for_others, counts(0).staged);
  drive(1, incoming.done);
}

TEST_F(RendezvousTest, AReceiverThatTheKernelRefusesIsRescued) {
  const Parcel from(large, false);
  const Parcel to(large, false);
  send(from, Presence::leaves);
  accept(to);
  const KernelCopyHook refusal([] { return false; });
  drive(1, incoming.done);
  EXPECT_TRUE(to.holds(1));
  EXPECT_EQ(counts(1).by_kernel + counts(0).staged, 0);
  drive(0, outgoing.done);
  send(from, Presence::leaves);
  EXPECT_TRUE(outgoing.done) << "later messages are staged at once";
}

TEST_F(RendezvousTest, OnlyAnOpenRtsForThisRankStandsForAMessage) {
  const Parcel from(3000, false);
  const Parcel to(2000, false);
  send(from, Presence::leaves);
  for (std::size_t bit = 0; bit < 8 * sizeof(RequestToSend); ++bit) {
    RequestToSend forged = outgoing.rts;
    reinterpret_cast<std::byte*>(&forged)[bit / 8] ^= std::byte{1} << bit % 8;
    EXPECT_EQ(couriers[1].inbound.length_of(forged), std::nullopt);
  }
  EXPECT_EQ(couriers[2].inbound.length_of(outgoing.rts), std::nullopt);
  accept(to);
  drive(1, incoming.done);
  EXPECT_EQ(incoming.sent_bytes, 3000);
  EXPECT_TRUE(to.holds(1));
  EXPECT_EQ(couriers[1].inbound.length_of(outgoing.rts), std::nullopt);
}

TEST_F(RendezvousTest, RefusesWhenItsSlotsOrItsMemoryAreUsedUp) {
  const Parcel small(3000, false);
  for (std::size_t slot = 0; slot < DescriptorTable::slot_count; ++slot) send(small, Presence::leaves);
  Outgoing refused;
  EXPECT_FALSE(couriers[0].outbound.describe(refused, 1, 0, small.buffer, Presence::leaves));

  const Buffer untouched{common_heap()->base(), Outbound::most_bytes};
  std::array<Outgoing, 5> huge;
  for (std::size_t i = 0; i < huge.size(); ++i)
    EXPECT_EQ(couriers[1].outbound.describe(huge[i], 0, 0, untouched, Presence::leaves), i < 4);
}

struct AnyRendezvous : RendezvousTest, testing::WithParamInterface<bool> {
  AnyRendezvous() : RendezvousTest(GetParam()) {}
};

INSTANTIATE_TEST_SUITE_P(LinesMigrate, AnyRendezvous, testing::Bool());

TEST_P(AnyRendezvous, ThreeRanksPassRandomMessagesRoundARing) {
  run_threads(3, [&](Bootstrap& group) {
    const int rank = group.rank();
    Rendezvous& rendezvous = couriers[rank];
    std::mt19937 shared(1);
    std::mt19937 own(rank);
    for (std::size_t round = 0; round < 60; ++round) {
      const std::size_t bytes = 2048 + shared() % (std::size_t{1} << (10 + shared() % 11));
      const Parcel from(bytes, own() % 3 > 0, static_cast<Shape>(own() % 3));
      const Parcel to(bytes, own() % 3 > 0, static_cast<Shape>(own() % 3));
      from.fill(round);
      const auto presence = static_cast<Presence>(own() % 3);
      Outgoing out;
      Incoming in;
      EXPECT_TRUE(rendezvous.outbound.describe(out, (rank + 1) % 3, 0, from.buffer, presence));
      rendezvous.outbound.dispatch(out, presence);
      EXPECT_TRUE(rendezvous.inbound.accept(in, group.allgather(out.rts)[(rank + 2) % 3], to.buffer));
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
