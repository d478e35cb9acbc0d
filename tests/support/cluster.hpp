#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "coll/hier/hierarchical_team.hpp"
#include "support/ranks.hpp"

namespace tutti::test {

/// A simulated cluster whose ranks are threads, and whose sends are all synchronous.
class ThreadCluster {
 public:
  /// Each letter names the node of one rank.
  explicit ThreadCluster(std::string_view hosts);

  /// The objects of one rank, for a test's body.
  struct Member {
    ThreadCluster& cluster;
    Engine& engine;
    NetworkContext& network_context;
    Bootstrap& group;

    std::unique_ptr<HierarchicalTeam> form_hier_team() const;
  };

  /// `links` is the text of a links file, or empty.
  void run(const Settings& settings, const std::function<void(const Member&)>& body, std::string_view links = "");

  struct Traffic {
    std::size_t messages = 0;
    std::size_t bytes = 0;
  };
  /// The traffic from one node to another, by their letters; `*` is any other node.
  Traffic traffic(char from, char to) const;
  Traffic sent_by(int rank) const;

 private:
  class ThreadTransport;

  struct Posted {
    ThreadTransport* transport;
    Transport::Transfer transfer;
  };

  std::string hosts_;
  std::mutex mutex_;
  /// Unmatched sends and receives, by sender, receiver and tag.
  std::map<std::array<int, 3>, std::array<std::deque<Posted>, 2>> queues_;
  std::map<std::pair<int, int>, Traffic> traffic_;
};

}  // namespace tutti::test
