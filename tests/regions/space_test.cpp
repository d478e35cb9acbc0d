#include "regions/space.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <thread>

#include "memory/segment.hpp"
#include "regions/random_program.hpp"
#include "support/ranks.hpp"

namespace tutti::regions {
namespace {

/// A space whose ranks are threads. Each node has its own copy, at its own address.
class ThreadSpace {
 public:
  class Rank final : public Homes {
   public:
    Rank(ThreadSpace& whole, int rank)
        : whole_(whole),
          node_(whole.nodes_[rank]),
          space(whole.geometry, rank, data(node_), reinterpret_cast<NodeCopy*>(whole.copies_[node_].data()), *this) {}

    std::uint64_t fetch_add(int rank, std::size_t word, std::uint64_t addend) override {
      ++atomics;
      return whole_.words_[rank * whole_.geometry.control_words() + word].fetch_add(addend);
    }
    bool is_on_node(int rank) const override { return whole_.nodes_[rank] == node_; }
    void get(Extent extent, std::size_t bytes) override { move(node_, home(extent), extent, bytes); }
    void put(Extent extent, std::size_t bytes) override { move(home(extent), node_, extent, bytes); }
    void synchronize() override {}
    void wait_until(FunctionRef<bool()> is_ready) override {
      for (; !is_ready(); std::this_thread::yield()) has_waited = true;
    }

    // For RandomRegionProgram, whose addresses are offsets here.
    Region create() {
      Region region = 0;
      EXPECT_EQ(space.create(region), Result::ok);
      return region;
    }
    std::uint64_t allocate(Region region, std::size_t bytes) {
      void* pointer = nullptr;
      EXPECT_EQ(space.allocate(region, bytes, pointer), Result::ok);
      return static_cast<std::byte*>(pointer) - data(node_);
    }
    void* resolve(std::uint64_t offset) const { return data(node_) + offset; }
    bool acquire(Region region, bool writes) {
      return space.acquire(region, writes ? Access::write : Access::read) == Result::ok;
    }
    void release(Region region) { EXPECT_EQ(space.release(region), Result::ok); }
    void destroy(Region region) { EXPECT_EQ(space.destroy(region), Result::ok); }

   private:
    std::byte* data(int node) const { return whole_.data_[node].data(); }
    int home(Extent extent) const { return whole_.nodes_[whole_.geometry.home_of(extent)]; }
    void move(int to, int from, Extent extent, std::size_t bytes) {
      const std::size_t offset = extent.first * Geometry::page_bytes;
      std::memcpy(data(to) + offset, data(from) + offset, bytes);
      whole_.moved_bytes += bytes;
    }

    ThreadSpace& whole_;
    int node_;

   public:
    std::atomic<int> atomics = 0;
    std::atomic<bool> has_waited = false;
    Space space;
  };

  ThreadSpace(std::vector<int> nodes, std::size_t bytes_per_rank)
      : geometry(static_cast<int>(nodes.size()), bytes_per_rank),
        nodes_(std::move(nodes)),
        words_(geometry.ranks * geometry.control_words()) {
    for (int node = 0; node <= std::ranges::max(nodes_); ++node) {
      data_.push_back(Segment::create(geometry.bytes()));
      copies_.push_back(Segment::create(Space::bytes_of_copies(geometry)));
    }
    for (int rank = 0; rank < geometry.ranks; ++rank) ranks_.emplace_back(*this, rank);
  }

  Rank& operator[](int rank) { return ranks_[rank]; }

  const Geometry geometry;
  std::atomic<std::size_t> moved_bytes = 0;

 private:
  std::vector<int> nodes_;
  std::vector<std::atomic<std::uint64_t>> words_;
  std::vector<Segment> data_;
  std::vector<Segment> copies_;
  std::deque<Rank> ranks_;
};

void await_waiting(ThreadSpace::Rank& rank) {
  while (!rank.has_waited) std::this_thread::yield();
}

TEST(Regions, RandomProgramsAgreeWithASerialModel) {
  for (const std::vector<int>& nodes : {std::vector{0, 0, 0, 0}, std::vector{0, 1, 0, 2, 0, 1}}) {
    ThreadSpace space(nodes, 4 * mib);
    std::vector<std::vector<test::RegionEvent>> logs(nodes.size());
    test::run_threads(space.geometry.ranks, [&](Bootstrap& group) {
      ThreadSpace::Rank& rank = space[group.rank()];
      test::RandomRegionProgram program(rank, 100 * nodes.size() + group.rank());
      for (int round = 0; round < 6; ++round) {
        const std::vector<test::SharedRegion> all = group.allgather(program.create());
        for (int step = 0; step < 60; ++step) program.step(all);
        // Others may still be using it, or waiting for it.
        rank.destroy(all[(group.rank() + round) % group.size()].region);
      }
      logs[group.rank()] = program.log;
    });
    std::vector<test::RegionEvent> events;
    for (const auto& log : logs) events.insert(events.end(), log.begin(), log.end());
    EXPECT_EQ(test::difference_from_serial_model(events), "");
    EXPECT_EQ(space.moved_bytes > 0, nodes[1] != 0);
    events.back().digest ^= 1;
    EXPECT_NE(test::difference_from_serial_model(events), "");
    // All has come back.
    for (int rank = 0; rank < space.geometry.ranks; ++rank) space[rank].allocate(space[rank].create(), 4 * mib);
  }
}

TEST(Regions, ANodeFetchesOnlyAStaleCopyAndOnlyOnce) {
  ThreadSpace space({0, 0, 1, 1}, mib);
  const Region region = space[0].create();
  space[0].allocate(region, 100 * kib);
  space[0].release(region);
  const auto bytes_moved_by = [&](int rank, bool writes) {
    space.moved_bytes = 0;
    EXPECT_TRUE(space[rank].acquire(region, writes));
    space[rank].release(region);
    return space.moved_bytes.load();
  };
  const std::size_t whole = 104 * kib;
  EXPECT_EQ(bytes_moved_by(1, true), 0);
  EXPECT_EQ(bytes_moved_by(2, false), whole);
  EXPECT_EQ(bytes_moved_by(3, false), 0);
  EXPECT_EQ(bytes_moved_by(3, true), whole);
  EXPECT_EQ(bytes_moved_by(2, false), 0);
  EXPECT_EQ(bytes_moved_by(0, true), 0);
  EXPECT_EQ(bytes_moved_by(2, false), whole);
}

TEST(Regions, NeitherReadersNorWritersOvertake) {
  ThreadSpace space({0, 0, 1, 1}, mib);
  const Region region = space[0].create();
  space[0].release(region);
  ASSERT_TRUE(space[0].acquire(region, false));
  std::vector<int> order;
  std::vector<std::jthread> threads;
  for (const int rank : {1, 2, 3}) {
    threads.emplace_back([&, rank] {
      EXPECT_TRUE(space[rank].acquire(region, rank != 2));
      order.push_back(rank);
      space[rank].release(region);
    });
    await_waiting(space[rank]);
  }
  space[0].release(region);
  threads.clear();
  EXPECT_EQ(order, (std::vector{1, 2, 3}));
}

TEST(Regions, ThoseWhoWaitForADestroyedRegionGetAnError) {
  ThreadSpace space({0, 1}, mib);
  const Region region = space[0].create();
  std::jthread waiter([&] { EXPECT_EQ(space[1].space.acquire(region, Access::write), Result::bad_argument); });
  await_waiting(space[1]);
  space[0].destroy(region);
  const Region next = space[0].create();
  waiter.join();
  EXPECT_NE(next, region);
  EXPECT_EQ(space[1].space.acquire(region, Access::read), Result::bad_argument);
}

TEST(Regions, AllocationSeldomTouchesAControlWordAndFillsThePartition) {
  ThreadSpace space({0, 1}, 8 * mib);
  const Region region = space[0].create();
  space[0].release(region);
  ASSERT_TRUE(space[1].acquire(region, true));
  std::size_t blocks = 0;
  for (void* pointer = nullptr; space[1].space.allocate(region, 24, pointer) == Result::ok; ++blocks)
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(pointer) % 16, 0);
  EXPECT_GE(blocks, 8 * mib / 32);
  EXPECT_LT(space[1].atomics, 100);
}

TEST(Regions, ThoseThatGrowInTurnLeaveLittleUnused) {
  constexpr std::size_t share = 32 * mib;
  for (const auto& [count, bytes] : {std::pair(1, share - 16), {2, mib}, {17, 640}, {65, 4 * kib}, {9, 20 * kib}}) {
    ThreadSpace space({0}, share - 16);
    std::vector<Region> regions(count);
    for (Region& region : regions) region = space[0].create();
    std::size_t blocks = 0;
    for (void* pointer = nullptr; space[0].space.allocate(regions[blocks % count], bytes, pointer) == Result::ok;)
      ++blocks;
    EXPECT_GE(blocks * bytes, share * 3 / 4) << count << " regions";
  }
}

TEST(Regions, SlotsRunOutAndComeBack) {
  ThreadSpace space({0, 1}, 1);
  for (int round = 0; round < 10; ++round) {
    std::vector<Region> regions;
    for (Region region = 0; space[0].space.create(region) == Result::ok; space[0].release(region)) {
      space[0].allocate(region, 1);
      regions.push_back(region);
    }
    EXPECT_EQ(regions.size(), space.geometry.slots);
    for (const Region region : regions) space[1].destroy(region);
  }
}

}  // namespace
}  // namespace tutti::regions
