#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <thread>

#include "coll/select/algorithms.hpp"
#include "support/ranks.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

/// A program of random calls on two teams, which are now and then formed anew.
void run_random_program(Engine& engine, Bootstrap& group, std::uint32_t seed) {
  std::mt19937 shared(seed);
  std::mt19937 own(seed + group.rank() + 1);
  std::array teams = {Team::form(engine, group), Team::form(engine, group)};
  for (int call = 0; call < 60; ++call) {
    auto& team = teams[shared() % teams.size()];
    if (shared() % 20 == 0) {
      team.reset();
      team = Team::form(engine, group);
    }
    ASSERT_NE(team, nullptr);
    const Collective collective = all_collectives[shared() % collective_count];
    const std::size_t magnitude = shared() % (group.size() > 4 ? 13 : 16);
    const std::size_t words = 1 + shared() % (std::size_t{1} << magnitude);
    if (own() % 16 == 0) std::this_thread::sleep_for(std::chrono::microseconds(own() % 200));
    run_and_verify(*team, Scenario::draw(shared, collective, words, group.size()), group);
  }
}

TEST(Sequences, RandomCallsWithRandomAlgorithmsAndArrivalsAreRight) {
  EXPECT_TRUE(rc::check([] {
    const auto any_size = [](auto generator) { return *rc::gen::resize(rc::kNominalSize, generator); };
    const int ranks = any_size(rc::gen::inRange(1, 13));
    const auto seed = any_size(rc::gen::arbitrary<std::uint32_t>());
    Settings settings;
    settings.set("chunk", any_size(rc::gen::element<std::string>("auto", "200", "4K")));
    settings.set("stores", any_size(rc::gen::element<std::string>("auto", "cached", "streaming")));
    for (const TableEntry& entry : algorithm_table()) {
      if (any_size(rc::gen::inRange(0, 6)) == 0) settings.set(name_of(entry.collective), entry.algorithm->name);
    }
    NodeShape shape{.ranks = ranks, .heaps = seed % 2 == 0, .cma = seed % 3 == 0, .segments_per_rank = 4};
    shape.lines_migrate = seed % 7 < 4;
    if (seed % 5 < 3) shape.places = scattered_places(ranks, seed);
    settings.shared_heap = seed % 4 == 0;
    run_engines(shape, settings, [&](Engine& engine, Bootstrap& group) { run_random_program(engine, group, seed); });
    RC_ASSERT_FALSE(::testing::Test::HasFailure());
  }));
}

TEST(Sequences, AreRightWithPingPongsOnOneOrBothRanksOfAPair) {
  for (std::uint32_t seed = 0; seed < 24; ++seed) {
    const ThreadNode node({.ranks = 2, .segments_per_rank = 4});
    Settings settings;
    settings.set("chunk", seed % 2 == 0 ? "auto" : "4K");
    run_threads(2, [&](Bootstrap& group) {
      NodePosition position = node.position(group.rank());
      position.lines_migrate = seed % 3 > 0 || group.rank() == 0;
      Engine engine(settings, position, nullptr);
      run_random_program(engine, group, seed);
    });
  }
}

TEST(Sequences, APingPongStaysWithTheRankThatReadItLast) {
  run_engines({.ranks = 2, .lines_migrate = true}, {}, [](Engine& engine, Bootstrap& group) {
    const auto team = Team::form(engine, group);
    const Channel& channel = team->context().channel;
    run_and_verify(*team, {Collective::bcast, 1000}, group);
    EXPECT_EQ(channel.ping_pongs_held(), group.rank() == 0 ? 0 : 2);
    for (int call = 0; call < 3; ++call) {
      run_and_verify(*team, {Collective::allreduce, 100'000}, group);
      EXPECT_EQ(channel.ping_pongs_held(), 1);
    }
  });
}

}  // namespace
}  // namespace tutti::test
