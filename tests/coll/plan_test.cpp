#include "coll/select/plan.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "coll/select/algorithms.hpp"

namespace tutti {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::string_view chosen(const Plan& plan, Collective collective, std::size_t bytes) {
  const Plan::Choice& choice = plan.choose(collective, bytes);
  return choice.run == nullptr ? "host" : algorithm_table()[choice.entry].algorithm->name;
}

TEST(Plan, EveryCallHasAnAlgorithmThatTakesItsSize) {
  for (const int ranks : {1, 2, 3, 4, 17, 128, max_team_size}) {
    for (const bool oversubscribed : {false, true}) {
      const Plan plan(
          Settings(),
          {.ranks = ranks, .oversubscribed = oversubscribed, .heaps = true, .all_in_heap = true, .cma = true});
      for (const Collective collective : all_collectives) {
        for (std::size_t bytes = 1; bytes < std::size_t{1} << 40; bytes *= 3) {
          const Plan::Choice& choice = plan.choose(collective, bytes);
          ASSERT_NE(choice.run, nullptr);
          EXPECT_EQ(algorithm_table()[choice.entry].collective, collective);
          EXPECT_LE(bytes, algorithm_table()[choice.entry].algorithm->max_bytes(ranks));
        }
      }
    }
  }
}

TEST(Plan, SmallCallsRideOnTheFlagAndLargeOnesArePipelined) {
  const Plan pair(Settings(), {.ranks = 2});
  EXPECT_EQ(chosen(pair, Collective::allreduce, 8), "flag");
  EXPECT_EQ(chosen(pair, Collective::bcast, mib), "staged");
  EXPECT_EQ(chosen(Plan(Settings(), {.ranks = 8}), Collective::allreduce, mib), "sliced");
}

TEST(Plan, AMiddlingBroadcastIsReadInPlaceOnlyWhereThatIsSureToWork) {
  const auto broadcast = [](bool oversubscribed, bool all_in_heap) {
    const Situation situation{.ranks = 2, .oversubscribed = oversubscribed, .heaps = true, .all_in_heap = all_in_heap};
    return chosen(Plan(Settings(), situation), Collective::bcast, 100 * kib);
  };
  EXPECT_EQ(broadcast(false, true), "direct");
  EXPECT_EQ(broadcast(false, false), "staged");
  EXPECT_EQ(broadcast(true, true), "staged");
}

TEST(Plan, WideTeamsFollowTheMachinesShape) {
  const Plan plan(Settings(), {.ranks = 128, .domains = 16, .heaps = true, .all_in_heap = true});
  EXPECT_EQ(chosen(plan, Collective::barrier, 0), "tree");
  EXPECT_EQ(chosen(plan, Collective::bcast, mib), "tree");
  EXPECT_EQ(chosen(plan, Collective::allreduce, 8), "tree");
  EXPECT_EQ(chosen(plan, Collective::allreduce, mib), "multileader");
  EXPECT_EQ(chosen(plan, Collective::alltoall, 8), "gated");
  EXPECT_EQ(chosen(plan, Collective::alltoall, 100), "morton");
  EXPECT_EQ(chosen(plan, Collective::alltoall, mib), "direct");
}

TEST(Plan, ALargerCacheKeepsAnAllgatherInTilesForLonger) {
  Situation situation{.ranks = 128, .cache_bytes = mib, .heaps = true, .all_in_heap = true};
  EXPECT_EQ(chosen(Plan(Settings(), situation), Collective::allgather, 40 * kib), "direct");
  situation.cache_bytes = 8 * mib;
  EXPECT_EQ(chosen(Plan(Settings(), situation), Collective::allgather, 40 * kib), "morton");
}

TEST(Plan, WhereBuffersAreNeverDecidesTheOrderOfASum) {
  Settings settings;
  settings.set("allreduce", "direct");
  const Plan plan(settings, {.ranks = 128, .heaps = true});
  const Plan::Choice& fallback = plan.choose(Collective::allreduce, mib).next_for(mib);
  EXPECT_FALSE(algorithm_table()[fallback.entry].algorithm->traits.regroups);
}

TEST(Plan, AForcedAlgorithmThatCannotRunHereIsPassedOver) {
  Settings settings;
  settings.set("alltoall", "cma");
  EXPECT_EQ(chosen(Plan(settings, {.ranks = 2}), Collective::alltoall, mib), "staged");
}

TEST(Plan, ForcedAlgorithmAppliesAsFarAsItCan) {
  Settings settings;
  settings.set("allreduce", "sliced");
  settings.set("bcast", "flag");
  settings.set("scan", "host");
  const Plan plan(settings, {.ranks = 2});
  EXPECT_EQ(chosen(plan, Collective::allreduce, 8), "sliced");
  EXPECT_EQ(chosen(plan, Collective::bcast, 8), "flag");
  EXPECT_EQ(chosen(plan, Collective::bcast, mib), "staged");
  EXPECT_EQ(chosen(plan, Collective::scan, 8), "host");
}

TEST(Plan, UnknownAlgorithmIsRefusedWithTheChoices) {
  Settings settings;
  settings.set("scan", "sliced");
  EXPECT_THAT(
      [&] { check_settings(settings); },
      ThrowsMessage<Error>(HasSubstr("scan cannot be 'sliced'; use one of auto, host, flag, staged, gated, direct")));
}

}  // namespace
}  // namespace tutti
