// What a program may do to its process while libtutti-heap.so is preloaded.
#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <functional>
#include <latch>
#include <thread>
#include <utility>

#include "placement.h"

#include "base/arithmetic.hpp"

using tutti::mib;

namespace {

/// The wait status of a child that exits with 0 if `body` returns true.
int status_of_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

/// A thread whose stack comes from malloc.
class HeapThread {
 public:
  explicit HeapThread(std::function<void()> body) : body_(std::move(body)) {
    EXPECT_TRUE(in_shared_heap(stack.data()));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack.data(), stack.size());
    const auto run = [](void* self) -> void* { return static_cast<HeapThread*>(self)->body_(), nullptr; };
    EXPECT_EQ(pthread_create(&thread_, &attributes, run, this), 0);
    pthread_attr_destroy(&attributes);
  }
  ~HeapThread() { pthread_join(thread_, nullptr); }

  std::vector<char> stack = std::vector<char>(mib);

 private:
  std::function<void()> body_;
  pthread_t thread_{};
};

TEST(Fork, ChildHasItsOwnStdioBuffer) {
  FILE* file = std::tmpfile();
  std::fputs("both ", file);
  ASSERT_TRUE(in_shared_heap(file->_IO_buf_base));
  const auto overwrite = [&] { return std::fflush(file) == 0 && std::fputs("child", file) >= 0; };
  EXPECT_EQ(status_of_child(overwrite), 0);
  std::fputs("parent", file);
  std::rewind(file);
  char text[32] = {};
  EXPECT_STREQ(std::fgets(text, sizeof text, file), "both both parent");
  std::fclose(file);
}

// In the child, libc unlinks the forking thread from a list that runs through the other thread's stack.
TEST(Fork, ChildLeavesAnotherThreadsStackAlone) {
  std::latch done(1);
  const HeapThread thread([&] { done.wait(); });
  std::vector<char> before;
  do {
    before = thread.stack;
    usleep(20000);
  } while (before != thread.stack);
  EXPECT_EQ(status_of_child([&] { return !in_shared_heap(thread.stack.data()); }), 0);
  EXPECT_TRUE(before == thread.stack);
  done.count_down();
}

TEST(Fork, FromAStackInTheHeapEndsTheChildAndSparesTheParent) {
  testing::internal::CaptureStderr();
  int status = 0;
  HeapThread([&] { status = status_of_child([] { return true; }); });  // NOLINT(bugprone-unused-raii)
  EXPECT_NE(testing::internal::GetCapturedStderr().find("get that stack from mmap"), std::string::npos);
  EXPECT_TRUE(WIFSIGNALED(status));
}

// `fork` takes the lock of the list of streams, whose holder may wait for a thread that allocates a stream's buffer.
TEST(Fork, DoesNotDeadlockWithThreadsThatUseStdio) {
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    while (!done) {
      FILE* file = std::fopen("/dev/null", "we");
      std::fputc('x', file);
      std::fclose(file);
    }
  });
  const std::jthread flusher([&] {
    while (!done) std::fflush(nullptr);
  });
  for (int round = 0; round < 30; ++round) EXPECT_EQ(status_of_child([] { return std::malloc(mib) != nullptr; }), 0);
  done = true;
}

TEST(Process, MayStartOthersAndCloseEveryDescriptor) {
  std::vector<char> block(mib, 1);
  for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
  EXPECT_EQ(std::system("true"), 0);
  EXPECT_EQ(status_of_child([&] { return std::exchange(block.back(), 2) == 1; }), 0);
  EXPECT_EQ(block.back(), 1);
  EXPECT_TRUE(in_shared_heap(std::vector<char>(20 * mib).data()));
}

}  // namespace
