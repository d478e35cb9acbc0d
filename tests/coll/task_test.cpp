#include <gtest/gtest.h>

#include <deque>
#include <numeric>
#include <optional>

#include "coll/select/algorithms.hpp"
#include "support/ranks.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

Settings tiny_steps() {
  Settings settings;
  settings.set("chunk", "64");
  return settings;
}

/// A rank that works through a list of calls, as far as it can each time that it is given a turn.
class Player {
 public:
  Player(int rank, const Arena& arena, const std::vector<ArenaIndex>& segments, const TeamTopology& topology)
      : staging_pool_(&arena, rank), context_(rank, staging_pool_, segments, 1, {}, tiny_steps(), topology) {}

  /// False if it could do nothing.
  bool play(const std::vector<std::pair<const Algorithm*, Scenario>>& calls) {
    if (next_ == calls.size()) return false;
    if (!task_) {
      trial_.emplace(calls[next_].second, context_.channel.rank(), context_.channel.size());
      context_.channel.begin_call({});
      task_.emplace(calls[next_].first->start(context_, trial_->call()));
    }
    const bool moved = task_->advance();
    if (task_->done()) {
      if (task_->status() != Result::declined || !calls[next_].first->traits.may_decline()) {
        EXPECT_EQ(task_->status(), Result::ok);
        EXPECT_TRUE(trial_->verify()) << calls[next_].first->name;
      }
      task_.reset();
      context_.channel.finish_call();
      ++next_;
    }
    return moved;
  }

  std::size_t finished() const { return next_; }

 private:
  StagingPool staging_pool_;
  Context context_;
  std::optional<Trial> trial_;
  std::optional<Task> task_;
  std::size_t next_ = 0;
};

// On one thread a rank that failed to suspend would hang, and a deadlock shows as rounds in which nobody moves. It
// takes several, since a signal passes through the tree barrier's tree without resuming anyone.
TEST(Task, RanksThatTakeTurnsOnOneThreadInAnyOrderFinish) {
  for (std::uint32_t seed = 0; seed < 24; ++seed) {
    std::mt19937 random(seed);
    const int ranks = seed % 12 == 11 ? LargeSlots::most_ranks + 2 : 2 + static_cast<int>(seed % 12);
    std::vector<std::pair<const Algorithm*, Scenario>> calls;
    while (calls.size() < 150) {
      const TableEntry& entry = algorithm_table()[random() % algorithm_table().size()];
      if (entry.algorithm->start == nullptr) continue;
      const std::size_t words = 1 + random() % (random() % 20 == 0 ? 6000 : 60);
      calls.emplace_back(entry.algorithm, Scenario::draw(random, entry.collective, words, ranks));
    }

    const auto arena = make_arena(ranks, 1);
    std::vector<ArenaIndex> segments(ranks);
    std::iota(segments.begin(), segments.end(), 0);
    const TeamTopology topology{.places = scattered_places(ranks, seed),
                                .peers = std::vector<PeerMemory>(ranks, {.process = getpid()}),
                                .visible_heap = {0, SIZE_MAX},
                                .wide = seed % 4 == 0};
    std::deque<Player> players;
    for (int rank = 0; rank < ranks; ++rank) players.emplace_back(rank, *arena, segments, topology);

    for (int idle_rounds = 0; idle_rounds <= 2 * ranks;) {
      // One rank gets as far ahead as it can.
      Player& favourite = players[random() % ranks];
      bool moved = false;
      while (favourite.play(calls)) moved = true;
      for (int i = 0; i < ranks && !moved; ++i) moved = players[i].play(calls);
      idle_rounds = moved ? 0 : idle_rounds + 1;
    }
    for (const Player& player : players) EXPECT_EQ(player.finished(), calls.size()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace tutti::test
