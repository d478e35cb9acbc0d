#include <gtest/gtest.h>

#include <thread>

#include "coll/hier/direct.hpp"
#include "schedule/catalogue.hpp"
#include "support/cluster.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

using Member = ThreadCluster::Member;

Settings hier_team_settings(std::initializer_list<std::pair<const char*, std::string_view>> values = {}) {
  Settings settings;
  settings.summary = true;
  for (const auto& [name, value] : values) settings.set(name, value);
  return settings;
}

void play_and_verify(HierarchicalTeam& hier_team, const Member& member, const Scenario& scenario) {
  const Trial trial(scenario, member.group.rank(), member.group.size());
  EXPECT_EQ(hier_team.run({scenario.collective, trial.block_bytes(), trial.call()}), Result::ok) << scenario;
  EXPECT_TRUE(trial.verify());
}

/// Every collective at each length, with the rest drawn at random.
void play_all(HierarchicalTeam& hier_team, const Member& member, std::initializer_list<std::size_t> lengths,
              int rounds) {
  std::mt19937 random(member.group.size());
  for (int round = 0; round < rounds; ++round) {
    for (const Collective collective : all_collectives) {
      for (const std::size_t words : lengths) {
        Scenario scenario = Scenario::draw(random, collective, words, member.group.size());
        if (scenario.arithmetic == Arithmetic::cancelling_floats && !member.engine.settings().reproducible)
          scenario.arithmetic = Arithmetic::wrapping_sum;
        play_and_verify(hier_team, member, scenario);
      }
    }
  }
}

std::uint64_t calls_by(const NetworkContext& network_context, Collective collective, std::string_view way) {
  const auto& names = hier_algorithm_names();
  return network_context.calls()[index_of(collective) * names.size() + (std::ranges::find(names, way) - names.begin())];
}

const char* const hier_team_placements[] = {"ab", "abb", "abab", "aabbbc", "abcde", "cabacbad"};

TEST(HierarchicalTeam, GivesEveryResultOnAnyPlacement) {
  for (const char* hosts : hier_team_placements) {
    SCOPED_TRACE(hosts);
    ThreadCluster(hosts).run(hier_team_settings(), [](const Member& member) {
      play_all(*member.form_hier_team(), member, {1, 7, 300}, 4);
      play_all(*member.form_hier_team(), member, {9001}, 1);
    });
  }
}

TEST(HierarchicalTeam, GivesEveryResultByEachScheduleInManySegments) {
  for (const std::string_view way : schedule_names()) {
    if (way == delegated_algorithm.name) continue;
    for (const char* hosts : {"abaca", "aabcddef"}) {
      const std::string shape = (way == "torus" ? "torus:" : "groups:") + std::string(hosts[1] == 'b' ? "3" : "3x2");
      ThreadCluster(hosts).run(hier_team_settings({{"schedule", way}, {"segment", "48"}, {"network_shape", shape}}),
                               [&](const Member& member) {
                                 const auto hier_team = member.form_hier_team();
                                 play_all(*hier_team, member, {2, 230}, 1);
                                 for (const auto& [collective, algorithm] : catalogue()) {
                                   if (algorithm->name != way || collective == Collective::exscan) continue;
                                   const std::uint64_t before = calls_by(member.network_context, collective, way);
                                   play_and_verify(*hier_team, member,
                                                   {.collective = collective, .words = 211, .root = 1, .seed = 3});
                                   EXPECT_EQ(calls_by(member.network_context, collective, way), before + 1)
                                       << way << ' ' << name_of(collective);
                                 }
                               });
    }
  }
}

/// Each rank sends a word to the next, into room for `room_words`.
void pass_round_ring(const Member& member, std::size_t room_words) {
  const int rank = member.group.rank();
  const int ranks = member.group.size();
  std::array<int, 3> words = {rank, -1, -1};
  std::vector<Buffer> send(ranks);
  std::vector<Buffer> receive(ranks);
  send[(rank + 1) % ranks] = {shifted(words.data(), 0), sizeof(int)};
  receive[(rank + ranks - 1) % ranks] = {shifted(&words[1], 0), room_words * sizeof(int)};
  const Call call{{.list = send.data()}, {.list = receive.data()}};
  EXPECT_EQ(member.form_hier_team()->run({Collective::alltoallv, 0, call}), Result::ok);
  EXPECT_EQ(words, (std::array{rank, (rank + ranks - 1) % ranks, -1}));
}

TEST(HierarchicalTeam, ASparseAlltoallvCostsItsBlocksAndOneShortAllreduce) {
  std::string hosts;
  for (char host = '0'; hosts.size() < 64; ++host) hosts.append(2, host);
  ThreadCluster cluster(hosts);
  cluster.run(hier_team_settings(), [](const Member& member) {
    pass_round_ring(member, 1);
    EXPECT_EQ(calls_by(member.network_context, Collective::alltoallv, "direct"), 1);
  });
  // An allreduce of two words among 32 nodes has 5 rounds.
  EXPECT_LE(cluster.traffic('*', '*').bytes, 32 * (sizeof(int) + 5 * 16UL));
  cluster.run(hier_team_settings(), [](const Member& member) { pass_round_ring(member, 2); });
}

TEST(HierarchicalTeam, UsesAShapeOnlyIfItHasAsManyNodesAndTheLinksHaveNoCosts) {
  for (const auto& [hosts, links, calls] : {std::tuple("abcd", "", 1), {"abc", "", 0}, {"abcd", "* * 1gbit", 0}}) {
    const auto body = [expected = calls](const Member& member) {
      play_and_verify(*member.form_hier_team(), member, {Collective::allreduce, 200'000});
      EXPECT_EQ(calls_by(member.network_context, Collective::allreduce, "torus"), expected);
    };
    ThreadCluster(hosts).run(hier_team_settings({{"network_shape", "torus:2x2"}}), body, links);
  }
}

TEST(HierarchicalTeam, GivesEveryResultAcrossSitesAndPastSlowNodesAndRanks) {
  for (const char* links : {"[ab] [cd] 1gbit\n[cd] [ab] 1gbit", "a * 1gbit\nrank:1 * 1gbit\nrank:6 * 1gbit"}) {
    for (const char* hosts : {"acbdacb", "aabbcdd"}) {
      const auto body = [](const Member& member) {
        const auto hier_team = member.form_hier_team();
        EXPECT_FALSE(hier_team->node_layout().groups().empty());
        play_all(*hier_team, member, {3, 100}, 3);
        play_all(*hier_team, member, {17'001}, 1);
      };
      ThreadCluster(hosts).run(hier_team_settings(), body, links);
    }
  }
}

TEST(HierarchicalTeam, ReproducibleSumsAreThoseOfOnePassInRankOrderOnAnyPlacement) {
  for (const char* hosts : {"aaabb", "ababa", "abcde"}) {
    ThreadCluster(hosts).run(
        hier_team_settings({{"reproducible", "on"}, {"scratch", "64K"}}), [](const Member& member) {
          const auto hier_team = member.form_hier_team();
          for (const Collective collective : all_collectives) {
            for (const std::size_t words : {1, 40, 1700, 9003}) {
              if (!is_reduction(collective)) continue;
              play_and_verify(*hier_team, member,
                              {collective, words, 3, words % 3 == 2, words == 40, Arithmetic::cancelling_floats});
            }
          }
          EXPECT_EQ(calls_by(member.network_context, Collective::allreduce, "one_pass"), 4);
        });
  }
}

TEST(HierarchicalTeam, AllRanksGetTheSameBitsEveryTime) {
  for (const char* way : {"doubling", "halving", "ring", "double", "grouped"}) {
    ThreadCluster("abcabde").run(hier_team_settings({{"schedule", way}, {"segment", "64"}}), [](const Member& member) {
      const auto hier_team = member.form_hier_team();
      std::array<std::array<std::byte, 400>, 2> results{};
      for (auto& result : results) {
        const Trial trial({Collective::allreduce, 100, 0, false, false, Arithmetic::cancelling_floats},
                          member.group.rank(), 7);
        hier_team->run({Collective::allreduce, 400, trial.call()});
        trial.call().receive.first.read(0, result.data(), result.size());
      }
      for (const auto& others : member.group.allgather(results[1])) EXPECT_EQ(others, results[0]);
    });
  }
}

TEST(HierarchicalTeam, StaysWithinItsScratchSpace) {
  for (const char* way : {"auto", "pairwise", "bruck"}) {
    ThreadCluster("abcabca").run(hier_team_settings({{"scratch", "64K"}, {"schedule", way}}), [](const Member& member) {
      const auto hier_team = member.form_hier_team();
      for (const Collective collective : all_collectives)
        play_and_verify(*hier_team, member,
                        {.collective = collective, .words = 10'000, .in_place = true, .gaps = true});
      EXPECT_GT(Scratch::held_bytes(), 16 * kib);
      EXPECT_LE(Scratch::held_bytes(), 64 * kib);
    });
  }
}

/// Runs one call, whose traffic the cluster then has.
void play_once(ThreadCluster& cluster, const Scenario& scenario, std::string_view links = "") {
  cluster.run(
      hier_team_settings(), [&](const Member& member) { play_and_verify(*member.form_hier_team(), member, scenario); },
      links);
}

TEST(HierarchicalTeam, SendsOnlyTheBytesThatMustCross) {
  constexpr std::size_t words = 50'000;
  for (const char* hosts : {"abab", "aabb", "abba"}) {
    ThreadCluster cluster(hosts);
    for (const auto& [collective, blocks] : {std::pair(Collective::allreduce, 1),
                                             {Collective::bcast, 1},
                                             {Collective::allgather, 2},
                                             {Collective::alltoall, 4}}) {
      play_once(cluster, {collective, words});
      EXPECT_EQ(cluster.traffic('a', 'b').bytes, blocks * words * 4) << name_of(collective);
    }
  }
}

TEST(HierarchicalTeam, AnAllreduceGoesThroughSeveralLeaders) {
  ThreadCluster cluster("aaabbb");
  play_once(cluster, {Collective::allreduce, 200'000});
  for (int rank = 0; rank < 6; ++rank) EXPECT_GT(cluster.sent_by(rank).bytes, 100'000);
}

TEST(HierarchicalTeam, SmallBlocksOfAnAlltoallShareOneMessageForEachPairOfNodes) {
  ThreadCluster cluster("abcabcaab");
  for (const Collective collective : {Collective::alltoall, Collective::alltoallv}) {
    play_once(cluster, {collective, 8});
    EXPECT_EQ(cluster.traffic('*', '*').messages, 6) << name_of(collective);
  }
}

TEST(HierarchicalTeam, ASlowLinkCarriesAnAllreduceOnceEachWay) {
  ThreadCluster cluster("abcd");
  play_once(cluster, {Collective::allreduce, 100'000}, "* * 200mbit\nb * 50mbit");
  EXPECT_EQ(cluster.traffic('b', '*').bytes, 400'000);
  EXPECT_EQ(cluster.traffic('*', 'b').bytes, 400'000);
}

TEST(HierarchicalTeam, ASlowRankSendsNothing) {
  ThreadCluster cluster("abab");
  for (const Collective collective :
       {Collective::allgather, Collective::alltoall, Collective::bcast, Collective::allreduce}) {
    play_once(cluster, {collective, 30'000}, "rank:0 * 1gbit\nrank:3 * 1gbit");
    EXPECT_EQ(cluster.sent_by(0).messages + cluster.sent_by(3).messages, 0) << name_of(collective);
  }
}

TEST(HierarchicalTeam, ABlockThatIsTooLongIsTruncatedAndTheNextCallWorks) {
  ThreadCluster("abb").run(hier_team_settings(), [](const Member& member) {
    const auto hier_team = member.form_hier_team();
    for (const std::size_t bytes : {std::size_t{20}, 40 * kib}) {
      std::vector<std::byte> sent(bytes, std::byte{7});
      std::vector<std::byte> room(3 * bytes);
      const std::array<Buffer, 3> blocks = {
          Buffer{&room[0], bytes}, {&room[bytes], bytes - 1}, {&room[2 * bytes], bytes}};
      const Call call{.send = {{sent.data(), bytes}}, .receive = {.list = blocks.data()}};
      const bool is_root = member.group.rank() == 0;
      EXPECT_EQ(hier_team->run({Collective::gatherv, 0, call}), is_root ? Result::truncated : Result::ok);
      EXPECT_EQ(std::ranges::count(room, std::byte{7}), is_root ? room.size() - 1 : 0);
      play_and_verify(*hier_team, member, {Collective::alltoall, 5});
    }
  });
}

TEST(HierarchicalTeam, ARootMayNameOneBufferTwice) {
  ThreadCluster("ab").run(hier_team_settings(), [](const Member& member) {
    const auto hier_team = member.form_hier_team();
    constexpr std::size_t bytes = 8 * kib;
    const int rank = member.group.rank();
    std::vector<std::byte> data(2 * bytes, static_cast<std::byte>(rank + 1));
    const Blocks one{{data.data(), bytes}};
    const Blocks all{{data.data(), bytes}, bytes};
    hier_team->run({Collective::gather, bytes, {.send = one, .receive = all, .root = 1}});
    EXPECT_EQ(std::ranges::count(data, std::byte{2}), rank * bytes);
    if (rank == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    hier_team->run({Collective::scatter, bytes, {.send = all, .receive = one, .root = 1}});
    EXPECT_EQ(std::ranges::count(data, static_cast<std::byte>(rank + 1)), 2 * bytes);
  });
}

TEST(HierarchicalTeam, FormsOnNoRankIfOneNodeHasNoRingLeftAndAgainOnceItHas) {
  ThreadCluster("aab").run(hier_team_settings(), [](const Member& member) {
    auto first = member.form_hier_team();
    const auto second = member.form_hier_team();
    EXPECT_EQ(member.form_hier_team(), nullptr);
    play_and_verify(*first, member, {Collective::allgather, 5});
    first.reset();
    meet(member.group);
    const auto third = member.form_hier_team();
    ASSERT_NE(third, nullptr);
    for (HierarchicalTeam* hier_team : {second.get(), third.get()})
      play_and_verify(*hier_team, member, {Collective::allreduce, 5});
  });
}

TEST(HierarchicalTeam, AllRanksAgreeOnASurveyAndGoOnFromIt) {
  ThreadCluster("abcab").run(hier_team_settings({{"links", "adapt"}}), [](const Member& member) {
    const auto hier_team = member.form_hier_team();
    const Costs& costs = hier_team->survey();
    for (const float cost :
         {costs.between(0, 2).seconds_per_byte, costs.between(2, 1).latency_seconds, costs.slowness[3]}) {
      EXPECT_GT(cost, 0);
      EXPECT_EQ(member.group.allgather(cost), std::vector(5, cost));
    }
    for (int call = 0; call < 10; ++call) play_and_verify(*hier_team, member, {Collective::allreduce, 20'000});
  });
}

TEST(Direct, EveryTwoRanksMeetOnceAndInTheSameRound) {
  for (int ranks = 2; ranks < 20; ++ranks) {
    std::set<std::pair<int, int>> met;
    for (int round = 0; round < rounds_among(ranks); ++round) {
      for (int rank = 0; rank < ranks; ++rank) {
        const int partner = partner_in(round, rank, ranks);
        EXPECT_EQ(partner_in(round, partner, ranks), rank);
        EXPECT_TRUE(met.emplace(rank, partner).second);
      }
    }
    EXPECT_EQ(met.size(), ranks * (ranks - 1 + ranks % 2));
  }
}

TEST(Drift, RaisesTheAlarmOnALastingChangeAndLessEagerlyAfterAFalseOne) {
  Drift drift;
  const auto calls_until_alarm = [&](float seconds) {
    for (int calls = 1; calls <= 12; ++calls) {
      if (drift.record(Collective::bcast, mib, seconds, [](float own) { return own; })) return calls;
    }
    return 0;
  };
  EXPECT_EQ(calls_until_alarm(1), 0);
  EXPECT_EQ(calls_until_alarm(1.3), 0);
  EXPECT_EQ(calls_until_alarm(2), 3);
  drift.restart(false);
  EXPECT_EQ(calls_until_alarm(2), 0);
  EXPECT_EQ(calls_until_alarm(1), 6);
}

}  // namespace
}  // namespace tutti::test
