#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "coll/hier/hierarchical_team.hpp"
#include "support/ranks.hpp"

namespace tutti::test {

/// Several nodes whose ranks are threads, and a network on which no send ends before its receive has started.
class ThreadCluster {
 public:
  /// Each letter is the host of one rank.
  explicit ThreadCluster(std::string_view hosts);

  /// What a test's body has on one rank.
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
  /// Between the ranks of the hosts that these name; `*` is any other host.
  Traffic traffic(char from, char to) const;
  Traffic sent_by(int rank) const;

 private:
  class Port;

  struct Posted {
    Port* port;
    Transport::Transfer transfer;
  };

  std::string hosts_;
  std::mutex mutex_;
  /// Unmatched sends and receives, by sender, receiver and tag.
  std::map<std::array<int, 3>, std::array<std::deque<Posted>, 2>> queues_;
  std::map<std::pair<int, int>, Traffic> traffic_;
};

}  // namespace tutti::test
