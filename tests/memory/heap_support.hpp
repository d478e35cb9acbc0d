#pragma once

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "memory/heap.hpp"
#include "support/ranks.hpp"

namespace tutti::test {

/// A heap is never destroyed, and every later fork would copy it. So each test has a process of its own.
class InOwnProcess : public ::testing::Test {
 protected:
  static void run(std::size_t capacity_bytes, const std::function<void(Heap&)>& body) {
    run_processes(1, [&](Bootstrap& /*group*/) {
      alarm(60);
      Heap* heap = Heap::create(capacity_bytes);
      ASSERT_NE(heap, nullptr);
      body(*heap);
    });
  }
};

inline std::byte* filled(Heap& heap, std::size_t bytes, int value) {
  return static_cast<std::byte*>(std::memset(heap.allocate(bytes), value, bytes));
}

inline bool holds(const void* block, std::size_t bytes, int value) {
  const auto* first = static_cast<const unsigned char*>(block);
  return bytes == 0 || (*first == value && std::memcmp(first, first + 1, bytes - 1) == 0);
}

inline std::size_t committed_bytes(const Heap& heap) {
  struct stat file {};
  EXPECT_EQ(fstat(heap.descriptor(), &file), 0);
  return file.st_blocks * 512;
}

/// Sets a soft limit, and returns the old one.
inline rlim_t set_limit(int resource, rlim_t value) {
  rlimit limit{};
  getrlimit(resource, &limit);
  const rlim_t old = std::exchange(limit.rlim_cur, value);
  EXPECT_EQ(setrlimit(resource, &limit), 0);
  return old;
}

}  // namespace tutti::test
