#include "support/cluster.hpp"

#include <gtest/gtest.h>

#include "model/links_file.hpp"

namespace tutti::test {

class ThreadCluster::ThreadTransport final : public Transport {
 public:
  ThreadTransport(ThreadCluster& cluster, int rank) : cluster_(cluster), rank_(rank) {}

  void send(const Transfer& transfer) override { post(true, transfer); }
  void receive(const Transfer& transfer) override { post(false, transfer); }

  void poll(FunctionRef<void(const Completion&)> completed) override {
    const std::scoped_lock lock(cluster_.mutex_);
    for (const Completion& completion : std::exchange(completions_, {})) completed(completion);
  }

  void abandon() override { FAIL() << "a call has failed"; }

 private:
  void post(bool sends, const Transfer& transfer) {
    const std::scoped_lock lock(cluster_.mutex_);
    const int from = sends ? rank_ : transfer.peer;
    const int to = sends ? transfer.peer : rank_;
    auto& [receives, all_sends] = cluster_.queues_[{from, to, transfer.tag}];
    (sends ? all_sends : receives).push_back({this, transfer});
    if (receives.empty() || all_sends.empty()) return;

    const std::span<std::byte> data = all_sends.front().transfer.data;
    const std::span<std::byte> room = receives.front().transfer.data;
    std::copy_n(data.begin(), std::min(data.size(), room.size()), room.begin());
    ++cluster_.traffic_[{from, to}].messages;
    cluster_.traffic_[{from, to}].bytes += data.size();
    all_sends.front().transport->completions_.push_back({all_sends.front().transfer.id, to, data.size(), true});
    receives.front().transport->completions_.push_back(
        {receives.front().transfer.id, from, data.size(), data.size() == room.size()});
    all_sends.pop_front();
    receives.pop_front();
  }

  ThreadCluster& cluster_;
  int rank_;
  std::vector<Completion> completions_;
};

ThreadCluster::ThreadCluster(std::string_view hosts) : hosts_(hosts) {}

std::unique_ptr<HierarchicalTeam> ThreadCluster::Member::form_hier_team() const {
  return HierarchicalTeam::form(engine, network_context, group,
                                std::make_unique<ThreadTransport>(cluster, group.rank()));
}

void ThreadCluster::run(const Settings& settings, const std::function<void(const Member&)>& body,
                        std::string_view links) {
  std::map<char, ThreadNode> nodes;
  std::vector<std::string> names;
  for (const char host : hosts_) {
    nodes.try_emplace(host, NodeShape{.ranks = static_cast<int>(std::ranges::count(hosts_, host))});
    names.emplace_back(1, host);
  }
  traffic_.clear();
  run_threads(static_cast<int>(hosts_.size()), [&](Bootstrap& group) {
    const char host = hosts_[group.rank()];
    NodePosition position =
        nodes.at(host).position(static_cast<int>(std::count(hosts_.begin(), hosts_.begin() + group.rank(), host)));
    position.yields = true;
    Engine engine(settings, position, nullptr);
    NetworkContext network_context(settings, {.job_rank = group.rank(), .home = host, .mailboxes = 3});
    if (!links.empty()) network_context.costs = LinksFile(links).costs(names);
    body({*this, engine, network_context, group});
  });
  for (const auto& [key, queues] : queues_)
    EXPECT_TRUE(queues[0].empty() && queues[1].empty()) << "an unmatched send or receive";
}

ThreadCluster::Traffic ThreadCluster::traffic(char from, char to) const {
  Traffic sum;
  for (const auto& [ranks, one] : traffic_) {
    const char sender = hosts_[ranks.first];
    const char receiver = hosts_[ranks.second];
    if (sender != receiver && (from == '*' || from == sender) && (to == '*' || to == receiver))
      sum = {sum.messages + one.messages, sum.bytes + one.bytes};
  }
  return sum;
}

ThreadCluster::Traffic ThreadCluster::sent_by(int rank) const {
  Traffic sum;
  for (const auto& [ranks, one] : traffic_) {
    if (ranks.first == rank) sum = {sum.messages + one.messages, sum.bytes + one.bytes};
  }
  return sum;
}

}  // namespace tutti::test
