#include "coll/select/tuned.hpp"

#include <gtest/gtest.h>

#include "coll/select/algorithms.hpp"
#include "coll/select/candidates.hpp"
#include "model/tuning_file.hpp"
#include "support/cluster.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

Tuning tuning_of(const std::string& lines) {
  return parse_tuning("tutti-tuning 1\n" + lines,
                      [](const TeamShape& shape, const TunedRule& rule) { vet_rule(shape, rule); });
}

/// The algorithms that a call would try.
std::string chain_for(const Tuning& tuning, const Situation& situation, const CallShape& call,
                      const Settings& settings = {}) {
  const Plan plan(settings, situation, tuned_rules(tuning, settings, situation));
  std::string names;
  for (const Plan::Choice* choice = &plan.choose(call.collective, call.block_bytes);;
       choice = &choice->next_for(call.block_bytes)) {
    names += choice->run == nullptr ? "host" : algorithm_table()[choice->entry].algorithm->name;
    if (choice->on_trial) names += '?';
    if (!choice->may_decline) return names;
    names += ' ';
  }
}

TEST(Tuned, ARuleHoldsForItsTeamAndItsSizesAlone) {
  const Tuning tuning =
      tuning_of("team ranks=2\ngather 64K 1M staged\ngather 1M 2M cma\nscatter 0 max flag\nbcast 8 16 host");
  const Situation pair{.ranks = 2, .heaps = true, .cma = true};
  EXPECT_EQ(chain_for(tuning, pair, {Collective::gather, 64 * kib - 1}), "direct? cma? staged");
  EXPECT_EQ(chain_for(tuning, pair, {Collective::gather, 64 * kib}), "direct? staged");
  EXPECT_EQ(chain_for(tuning, pair, {Collective::gather, mib}), "direct? cma staged");
  EXPECT_EQ(chain_for(tuning, pair, {Collective::gather, 2 * mib}), "direct? cma? staged");
  EXPECT_EQ(chain_for(tuning, pair, {Collective::scatter, 8 * kib}), "direct? staged");
  EXPECT_EQ(chain_for(tuning, pair, {Collective::bcast, 8}), "host");
  EXPECT_EQ(chain_for(tuning, {.ranks = 2}, {Collective::gather, mib}), "staged");
  EXPECT_EQ(chain_for(tuning, {.ranks = 3}, {Collective::bcast, 8}), "flag");
  EXPECT_EQ(chain_for(tuning, {.ranks = 2, .oversubscribed = true}, {Collective::bcast, 8}), "flag");
  EXPECT_EQ(chain_for(tuning, {.ranks = 2, .is_subteam = true}, {Collective::bcast, 8}), "flag");
}

TEST(Tuned, ASumsBitsDependNeitherOnItsBuffersNorUnderReproducibleOnTheFile) {
  const Tuning tuning =
      tuning_of("team ranks=32\nallreduce 4K 1M direct\nreduce 0 max host\nteam ranks=4\nallreduce 4K max tree");
  EXPECT_EQ(chain_for(tuning, {.ranks = 32, .heaps = true}, {Collective::allreduce, 8 * kib}), "direct gated");
  const Situation four{.ranks = 4, .heaps = true};
  EXPECT_EQ(chain_for(tuning, four, {Collective::allreduce, mib}), "tree direct? sliced");
  Settings settings;
  settings.reproducible = true;
  EXPECT_EQ(chain_for(tuning, four, {Collective::allreduce, mib}, settings), "direct? sliced");
  EXPECT_EQ(chain_for(tuning, {.ranks = 32}, {Collective::reduce, 8}, settings), "gated");
}

TEST(Tuned, ASettingOutranksTheFile) {
  Settings settings;
  settings.set("bcast", "tree");
  EXPECT_EQ(chain_for(tuning_of("team ranks=2\nbcast 0 max host"), {.ranks = 2}, {Collective::bcast, 8}, settings),
            "tree");
}

TEST(Tuned, WhatWasNotMeasuredFollowsTheModelWhereThatSeesAClearGain) {
  // Flags are expensive here and bytes cheap, so slicing does not pay.
  const Tuning tuning = tuning_of(
      "team ranks=4\nallreduce 16K 32K auto\nmodel cache latency 0=100\n"
      "model cache staged 0=0 1M=10\nmodel cache staged_both 0=0 1M=10");
  EXPECT_EQ(chain_for(tuning, {.ranks = 4}, {Collective::allreduce, 16 * kib}), "sliced");
  EXPECT_EQ(chain_for(tuning, {.ranks = 4}, {Collective::allreduce, 32 * kib}), "staged");
  EXPECT_EQ(chain_for(tuning, {.ranks = 5}, {Collective::allreduce, 16 * kib}), "staged");
  EXPECT_EQ(chain_for(tuning, {.ranks = 5, .tier = Tier::node}, {Collective::allreduce, 16 * kib}), "sliced");
}

/// Calls `run(method, scenario)` for every candidate, at a size with few and at one with many.
template <class Run>
void for_each_candidate(const Placement& placement, std::size_t many_words, Run run) {
  std::mt19937 random(placement.ranks);
  for (const Collective collective : all_collectives) {
    for (const std::size_t words : {std::size_t{3}, many_words}) {
      for (const Method& method : candidates(placement, {}, {collective, 4 * words})) {
        if (method.is_default() || method.is_host() || method.algorithm == delegated_algorithm.name) continue;
        vet_rule(placement.shape(), {.collective = collective, .method = method});
        Scenario scenario = Scenario::draw(random, collective, words, placement.ranks);
        scenario.gaps = scenario.in_place = false;
        scenario.arithmetic = Arithmetic::wrapping_sum;
        run(method, scenario);
      }
    }
  }
}

TEST(Tuned, EveryCandidateOnANodeIsRightAndRunsAfterAnyOther) {
  Settings settings;
  settings.shared_heap = true;
  run_engines({6, scattered_places(6, 1), true, true}, settings, [&](Engine& engine, Bootstrap& group) {
    const auto team = Team::form(engine, group);
    for_each_candidate({team->situation()}, 1100, [&](const Method& method, const Scenario& scenario) {
      const Plan plan(settings, team->situation(), {{{.collective = scenario.collective, .method = method}}});
      team->follow(plan);
      run_and_verify(*team, scenario, group);
      EXPECT_EQ(algorithm_table()[team->latest_entry()].algorithm->name, method.algorithm) << scenario;
      EXPECT_EQ(team->context().knobs, method.knobs);
      const std::uint64_t own = group.rank();
      std::uint64_t sum = 0;
      team->reduce_words(Operator::sum, {&own, 1}, {&sum, 1});
      EXPECT_EQ(sum, 15);
    });
  });
}

TEST(Tuned, ARadixSetsHowManyRanksARootHears) {
  for (const std::uint8_t radix : {2, 8}) {
    run_engines({8, std::vector<Place>(8)}, {}, [&](Engine& engine, Bootstrap& group) {
      const auto team = Team::form(engine, group);
      const Plan plan({}, team->situation(),
                      {{{.collective = Collective::reduce, .method = {"tree", {.radix = radix}}}}});
      team->follow(plan);
      run_and_verify(*team, {.collective = Collective::reduce, .words = 4}, group);
      const Channel& channel = team->context().channel;
      const auto heard = std::ranges::count_if(channel.others(), [&](int peer) { return channel.contact(peer).read; });
      EXPECT_TRUE(group.rank() > 0 || heard == (radix == 2 ? 3 : 7)) << heard;
    });
  }
}

TEST(Tuned, EveryCandidateBetweenNodesIsRightAndRunsAfterAnyOther) {
  ThreadCluster("abcdeaa").run({}, [](const ThreadCluster::Member& member) {
    const auto hier_team = member.form_hier_team();
    for_each_candidate({{.ranks = 3}, 7, 5}, 4200, [&](const Method& method, const Scenario& scenario) {
      const std::array rules = {TunedRule{.collective = scenario.collective, .method = method}};
      hier_team->follow(rules);
      const Trial trial(scenario, member.group.rank(), member.group.size());
      EXPECT_EQ(hier_team->run({scenario.collective, trial.block_bytes(), trial.call()}), Result::ok);
      EXPECT_TRUE(trial.verify());
      EXPECT_EQ(hier_team->latest_algorithm(), method.algorithm) << scenario;
    });
  });
}

TEST(Tuned, KnobsBetweenNodesShowInTheMessages) {
  const auto messages_from = [](int rank, Collective collective, const Method& method) {
    ThreadCluster cluster("abcdefgha");
    cluster.run({}, [&](const ThreadCluster::Member& member) {
      const auto hier_team = member.form_hier_team();
      const std::array rules = {TunedRule{.collective = collective, .method = method}};
      hier_team->follow(rules);
      const Trial trial({.collective = collective, .words = 64}, member.group.rank(), member.group.size());
      hier_team->run({collective, trial.block_bytes(), trial.call()});
    });
    return cluster.sent_by(rank).messages;
  };
  EXPECT_EQ(messages_from(0, Collective::bcast, {"knomial", {.radix = 2}}), 3);
  EXPECT_EQ(messages_from(0, Collective::bcast, {"knomial", {.piece_bytes = 128, .radix = 8}}), 2 * 7);
  EXPECT_EQ(messages_from(8, Collective::allreduce, {"doubling", {.piece_bytes = 64, .leaders = 1}}), 0);
  EXPECT_EQ(messages_from(8, Collective::allreduce, {"doubling", {.piece_bytes = 64, .leaders = 2}}), 2 * 3);
}

}  // namespace
}  // namespace tutti::test
