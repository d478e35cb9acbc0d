#include "model/replay.hpp"

#include <gtest/gtest.h>

#include "schedule/chain.hpp"
#include "schedule/knomial.hpp"
#include "schedule/pairwise.hpp"
#include "schedule/ring.hpp"

namespace tutti {
namespace {

/// A message of m bytes takes 2 on its sender's CPU, m on a link, and 10 on the way.
Level plain_network() {
  Level level;
  level[Term::latency].add(0, 10);
  level[Term::overhead].add(0, 2);
  level[Term::gap].add(0, 0);
  level[Term::gap].add(1, 1);
  return level;
}

double replayed(const Level& level, const NetworkAlgorithm& algorithm, int nodes, int cells, double bytes,
                int segments = 1) {
  const auto generate = [&](Position position) { return algorithm.generate(position); };
  return replay(level, {generate, nodes, cells, bytes, segments, 16});
}

TEST(Curve, IsLevelBeforeItsPointsStraightBetweenAndRisesOnAfter) {
  Curve curve;
  EXPECT_EQ(curve(5), 0);
  for (const auto& [bytes, seconds] : {std::pair{10, 1}, {20, 3}, {40, 4}}) curve.add(bytes, seconds);
  EXPECT_EQ((std::array{curve(0), curve(15), curve(20), curve(80)}), (std::array{1.0, 2.0, 3.0, 6.0}));
}

TEST(Model, StraightenedItIsLogGP) {
  Model model;
  Level& network = model[Tier::network] = plain_network();
  network[Term::gap].add(100, 300);
  network[Term::latency].add(100, 50);
  const auto [latency, overhead, gap, gap_per_byte] = network.log_gp();
  EXPECT_EQ((std::array{latency, overhead, gap, gap_per_byte}), (std::array{8.0, 2.0, 2.0, 3.0}));
  EXPECT_DOUBLE_EQ(replayed(model.straightened()[Tier::network], chain_bcast, 2, 1, 50),
                   latency + 2 * overhead + 50 * gap_per_byte);
}

TEST(Replay, GivesTheClosedFormsOfAChainAndARing) {
  EXPECT_DOUBLE_EQ(replayed(plain_network(), chain_bcast, 5, 1, 100), 4 * 112);
  EXPECT_DOUBLE_EQ(replayed(plain_network(), ring_allreduce, 5, 5, 500), 8 * 112);
}

TEST(Replay, APipelineTakesItsFillAndThenAGapForEachSegment) {
  for (const int segments : {8, 100'000})
    EXPECT_DOUBLE_EQ(replayed(plain_network(), chain_bcast, 5, 1, 100.0 * segments, segments),
                     4 * 112 + (segments - 1) * 100);
}

TEST(Replay, FlowsQueueAtTheirReceiverOnlyWithContention) {
  Level level = plain_network();
  EXPECT_DOUBLE_EQ(replayed(level, knomial_gather, 4, 4, 400), 12 + 3 * 100);
  level.has_contention = false;
  EXPECT_DOUBLE_EQ(replayed(level, knomial_gather, 4, 4, 400), 12 + 100);
}

TEST(Replay, WhatAllNodesShareBoundsAnAlltoall) {
  Level level = plain_network();
  const double switched = replayed(level, pairwise_alltoall, 8, 8, 800);
  EXPECT_NEAR(switched, 7 * 100, 30);
  level[Term::crowd] = level[Term::gap];
  EXPECT_NEAR(replayed(level, pairwise_alltoall, 8, 8, 800), 8 * switched, 200);
}

}  // namespace
}  // namespace tutti
