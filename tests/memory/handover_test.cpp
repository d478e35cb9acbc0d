#include "memory/handover.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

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

void limit(int resource, rlim_t value) {
  const rlimit both{value, value};
  ASSERT_EQ(setrlimit(resource, &both), 0);
}

TEST(Handover, WorksThroughProcAlone) {
  run_processes(3, [](Bootstrap& group) { expect_shared(group, share_segment(group, mib, {.socket = false})); });
}

TEST(Handover, RanksThatProcRefusesUseTheSocket) {
  run_processes(4,
                [](Bootstrap& group) { expect_shared(group, share_segment(group, mib, {.proc = group.rank() == 2})); });
}

TEST(Handover, AllRanksFailTogetherWhenOneHasNoRoute) {
  run_processes(3, [](Bootstrap& group) {
    const bool reaches = group.rank() != 2;
    EXPECT_THAT(
        [&] {
          share_segment(group, mib, {reaches, reaches});
        },
        ThrowsMessage<Error>(HasSubstr("cannot reach")));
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
  run_processes(2, [](Bootstrap& group) {
    if (group.rank() == 0) limit(RLIMIT_FSIZE, 64 * mib);
    EXPECT_THAT([&] { share_segment(group, 65 * mib); }, ThrowsMessage<Error>(HasSubstr("ulimit -f")));
  });
}

TEST(Handover, ArenaShrinksToTheTightestRanksLimit) {
  run_processes(2, [](Bootstrap& group) {
    if (group.rank() == 1) limit(RLIMIT_FSIZE, 16 * mib);
    const NodeSeat seat = join_node(group, Settings());
    EXPECT_LE(seat.arena->bytes(), 16 * mib);
    expect_shared(group, *seat.arena);
  });
}

}  // namespace
}  // namespace tutti::test
