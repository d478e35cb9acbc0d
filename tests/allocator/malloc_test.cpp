// The malloc family, in a process that has libtutti-heap.so preloaded and a heap of 256 MiB.
#include <gtest/gtest.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <thread>
#include <utility>

#include "placement.h"

#include "base/arithmetic.hpp"

using tutti::mib;

namespace {

const void* const before_main = std::malloc(mib);

bool holds(const void* block, std::size_t bytes, char value) {
  const auto* first = static_cast<const char*>(block);
  return std::all_of(first, first + bytes, [&](char c) { return c == value; });
}

void check_and_free(void* block, std::size_t bytes, std::size_t alignment, bool in_heap) {
  ASSERT_NE(block, nullptr);
  EXPECT_EQ(in_shared_heap(block), in_heap) << bytes;
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % std::max<std::size_t>(alignment, in_heap ? 64 : 1), 0);
  EXPECT_GE(malloc_usable_size(block), bytes);
  std::memset(block, 1, std::min(malloc_usable_size(block), 2 * mib));
  errno = EDOM;
  std::free(block);
  EXPECT_EQ(errno, EDOM);
}

TEST(Malloc, BlocksFromBeforeMainAreInTheHeap) { EXPECT_TRUE(in_shared_heap(before_main)); }

TEST(Malloc, TheWholeFamilyGoesBySizeAndFallsBack) {
  const std::size_t page = getpagesize();
  for (const std::size_t bytes : {std::size_t{1}, std::size_t{4095}, std::size_t{4096}, mib, 300 * mib}) {
    const bool in_heap = bytes >= 4096 && bytes <= mib;
    check_and_free(std::malloc(bytes), bytes, 16, in_heap);
    check_and_free(std::realloc(nullptr, bytes), bytes, 16, in_heap);
    check_and_free(reallocarray(nullptr, bytes, 1), bytes, 16, in_heap);
    check_and_free(std::aligned_alloc(256, bytes), bytes, 256, in_heap);
    check_and_free(memalign(2 * mib, bytes), bytes, 2 * mib, in_heap);
    check_and_free(valloc(bytes), bytes, page, in_heap);
    check_and_free(pvalloc(bytes), std::max(bytes, page), page, bytes <= mib);
    void* block = nullptr;
    ASSERT_EQ(posix_memalign(&block, 8, bytes), 0);
    check_and_free(block, bytes, 8, in_heap);
    block = std::calloc(1, bytes);
    EXPECT_TRUE(holds(block, std::min(bytes, mib), 0));
    check_and_free(block, bytes, 16, in_heap);
  }
}

TEST(Malloc, NewGoesThereToo) {
  struct alignas(512) Aligned {
    char data[8192];
  };
  EXPECT_TRUE(in_shared_heap(std::vector<double>(1000).data()));
  EXPECT_TRUE(in_shared_heap(std::make_unique<Aligned>().get()));
  EXPECT_FALSE(in_shared_heap(std::make_unique<int>().get()));
}

TEST(Malloc, ReallocMovesBetweenTheAllocators) {
  void* block = std::memset(std::malloc(100), 7, 100);
  for (const std::size_t bytes : {mib, std::size_t{200}, 2 * mib, 300 * mib, 3 * mib, std::size_t{5000}}) {
    block = std::realloc(block, bytes);  // NOLINT(bugprone-suspicious-realloc-usage)
    EXPECT_EQ(in_shared_heap(block), bytes > 200 && bytes < 300 * mib) << bytes;
    EXPECT_TRUE(holds(block, 100, 7));
  }
  EXPECT_EQ(std::realloc(block, 0), nullptr);
}

TEST(Malloc, ReallocStaysInPlaceWhereItCan) {
  void* block = std::malloc(50 * mib);
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  block = std::realloc(std::realloc(block, 10 * mib), 100 * mib);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block), address);
  std::free(block);
}

TEST(Malloc, RefusesWhatGlibcRefuses) {
  const volatile std::size_t huge = SIZE_MAX - 100;
  void* volatile block = std::memset(std::malloc(mib), 7, mib);
  const auto refused = [](void* result) { return result == nullptr && std::exchange(errno, 0) == ENOMEM; };
  EXPECT_TRUE(refused(std::malloc(huge)));
  EXPECT_TRUE(refused(std::malloc(huge / 4)));
  EXPECT_TRUE(refused(std::calloc(huge / 2, 4)));
  EXPECT_TRUE(refused(pvalloc(huge)));
  EXPECT_TRUE(refused(std::realloc(block, huge)));
  EXPECT_TRUE(refused(reallocarray(block, huge / 2, 4)));
  EXPECT_TRUE(holds(block, mib, 7));
  std::free(block);
  void* result = nullptr;
  for (const std::size_t alignment : {0, 4, 96}) EXPECT_EQ(posix_memalign(&result, alignment, mib), EINVAL);
}

TEST(Malloc, AFullHeapRecovers) {
  std::vector<void*> blocks(40);
  for (void*& block : blocks) block = std::malloc(10 * mib);
  EXPECT_TRUE(in_shared_heap(blocks.front()));
  EXPECT_FALSE(in_shared_heap(blocks.back()));
  std::thread([&] { std::for_each(blocks.begin(), blocks.end(), std::free); }).join();
  check_and_free(std::malloc(200 * mib), 200 * mib, 16, true);
}

}  // namespace
