// Teams that form over their parent's segments.

#include <gtest/gtest.h>

#include "support/ranks.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

using C = Collective;

/// Only tells a rank its place, as nothing is exchanged through it.
class Subgroup final : public Bootstrap {
 public:
  explicit Subgroup(Team::Part part) : Bootstrap(part.rank, part.size) {}

 private:
  void broadcast_bytes(void*, std::size_t) override { FAIL(); }
  void allgather_bytes(const void*, void*, std::size_t) override { FAIL(); }
};

TEST(Division, GivesEachColourATeamInItsOwnOrder) {
  for (const int ranks : {4, 7, 20}) {
    const NodeShape shape{.ranks = ranks, .places = std::vector<Place>(ranks), .cma = true, .segments_per_rank = 8};
    run_engines(shape, {}, [&](Engine& engine, Bootstrap& group) {
      const auto parent = Team::form(engine, group);
      std::mt19937 random(ranks);
      for (int round = 0; round < 40; ++round) {
        const int colours = 1 + round % 2;
        const int colour = group.rank() % colours;
        const int size = (ranks - colour + colours - 1) / colours;
        const Team::Part part{colour, (group.rank() / colours + round / 4) % size, size};
        auto child = parent->divide(part);
        ASSERT_NE(child, nullptr);
        const C collective = all_collectives[round % collective_count];
        run_and_verify(*child, Scenario::draw(random, collective, round % 5 == 0 ? 9000 : 7, size), Subgroup(part));
        run_and_verify(*parent, {.collective = C::allreduce, .words = 3}, group);
        child.reset();
        meet(group);
      }
    });
  }
}

TEST(Division, FailsForAGroupOfWhichOneRankHasNoSpareOrNoPart) {
  run_engines({.ranks = 4, .segments_per_rank = 8}, {}, [](Engine& engine, Bootstrap& group) {
    const auto parent = Team::form(engine, group);
    const Team::Part half{group.rank() / 2, group.rank() % 2, 2};
    EXPECT_EQ(parent->divide(group.rank() == 3 ? Team::Part{.colour = 1} : half) != nullptr, group.rank() < 2);
    meet(group);
    for (int i = 0; i < 4 && group.rank() == 0; ++i) engine.segments().take();
    EXPECT_EQ(parent->divide(half) != nullptr, group.rank() >= 2);
  });
}

TEST(Formation, APathIsTakenOnlyIfEveryRankHasIt) {
  const ThreadNode node({.ranks = 3, .heaps = true, .cma = true});
  run_threads(3, [&](Bootstrap& group) {
    NodePosition position = node.position(group.rank());
    position.peers =
        std::make_shared<Peers>(Peers{group.rank() != 1, group.rank() != 2, {0, SIZE_MAX}, position.peers->memory});
    Engine engine(Settings(), position, nullptr);
    auto team = Team::form(engine, group);
    for (int call = 0; call < 4; ++call) run_and_verify(*team, {.collective = C::alltoall, .words = 50'000}, group);
    team.reset();
    EXPECT_EQ(calls_of(engine, C::alltoall, "staged"), 4);
  });
}

}  // namespace
}  // namespace tutti::test
