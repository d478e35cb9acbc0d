#include "kernels/copy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <thread>
#include <vector>

namespace tutti {
namespace {

template <class Copy>
void expect_exact_copies(Copy copy, std::size_t least_bytes) {
  for (std::size_t bytes = least_bytes; bytes < 400'000; bytes += bytes < 330 ? 1 : bytes / 2 + 1) {
    std::vector<std::byte> from(bytes);
    for (std::size_t i = 0; i < bytes; ++i) from[i] = static_cast<std::byte>(i % 251 + 1);
    for (std::size_t offset = 1; offset <= 64; ++offset) {
      std::vector<std::byte> to(bytes + 130);
      std::vector<std::byte> expected = to;
      std::copy(from.begin(), from.end(), expected.begin() + offset);
      copy(to.data() + offset, from.data(), bytes);
      ASSERT_EQ(to, expected) << bytes << " bytes at offset " << offset;
    }
  }
}

TEST(Copy, EveryKernelWritesExactlyItsBytesAtAnyAlignment) {
  for (const Simd simd : supported_simd()) {
    expect_exact_copies(find_copy_kernels(simd).cached, 64);
    expect_exact_copies(find_copy_kernels(simd).streaming, 64);
    expect_exact_copies(with_string_copies(simd).cached, 64);
  }
}

// Without its fence a store past the caches is overtaken by the flag.
TEST(Copy, StreamedLinesArriveBeforeAFlagThatFollowsThem) {
  constexpr int rounds = 20'000;
  for (const Simd simd : supported_simd()) {
    alignas(64) std::array<std::byte, 1024> shared{};
    alignas(128) std::atomic<int> turn = 0;
    const auto await = [&](int wanted) {
      for (int spins = 0; turn.load(std::memory_order_acquire) != wanted; ++spins) {
        if (spins > 2000) std::this_thread::yield();
      }
    };
    std::thread writer([&] {
      std::array<std::byte, 1024> own{};
      for (int round = 0; round < rounds; ++round) {
        own.fill(static_cast<std::byte>(round));
        await(2 * round);
        find_copy_kernels(simd).streaming(shared.data(), own.data(), own.size());
        turn.store(2 * round + 1, std::memory_order_release);
      }
    });
    int stale = 0;
    for (int round = 0; round < rounds; ++round) {
      await(2 * round + 1);
      for (std::size_t end = shared.size(); end > 0; end -= 64)
        stale += shared[end - 1] != static_cast<std::byte>(round);
      turn.store(2 * round + 2, std::memory_order_release);
    }
    writer.join();
    EXPECT_EQ(stale, 0) << name_of(simd);
  }
}

TEST(Copy, ShortLengthsAreExact) {
  expect_exact_copies([](std::byte* to, const std::byte* from, std::size_t bytes) { copy_bytes(to, from, bytes); }, 0);
}

}  // namespace
}  // namespace tutti
