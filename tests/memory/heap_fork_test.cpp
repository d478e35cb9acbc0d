#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <thread>

#include "memory/heap_support.hpp"

namespace tutti::test {
namespace {

/// Forks a child that runs `body` and exits with 0 if that returns true.
pid_t start(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(30);
  _exit(body() ? 0 : 1);
}

int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

/// Asks the kernel, since a fault would be the sanitizers' to report.
bool is_writable(void* address) {
  const int zeros = open("/dev/zero", O_RDONLY);
  const bool writable = syscall(SYS_read, zeros, address, 1) == 1;
  close(zeros);
  return writable;
}

std::size_t resident_bytes(void* start, std::size_t bytes) {
  std::vector<unsigned char> pages(bytes / getpagesize());
  mincore(start, bytes, pages.data());
  return std::count(pages.begin(), pages.end(), 1) * getpagesize();
}

/// Both sides write, release and allocate at once, for some generations.
bool each_sees_its_own(Heap& heap, int generations) {
  std::byte* kept = filled(heap, mib, 1);
  std::byte* released = filled(heap, mib, 2);
  const pid_t child = start([&] {
    if (heap.descriptor() >= 0 || !holds(kept, mib, 1) || !holds(released, mib, 2)) return false;
    std::memset(kept, 3, mib);
    heap.release(released);
    heap.release(heap.allocate(2 * Heap::cache_bytes));
    const bool zeroed = holds(heap.allocate_zeroed(4 * mib), 4 * mib, 0);
    return zeroed && (generations == 1 || each_sees_its_own(heap, generations - 1)) && holds(kept, mib, 3);
  });
  std::memset(kept, 4, mib);
  std::byte* added = filled(heap, mib, 5);
  return status_of(child) == 0 && holds(kept, mib, 4) && holds(released, mib, 2) && holds(added, mib, 5);
}

void expect_copy_of_used_pages_with_their_protection(Heap& heap) {
  std::byte* guarded = filled(heap, 2 * mib, 1);
  auto* sparse = static_cast<std::byte*>(heap.allocate(256 * mib, mib));
  sparse[100 * mib] = std::byte{2};
  ASSERT_EQ(mprotect(guarded, mib, PROT_NONE), 0);
  const pid_t child = start([&] {
    const bool protects = !is_writable(guarded) && is_writable(guarded + mib);
    mprotect(guarded, mib, PROT_READ);
    return protects && holds(guarded, mib, 1) && holds(sparse + 100 * mib, 1, 2);
  });
  EXPECT_EQ(status_of(child), 0);
}

using HeapFork = InOwnProcess;

TEST_F(HeapFork, EachSideSeesOnlyItsOwnWrites) {
  run(512 * mib, [](Heap& heap) {
    EXPECT_TRUE(each_sees_its_own(heap, 3));
    EXPECT_GE(heap.descriptor(), 0);
  });
}

TEST_F(HeapFork, ChildOfAnUnusedHeapAllocatesPrivately) {
  run(8 * mib, [](Heap& heap) {
    EXPECT_EQ(status_of(start([&] { return holds(filled(heap, mib, 1), mib, 1); })), 0);
    EXPECT_EQ(committed_bytes(heap), 0);
  });
}

TEST_F(HeapFork, CopiesOnlyWhatIsAllocatedAndCommitted) {
  run(512 * mib, [](Heap& heap) {
    expect_copy_of_used_pages_with_their_protection(heap);
    heap.release(filled(heap, 32 * mib, 1));
    EXPECT_EQ(status_of(start([&] { return resident_bytes(heap.base(), 512 * mib) < 16 * mib; })), 0);
    EXPECT_LT(committed_bytes(heap), 48 * mib);
  });
}

TEST_F(HeapFork, NeedsNoDescriptorAndLeavesItsSuccessorAlone) {
  run(1024 * mib, [](Heap& heap) {
    const int number = heap.descriptor();
    ASSERT_EQ(dup2(open("/dev/zero", O_RDONLY), number), number);
    EXPECT_LT(heap.descriptor(), 0);
    expect_copy_of_used_pages_with_their_protection(heap);
    EXPECT_EQ(status_of(start([&] { return fcntl(number, F_GETFD) >= 0; })), 0);
    close(number);
    EXPECT_TRUE(each_sees_its_own(heap, 2));
  });
}

TEST_F(HeapFork, OtherThreadsMayAllocateAndFork) {
  run(1024 * mib, [](Heap& heap) {
    std::byte* kept = filled(heap, mib, 1);
    std::atomic<int> forkers = 2;
    run_threads(4, [&](Bootstrap& group) {
      if (group.rank() < 2) {
        const auto check = [&] { return holds(kept, mib, 1) && heap.allocate(mib) != nullptr; };
        for (int round = 0; round < 10; ++round) EXPECT_EQ(status_of(start(check)), 0);
        --forkers;
      }
      for (void* block = nullptr; forkers > 0 || block != nullptr; std::this_thread::yield()) {
        heap.release(std::exchange(block, forkers > 0 ? heap.allocate(80 * mib) : nullptr));
      }
    });
    heap.release(kept);
    EXPECT_EQ(heap.allocate(heap.capacity_bytes(), 4 * kib), heap.base());
  });
}

TEST_F(HeapFork, ChildWithoutRoomForACopyExits) {
  run(512 * mib, [](Heap& heap) {
    std::byte* block = filled(heap, mib, 1);
    heap.allocate(400 * mib);
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlim_t before = set_limit(RLIMIT_AS, pages * getpagesize() + 100 * mib);
    ::testing::internal::CaptureStderr();
    const int status = status_of(start([&] { return std::memset(block, 2, mib) != nullptr; }));
    set_limit(RLIMIT_AS, before);
    EXPECT_TRUE(::testing::internal::GetCapturedStderr().starts_with("tutti: no room to copy"));
    EXPECT_EQ(WEXITSTATUS(status), 127);
    EXPECT_TRUE(holds(block, mib, 1));
  });
}

TEST_F(HeapFork, EarlierHandlersMayUseTheHeap) {
  run_processes(1, [](Bootstrap& /*group*/) {
    alarm(60);
    static Heap* heap = nullptr;
    static std::byte* block = nullptr;
    const auto use = [] { heap->release(heap->allocate(mib)); };
    pthread_atfork(use, use, [] {
      block[0] = std::byte{2};
      heap->release(heap->allocate(mib));
    });
    heap = Heap::create(8 * mib);
    block = filled(*heap, mib, 1);
    const auto programs_handler = +[](int) { _exit(3); };
    std::signal(SIGSEGV, programs_handler);
    const auto handler_is_kept = [&] { return std::signal(SIGSEGV, SIG_DFL) == programs_handler; };
    EXPECT_EQ(status_of(start([&] { return holds(block, 1, 2) && holds(block + 1, 99, 1) && handler_is_kept(); })), 0);
    EXPECT_TRUE(holds(block, mib, 1));
    EXPECT_TRUE(handler_is_kept());
  });
}

}  // namespace
}  // namespace tutti::test
