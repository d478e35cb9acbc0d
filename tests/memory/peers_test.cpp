#include "memory/peers.hpp"

#include <gtest/gtest.h>

#include "base/arithmetic.hpp"
#include "support/kernel_copies.hpp"
#include "support/ranks.hpp"

namespace tutti::test {
namespace {

Peers meet_peers(Bootstrap& group, const OfferedHeap& heap, bool try_cma) {
  Peers peers = reach_peers(group.allgather(own_peer_info(heap)), group.rank(), try_cma);
  meet(group);
  return peers;
}

TEST(Peers, SeeEachOthersHeapsAtTheirOwnAddresses) {
  run_processes(3, [](Bootstrap& group) {
    const Segment heap = Segment::create((group.rank() + 1) * mib);
    std::byte* const last = heap.data() + heap.bytes() - 1;
    *last = static_cast<std::byte>(group.rank() + 1);
    const Peers peers = meet_peers(group, offer_as_heap(heap), false);
    ASSERT_TRUE(peers.has_heaps);
    EXPECT_FALSE(peers.has_cma);
    EXPECT_TRUE(peers.visible_heap.holds(last, 1));
    EXPECT_FALSE(peers.visible_heap.holds(last, 2));
    const std::vector<std::byte*> lasts = group.allgather(last);
    for (int peer = 0; peer < 3; ++peer) {
      EXPECT_EQ(*shifted(lasts[peer], peers.memory[peer].heap_shift((peer + 1) * mib)),
                static_cast<std::byte>(peer + 1));
    }
  });
}

TEST(LazyMapping, KeepsEarlierAddressesValidAsItGrows) {
  constexpr std::size_t offset = 64 * kib;
  constexpr std::size_t bytes = 100 * mib;
  const LazyMapping mapping(Segment::create(offset).extend(bytes), offset, bytes);
  std::byte* const first = mapping.open(1);
  for (std::size_t end = 2; end <= bytes; end *= 3) {
    std::byte* const data = mapping.open(end);
    EXPECT_EQ(data[end - 1], std::byte{0});
    data[end - 1] = data[0] = static_cast<std::byte>(end % 251);
    EXPECT_EQ(first[0], data[0]);
  }
  EXPECT_EQ(mapping.open(bytes)[1], std::byte{2});
}

TEST(Peers, OneHeapOutOfReachHidesAll) {
  run_processes(3, [](Bootstrap& group) {
    const Segment heap = Segment::create(mib);
    const Peers peers = meet_peers(group, group.rank() == 2 ? OfferedHeap{} : offer_as_heap(heap), false);
    EXPECT_EQ(peers.has_heaps, group.rank() == 2);
    EXPECT_FALSE(peers.visible_heap.holds(heap.data(), 1));
  });
}

TEST(Peers, FindOutWhetherTheKernelCopiesForThem) {
  static thread_local bool refuses = false;
  const KernelCopyHook hook([] { return !refuses; });
  run_threads(3, [](Bootstrap& group) {
    refuses = group.rank() == 1;
    EXPECT_EQ(meet_peers(group, {}, true).has_cma, !refuses);
  });
}

}  // namespace
}  // namespace tutti::test
