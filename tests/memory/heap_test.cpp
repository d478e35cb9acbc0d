#include "memory/heap.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <fstream>
#include <map>
#include <random>
#include <set>

#include "memory/heap_support.hpp"

namespace tutti::test {
namespace {

long faults() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

/// Allocates, resizes and releases at random. The model is a map of the live blocks, each filled with its own byte.
class RandomUser {
 public:
  RandomUser(Heap& heap, unsigned seed) : heap_(heap), random_(seed) {}

  void run(int steps) {
    for (int step = 0; step < steps && !::testing::Test::HasFailure(); ++step) {
      const std::size_t choice = below(8);
      if (blocks_.size() < below(100) + 1) {
        choice < 3 ? allocate_zeroed() : allocate(std::size_t{1} << (choice < 6 ? 6 : below(17)));
      } else {
        choice < 3 ? resize(any_block()) : release(any_block());
      }
    }
    while (!blocks_.empty()) release(blocks_.begin());
  }

 private:
  struct Block {
    std::size_t bytes;
    int value;
  };
  using Blocks = std::map<std::byte*, Block>;

  std::size_t below(std::size_t bound) { return random_() % bound; }
  std::size_t any_size() { return below(3) == 0 ? below(9) * 4 * kib : below(std::size_t{1} << below(19)); }
  Blocks::iterator any_block() { return std::next(blocks_.begin(), static_cast<long>(below(blocks_.size()))); }

  void enter(void* address, std::size_t bytes) {
    auto* start = static_cast<std::byte*>(address);
    const std::size_t usable = heap_.usable_bytes(start);
    ASSERT_GE(usable, bytes);
    ASSERT_TRUE(heap_.contains(start) && heap_.contains(start + usable - 1));
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(start) % line_bytes + usable % line_bytes, 0);
    const auto [block, is_new] = blocks_.emplace(start, Block{usable, static_cast<int>(below(255)) + 1});
    ASSERT_TRUE(is_new);
    ASSERT_TRUE(block == blocks_.begin() || std::prev(block)->first + std::prev(block)->second.bytes <= start);
    ASSERT_TRUE(std::next(block) == blocks_.end() || start + usable <= std::next(block)->first);
    std::memset(start, block->second.value, usable);
  }

  void allocate(std::size_t alignment) {
    const std::size_t bytes = any_size();
    void* block = heap_.allocate(bytes, alignment);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % alignment, 0);
    enter(block, bytes);
  }

  void allocate_zeroed() {
    const std::size_t bytes = any_size();
    void* block = heap_.allocate_zeroed(bytes);
    EXPECT_TRUE(holds(block, bytes, 0));
    enter(block, bytes);
  }

  void resize(Blocks::iterator block) {
    const auto [start, old] = *block;
    const std::size_t bytes = any_size();
    if (!heap_.resize(start, bytes)) {
      EXPECT_GT(bytes, old.bytes);
      return;
    }
    EXPECT_TRUE(holds(start, std::min(bytes, old.bytes), old.value));
    blocks_.erase(block);
    enter(start, bytes);
  }

  void release(Blocks::iterator block) {
    EXPECT_TRUE(holds(block->first, block->second.bytes, block->second.value));
    heap_.release(block->first);
    blocks_.erase(block);
  }

  Heap& heap_;
  std::mt19937_64 random_;
  Blocks blocks_;
};

void expect_all_free(Heap& heap) { EXPECT_EQ(heap.allocate(heap.capacity_bytes(), 4 * kib), heap.base()); }

/// Releases more than the cache holds, without touching it, so that pages go back to the system.
void overflow_cache(Heap& heap) { heap.release(heap.allocate(2 * Heap::cache_bytes)); }

using HeapTest = InOwnProcess;

TEST_F(HeapTest, RandomUseMatchesAModel) {
  run(512 * mib, [](Heap& heap) {
    for (unsigned seed = 1; seed <= 3; ++seed) RandomUser(heap, seed).run(4000);
    expect_all_free(heap);
  });
}

TEST_F(HeapTest, ThreadsUseItWhilePagesGoBack) {
  run(4096 * mib, [](Heap& heap) {
    run_threads(4, [&](Bootstrap& group) {
      for (unsigned round = 0; round < 5; ++round) {
        RandomUser(heap, 10 * group.rank() + round).run(300);
        overflow_cache(heap);
      }
    });
    expect_all_free(heap);
  });
}

TEST_F(HeapTest, FileIsPrivateSparseAndShowsTheBlocks) {
  run(1024 * mib, [](Heap& heap) {
    std::byte* block = filled(heap, 100, 7);
    heap.allocate(512 * mib);
    struct stat file {};
    ASSERT_EQ(fstat(heap.descriptor(), &file), 0);
    EXPECT_EQ(file.st_mode & 0777, 0600);
    EXPECT_EQ(fcntl(heap.descriptor(), F_GETFD), FD_CLOEXEC);
    EXPECT_LE(committed_bytes(heap), 2 * mib);
    auto* view = static_cast<std::byte*>(mmap(nullptr, mib, PROT_READ, MAP_SHARED, heap.descriptor(), 0));
    EXPECT_TRUE(holds(view + (block - heap.base()), 100, 7));
    EXPECT_FALSE(heap.contains(view) || heap.contains(nullptr) || heap.contains(heap.base() + heap.capacity_bytes()));
  });
}

TEST_F(HeapTest, StaysOutOfCoreDumps) {
  run(64 * mib, [](Heap& heap) {
    heap.allocate(mib);
    std::ifstream maps("/proc/self/smaps");
    int mappings = 0;
    bool ours = false;
    for (std::string line; std::getline(maps, line);) {
      ours = ours || line.find("tutti-heap") != std::string::npos;
      if (!line.starts_with("VmFlags") || !std::exchange(ours, false)) continue;
      EXPECT_NE(line.find(" dd"), std::string::npos);
      ++mappings;
    }
    EXPECT_GT(mappings, 0);
  });
}

TEST_F(HeapTest, TakesTheLowestGapThatFits) {
  run(64 * mib, [](Heap& heap) {
    std::vector<void*> blocks(9);
    for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i] = heap.allocate(i == 1 ? 4 * kib : 64 * kib);
    for (const int i : {3, 1, 7, 5}) heap.release(blocks[i]);
    for (const int i : {3, 5, 7}) EXPECT_EQ(heap.allocate(64 * kib), blocks[i]);
    EXPECT_EQ(heap.allocate(4 * kib), blocks[1]);
  });
}

TEST_F(HeapTest, EqualBlocksStartAtDifferentPlacesInAPage) {
  run(64 * mib, [](Heap& heap) {
    for (const std::size_t bytes : {4 * kib, 64 * kib, mib}) {
      std::set<std::uintptr_t> places;
      for (int i = 0; i < 16; ++i) places.insert(reinterpret_cast<std::uintptr_t>(heap.allocate(bytes)) % (4 * kib));
      EXPECT_EQ(places.size(), 16);
    }
  });
}

TEST_F(HeapTest, ExhaustionGivesNullAndPasses) {
  run(8 * mib, [](Heap& heap) {
    for (const std::size_t bytes : {9 * mib, SIZE_MAX, SIZE_MAX - 100}) EXPECT_EQ(heap.allocate(bytes), nullptr);
    EXPECT_EQ(heap.allocate(1, std::size_t{1} << 63), nullptr);
    std::vector<void*> blocks;
    while (void* block = heap.allocate(mib)) blocks.push_back(block);
    ASSERT_EQ(blocks.size(), 7);
    EXPECT_FALSE(heap.resize(blocks.back(), 2 * mib) || heap.resize(blocks.back(), SIZE_MAX));
    for (void* block : blocks) heap.release(block);
    expect_all_free(heap);
  });
}

TEST_F(HeapTest, ResizesInPlace) {
  run(64 * mib, [](Heap& heap) {
    std::byte* block = filled(heap, mib, 1);
    EXPECT_TRUE(heap.resize(block, 32 * mib));
    block[32 * mib - 1] = {};
    EXPECT_TRUE(heap.resize(block, 8 * kib));
    EXPECT_LT(heap.allocate(mib), block + 16 * kib);
    EXPECT_FALSE(heap.resize(block, mib));
    EXPECT_TRUE(holds(block, 8 * kib, 1));
  });
}

TEST_F(HeapTest, IgnoresWhatIsNoBlock) {
  run(8 * mib, [](Heap& heap) {
    std::byte* block = filled(heap, mib, 1);
    for (std::byte* address : {static_cast<std::byte*>(nullptr), block + line_bytes}) heap.release(address);
    EXPECT_GE(heap.usable_bytes(block), mib);
    heap.release(block);
    heap.release(block);
    expect_all_free(heap);
  });
}

TEST_F(HeapTest, FreedMemoryReturnsToTheSystem) {
  run(1024 * mib, [](Heap& heap) {
    std::vector<void*> blocks(100);
    for (void*& block : blocks) {
      block = heap.allocate(mib);
      for (std::size_t at = 0; at < mib; at += 4 * kib) static_cast<char*>(block)[at] = 1;
      heap.allocate(1);
    }
    EXPECT_GE(committed_bytes(heap), 100 * mib);
    for (void* block : blocks) heap.release(block);
    EXPECT_LE(committed_bytes(heap), Heap::cache_bytes + 2 * mib);
  });
}

TEST_F(HeapTest, ALoopFaultsItsPagesInOnce) {
  run(1024 * mib, [](Heap& heap) {
    // Older gaps, too short for the loop, fill the cache.
    std::vector<void*> blocks(100);
    for (void*& block : blocks) block = heap.allocate(mib), heap.allocate(1);
    for (void* block : blocks) heap.release(block);
    heap.release(filled(heap, 16 * mib, 1));
    const long before = faults();
    for (int round = 0; round < 5; ++round) heap.release(filled(heap, 16 * mib, 1));
    EXPECT_LT(faults() - before, 500);
  });
}

TEST_F(HeapTest, ZeroedBlocksLeaveFreshPagesAlone) {
  run(1024 * mib, [](Heap& heap) {
    heap.release(filled(heap, mib, 1));
    EXPECT_TRUE(holds(heap.allocate_zeroed(512 * mib), 2 * mib, 0));
    EXPECT_LE(committed_bytes(heap), 6 * mib);
  });
}

TEST_F(HeapTest, PagesThatCannotGoBackAreStillZeroed) {
  run(1024 * mib, [](Heap& heap) {
    auto* block = static_cast<std::byte*>(heap.allocate(100 * mib));
    std::memset(block + 99 * mib, 1, 4 * kib);
    // Sanitizers turn libc's mlock into nothing.
    if (syscall(SYS_mlock, block + 99 * mib, 4 * kib) != 0) return;
    heap.release(block);
    heap.allocate(98 * mib);
    EXPECT_TRUE(holds(heap.allocate_zeroed(2 * mib), 2 * mib, 0));
  });
}

TEST_F(HeapTest, SurvivesAdviceAndProtection) {
  run(64 * mib, [](Heap& heap) {
    std::byte* block = filled(heap, 4 * mib, 1);
    madvise(block, 4 * mib, MADV_HUGEPAGE);
    ASSERT_EQ(madvise(block, mib, MADV_DONTNEED), 0);
    ASSERT_EQ(mprotect(block + mib, mib, PROT_NONE), 0);
    heap.release(block);
    EXPECT_EQ(heap.allocate_zeroed(4 * mib), block);
    EXPECT_TRUE(holds(block, 4 * mib, 0));
  });
}

TEST_F(HeapTest, CapacityRespectsTheMachineAndTheLimits) {
  run(mib, [](Heap& /*heap*/) {
    EXPECT_LE(Heap::allowed_capacity_bytes(SIZE_MAX), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    EXPECT_EQ(Heap::allowed_capacity_bytes(2 * mib), 2 * mib);
    set_limit(RLIMIT_FSIZE, 32 * mib);
    EXPECT_EQ(Heap::allowed_capacity_bytes(), 32 * mib);
    EXPECT_EQ(Heap::create(33 * mib), nullptr);
    EXPECT_EQ(Heap::create(0), nullptr);
    const rlim_t before = set_limit(RLIMIT_AS, 256 * mib);
    const std::size_t capacity = Heap::allowed_capacity_bytes();
    set_limit(RLIMIT_AS, before);
    EXPECT_EQ(capacity, 16 * mib);
  });
}

}  // namespace
}  // namespace tutti::test
