#include "coll/select/node_map.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include "base/error.hpp"
#include "support/ranks.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

void limit_files_to(rlim_t bytes) {
  const rlimit both{bytes, bytes};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &both), 0);
}

/// Counts the exchanges of another, and the bytes that a rank gives to each.
class Metered final : public Bootstrap {
 public:
  explicit Metered(Bootstrap& inner) : Bootstrap(inner.rank(), inner.size()), inner_(inner) {}
  std::vector<std::size_t> exchanges;

 private:
  void broadcast_bytes(void* data, std::size_t bytes) override {
    exchanges.push_back(bytes);
    inner_.broadcast(std::span(static_cast<std::byte*>(data), bytes));
  }
  void allgather_bytes(const void*, void*, std::size_t) override { ADD_FAILURE() << "its size grows with the job"; }

  Bootstrap& inner_;
};

TEST(NodeMap, TakesOneShortBroadcastWhateverTheJobsSize) {
  for (const int ranks : {1, 2, 24}) {
    run_processes(ranks, [](Bootstrap& group) {
      Metered job(group);
      NodeMap node_map(job, {}, {.socket = false});
      meet(group);
      Settings settings;
      settings.set("arena", "2M");
      node_map.close(settings);
      EXPECT_EQ(node_map.take_position(settings, nullptr).size, group.size());
      EXPECT_THAT(job.exchanges, testing::ElementsAre(testing::Le(64)));
    });
  }
}

TEST(NodeMap, ARankThatCannotJoinIsAStrangerToTheOthers) {
  run_processes(3, [](Bootstrap& group) {
    if (group.rank() == 1) {
      EXPECT_THROW(NodeMap(group, {}, {.proc = false, .socket = false}), Error);
      return meet(group);
    }
    NodeMap node_map(group, {});
    meet(group);
    node_map.close(Settings());
    EXPECT_THAT(node_map.job_ranks(), testing::UnorderedElementsAre(0, 2));
  });
}

TEST(NodeMap, ArenaShrinksToTheTightestRanksLimit) {
  run_processes(2, [](Bootstrap& group) {
    if (group.rank() == 1) limit_files_to(16 * mib);
    const NodePosition position = join_node(group, Settings());
    EXPECT_LE(Arena::bytes_for(position.size, position.arena->rows()), 16 * mib);
    Engine engine(Settings(), position, nullptr);
    run_and_verify(*Team::form(engine, group), {.collective = Collective::alltoall, .words = 100'000}, group);
  });
}

TEST(NodeMap, NoTeamFormsIfALimitLeavesNoRoomForSegments) {
  run_processes(2, [](Bootstrap& group) {
    if (group.rank() == 1) limit_files_to(mib);
    Engine engine(Settings(), join_node(group, Settings()), nullptr);
    EXPECT_EQ(Team::form(engine, group), nullptr);
  });
}

}  // namespace
}  // namespace tutti::test
