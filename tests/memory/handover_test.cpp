#include "memory/handover.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <atomic>

#include "base/error.hpp"
#include "support/ranks.hpp"

namespace tutti::test {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

void expect_shared(Bootstrap& group, const Segment& segment) {
  segment.data()[group.rank()] = static_cast<std::byte>(group.rank() + 1);
  meet(group);
  for (int rank = 0; rank < group.size(); ++rank) EXPECT_EQ(segment.data()[rank], static_cast<std::byte>(rank + 1));
}

Segment share_segment(Bootstrap& group, HandoverRoutes routes) {
  Handover handover(group, mib, routes);
  meet(group);
  return handover.take_segment();
}

TEST(Handover, WorksThroughProcAlone) {
  run_processes(3, [](Bootstrap& group) { expect_shared(group, share_segment(group, {.socket = false})); });
}

TEST(Handover, RanksThatProcRefusesUseTheSocket) {
  run_processes(4, [](Bootstrap& group) { expect_shared(group, share_segment(group, {.proc = group.rank() == 2})); });
}

TEST(Handover, RanksAwayFromTheFirstElectOneOfTheirOwn) {
  run_processes(6, [](Bootstrap& group) {
    const bool is_near = group.rank() < 2;
    const Segment segment = share_segment(group, {.proc = is_near, .socket = !is_near});
    ++*reinterpret_cast<std::atomic<int>*>(segment.data());
    meet(group);
    EXPECT_EQ(*reinterpret_cast<std::atomic<int>*>(segment.data()), is_near ? 2 : 4);
  });
}

TEST(Handover, SegmentIsPrivateToItsUserAndHasNoName) {
  const Segment segment = Segment::create(mib);
  struct stat file {};
  ASSERT_EQ(fstat(segment.descriptor(), &file), 0);
  EXPECT_EQ(file.st_mode & 0777, 0600);
  EXPECT_EQ(file.st_nlink, 0);
  EXPECT_EQ(file.st_blocks, 0);
}

TEST(Handover, FileSizeLimitIsAnErrorRatherThanASignal) {
  run_processes(1, [](Bootstrap& group) {
    const rlimit limit{mib / 2, mib / 2};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
    EXPECT_THAT([&] { share_segment(group, {}); }, ThrowsMessage<Error>(HasSubstr("ulimit -f")));
  });
}

}  // namespace
}  // namespace tutti::test
