#include <gtest/gtest.h>

#include <random>

#include "base/error.hpp"
#include "support/cluster.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

using Packet = std::vector<std::byte>;

/// A simulated network that all multicast groups share, and that loses packets.
struct LossyNetwork {
  double loss = 0;
  bool is_rough = false;  ///< duplicates, delays and truncates packets, and often refuses a send
  std::mutex mutex;
  std::mt19937 random{1};
  std::vector<std::deque<Packet>*> queues;
  std::size_t sent_bytes = 0;

  bool chance(double odds) { return std::bernoulli_distribution(odds)(random); }
};

class Endpoint final : public Datagrams {
 public:
  explicit Endpoint(LossyNetwork& lossy) : lossy_(lossy) {
    const std::scoped_lock lock(lossy_.mutex);
    lossy_.queues.push_back(&queue_);
  }
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  ~Endpoint() override {
    const std::scoped_lock lock(lossy_.mutex);
    std::erase(lossy_.queues, &queue_);
  }

  std::size_t packet_bytes() const override { return 216; }
  std::size_t buffer_bytes() const override { return 40'000; }

  bool send(std::span<const std::byte> head, std::span<const std::byte> body) override {
    const std::scoped_lock lock(lossy_.mutex);
    if (lossy_.is_rough && lossy_.chance(0.1)) return false;
    Packet packet(head.begin(), head.end());
    packet.insert(packet.end(), body.begin(), body.end());
    lossy_.sent_bytes += packet.size();
    for (std::deque<Packet>* queue : lossy_.queues) {
      if (queue == &queue_ || lossy_.chance(lossy_.loss)) continue;
      queue->push_back(packet);
      if (!lossy_.is_rough) continue;
      if (lossy_.chance(0.1)) queue->push_back(packet);
      if (lossy_.chance(0.02)) queue->back().pop_back();
      if (lossy_.chance(0.3)) std::swap(queue->back(), (*queue)[lossy_.random() % queue->size()]);
    }
    return true;
  }

  std::span<const std::byte> receive() override {
    const std::scoped_lock lock(lossy_.mutex);
    if (queue_.empty()) return {};
    latest_ = std::move(queue_.front());
    queue_.pop_front();
    return latest_;
  }

 private:
  LossyNetwork& lossy_;
  std::deque<Packet> queue_;
  Packet latest_;
};

std::unique_ptr<HierarchicalTeam> hier_team_on(const ThreadCluster::Member& member, LossyNetwork& lossy) {
  std::unique_ptr<HierarchicalTeam> hier_team = member.form_hier_team();
  hier_team->use_multicast([&](std::uint64_t) { return std::make_unique<Endpoint>(lossy); });
  return hier_team;
}

std::string_view broadcast(HierarchicalTeam& hier_team, const Bootstrap& group, Scenario scenario) {
  scenario.collective = Collective::bcast;
  const Trial trial(scenario, group.rank(), group.size());
  EXPECT_EQ(hier_team.run({Collective::bcast, trial.block_bytes(), trial.call()}), Result::ok);
  EXPECT_TRUE(trial.verify()) << scenario;
  return hier_team.latest_algorithm();
}

TEST(Multicast, SendsEachByteOnce) {
  LossyNetwork lossy;
  ThreadCluster cluster("abcdab");
  cluster.run({}, [&](const ThreadCluster::Member& member) {
    EXPECT_EQ(broadcast(*hier_team_on(member, lossy), member.group, {.words = 250'000, .root = 5}), "multicast");
  });
  EXPECT_LT(lossy.sent_bytes, 1'100'000);
  EXPECT_LT(cluster.traffic('*', '*').bytes, 20'000);
}

TEST(Multicast, SurvivesLossDuplicationReorderingAndAnotherGroup) {
  LossyNetwork lossy{.loss = 0.05, .is_rough = true};
  std::atomic<std::uint64_t> repairs = 0;
  ThreadCluster("abcadb").run({}, [&](const ThreadCluster::Member& member) {
    const std::array hier_teams = {hier_team_on(member, lossy), hier_team_on(member, lossy)};
    for (std::uint32_t round = 0; round < 12; ++round) {
      const Scenario scenario{
          .words = 4096 + round * 2777, .root = static_cast<int>(round % 6), .gaps = round % 3 == 0, .seed = round};
      EXPECT_EQ(broadcast(*hier_teams[round / 2 % 2], member.group, scenario), "multicast");
    }
    repairs += member.network_context.repaired_packets;
  });
  EXPECT_GT(repairs, 100);
}

TEST(Multicast, IsRepairedWholeIfItStopsPassing) {
  LossyNetwork lossy;
  ThreadCluster("abc").run({}, [&](const ThreadCluster::Member& member) {
    const auto hier_team = hier_team_on(member, lossy);
    broadcast(*hier_team, member.group, {.words = 5000});
    if (const std::scoped_lock lock(lossy.mutex); member.group.rank() == 0) lossy.loss = 1;
    EXPECT_EQ(broadcast(*hier_team, member.group, {.words = 30'000, .seed = 1}), "multicast");
  });
}

TEST(Multicast, IsGivenUpByAllRanksIfItDoesNotPassOrOneCannotJoin) {
  LossyNetwork lossy{.loss = 1};
  ThreadCluster("abcc").run({}, [&](const ThreadCluster::Member& member) {
    const auto hier_team = hier_team_on(member, lossy);
    EXPECT_NE(broadcast(*hier_team, member.group, {.words = 9000}), "multicast");
    hier_team->use_multicast([&](std::uint64_t) {
      return member.group.rank() == 1 ? throw Error("no interface") : std::make_unique<Endpoint>(lossy);
    });
    EXPECT_NE(broadcast(*hier_team, member.group, {.words = 9000}), "multicast");
  });
}

TEST(Inbox, KeepsOnlyWhatItWasSentWhateverElseComes) {
  std::mt19937_64 random(1);
  constexpr std::uint64_t key = 77;
  Inbox inbox(key, 40, 16);
  std::uint64_t first = 0;
  int taken = 0;
  for (int round = 0; round < 100'000; ++round) {
    const std::array sequences = {first + random() % 24 - 4, random(), PacketHead::first_probe + random() % 80};
    const PacketHead head{random() % 8 > 0 ? key : random(), sequences[random() % 3]};
    Packet packet(sizeof head + 50, static_cast<std::byte>(head.sequence + (head.key != key ? 1 : 0)));
    std::memcpy(packet.data(), &head, sizeof head);
    packet.resize(random() % packet.size());
    const bool is_news = inbox.take(Packet(packet));
    ASSERT_TRUE(!is_news || (head.key == key && head.sequence - first < 16 && packet.size() <= sizeof head + 40));
    taken += is_news;
    const std::size_t bytes = 1 + random() % 40;
    if (const std::byte* body = inbox.find(first, bytes)) {
      ASSERT_EQ(std::count(body, body + bytes, static_cast<std::byte>(first)), bytes);
    }
    if (round % 10 == 0) inbox.forget_before(++first);
  }
  EXPECT_GT(taken, 1000);
}

}  // namespace
}  // namespace tutti::test
