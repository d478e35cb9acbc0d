#include "check/deadlock.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace tutti::check {
namespace {

using Until = Wait::Until;

constexpr std::size_t most_near_misses = 3;

bool is_stalled(const Snapshot& rank) {
  return rank.head.stall.awaited.comm != 0 && rank.head.stall.is_only_thread != 0;
}

bool counts_messages_on(const Snapshot& rank, std::uint64_t comm) {
  return std::ranges::binary_search(rank.wait.comms, comm);
}

class WaitForGraph {
 public:
  explicit WaitForGraph(std::span<const Snapshot> snapshots) {
    for (const Snapshot& snapshot : snapshots) {
      if (is_stalled(snapshot) || snapshot.wait.head.until != Until::unknown) stuck_[snapshot.head.rank] = &snapshot;
    }
    find_unreceived(snapshots);
  }

  std::optional<Finding> find() {
    reduce();
    const auto first = std::ranges::find_if(stuck_, [](const auto& entry) { return !is_finalizing(*entry.second); });
    if (first == stuck_.end()) return std::nullopt;

    Finding finding{Finding::Kind::cycle};
    std::set<int> named;
    for (const Snapshot* rank : cycle_from(first->second)) {
      const Edge edge = edge_of(*rank);
      if (edge.need == nullptr && edge.to != nullptr) {
        add_members(rank->head.stall.awaited, finding, named);
        continue;
      }
      finding.kind = Finding::Kind::deadlock;
      named.insert(rank->head.rank);
      finding.participants.push_back({rank, {.site = rank->wait.head.site}});
      if (edge.need == nullptr) continue;
      finding.participants.back().need = *edge.need;
      if (edge.need->kind == Need::Kind::receive) add_near_misses(*rank, *edge.need, finding);
    }
    for (const auto& [number, rank] : stuck_) {
      if (!named.contains(number) && !is_finalizing(*rank)) finding.followers.push_back(number);
    }
    return finding;
  }

 private:
  struct Unreceived {
    const Snapshot* sender;
    const Need* send;       ///< the latest
    std::int64_t received;  ///< of those with its class of tag
  };

  /// What holds a rank up. `need` is null for its stall.
  struct Edge {
    const Snapshot* to = nullptr;
    const Need* need = nullptr;
  };

  /// What the stuck ranks are to a communicator.
  struct Members {
    const Snapshot* hindmost = nullptr;  ///< has made the fewest collective calls
    std::uint64_t its_calls = 0;
    int count = 0;
    std::vector<const Snapshot*> counting;
    std::vector<std::pair<const Snapshot*, const Need*>> locks;
  };

  static bool is_finalizing(const Snapshot& rank) { return rank.wait.head.until == Until::finalize; }

  void find_unreceived(std::span<const Snapshot> snapshots) {
    std::map<std::tuple<std::uint64_t, int, int, std::uint32_t>, std::int64_t> received;
    for (const Snapshot& receiver : snapshots) {
      for (const auto& [send, sent, count] : receiver.wait.counts) {
        if (count > 0) received[{send.comm, send.peer, receiver.head.rank, class_of_tag(send.tag)}] = count;
      }
    }
    for (const Snapshot& sender : snapshots) {
      for (const auto& [send, sent, ignored] : sender.wait.counts) {
        const auto found = received.find({send.comm, sender.head.rank, send.peer, class_of_tag(send.tag)});
        const std::int64_t count = found != received.end() ? found->second : 0;
        if (sent > count) unreceived_[send.peer].push_back({&sender, &send, count});
      }
    }
  }

  /// What is known of communicators is renewed only between sweeps, so the last sweep drops no rank.
  void reduce() {
    for (bool has_dropped = true; std::exchange(has_dropped, false);) {
      survey();
      std::vector<const Snapshot*> order;
      for (const auto& [number, rank] : stuck_) order.push_back(rank);
      // A chain of waits in either direction ends in one sweep.
      for (std::size_t place = order.size(); place > 0; --place) order.push_back(order[place - 1]);
      for (const Snapshot* rank : order) {
        if (!is_finalizing(*rank) && edge_of(*rank).to == nullptr) has_dropped |= stuck_.erase(rank->head.rank) > 0;
      }
    }
  }

  void survey() {
    comms_.clear();
    for (const auto& [number, rank] : stuck_) {
      for (const Position& position : rank->positions) {
        Members& members = comms_[position.last.comm];
        ++members.count;
        if (members.hindmost != nullptr && position.last.number >= members.its_calls) continue;
        members.hindmost = rank;
        members.its_calls = position.last.number;
      }
      for (const std::uint64_t comm : rank->wait.comms) comms_[comm].counting.push_back(rank);
      for (const Need& need : rank->wait.pending) {
        if (need.kind != Need::Kind::receive) comms_[need.comm].locks.emplace_back(rank, &need);
      }
    }
  }

  bool has_message(int receiver, const Need& receive) {
    return std::ranges::any_of(unreceived_[receiver], [&](const Unreceived& each) {
      return receive.may_match(each.send->comm, each.sender->head.rank, each.send->tag);
    });
  }

  const Snapshot* absent_from(std::uint64_t comm, std::uint64_t number) {
    const Members& members = comms_[comm];
    return members.its_calls < number ? members.hindmost : nullptr;
  }

  const Snapshot* stuck_peer(const Need& need) const {
    const auto found = stuck_.find(need.peer);
    return found != stuck_.end() && counts_messages_on(*found->second, need.comm) ? found->second : nullptr;
  }

  const Snapshot* silent_sender(const Snapshot& rank, const Need& receive) {
    if (has_message(rank.head.rank, receive)) return nullptr;
    if (receive.peer != any) return stuck_peer(receive);
    const std::vector<const Snapshot*>& senders = comms_[receive.comm].counting;
    if (std::ssize(senders) < receive.members) return nullptr;
    return senders.front() != &rank ? senders.front() : senders.back();
  }

  const Snapshot* absent_receiver(const Snapshot& rank, const Need& send) {
    const Snapshot* receiver = stuck_peer(send);
    const auto may_match = [&](const Need& other) {
      return other.kind == Need::Kind::receive && other.may_match(send.comm, rank.head.rank, send.tag);
    };
    const auto is_it = [&](const Unreceived& each) {
      return each.sender == &rank && each.send->comm == send.comm &&
             class_of_tag(each.send->tag) == class_of_tag(send.tag) && std::cmp_less(each.received, send.number);
    };
    const bool is_absent = receiver != nullptr && std::ranges::any_of(unreceived_[send.peer], is_it) &&
                           std::ranges::none_of(receiver->wait.pending, may_match);
    return is_absent ? receiver : nullptr;
  }

  const Snapshot* lock_holder(const Snapshot& rank, const Need& wanted) {
    // An MPI may defer a lock. But if the call that asks for one blocks, some member has it.
    const bool is_held_by_stuck_rank = wanted.is_sure && comms_[wanted.comm].count >= wanted.members;
    for (const auto& [holder, held] : comms_[wanted.comm].locks) {
      const bool overlaps = held->peer == wanted.peer || held->peer == any || wanted.peer == any;
      const bool excludes = held->kind == Need::Kind::exclusive_lock || wanted.kind == Need::Kind::exclusive_lock;
      if (holder != &rank && overlaps && excludes && (held->is_sure || is_held_by_stuck_rank)) return holder;
    }
    return nullptr;
  }

  /// A stuck rank without which the need cannot end, or null.
  const Snapshot* holder_up(const Snapshot& rank, const Need& need) {
    using enum Need::Kind;
    if (need.kind == collective) return absent_from(need.comm, need.number);
    if (need.kind == shared_lock || need.kind == exclusive_lock) return lock_holder(rank, need);
    if (!counts_messages_on(rank, need.comm)) return nullptr;
    return need.kind == send ? absent_receiver(rank, need) : silent_sender(rank, need);
  }

  Edge edge_of(const Snapshot& rank) {
    if (const Record& call = rank.head.stall.awaited; is_stalled(rank)) {
      if (const Snapshot* absent = absent_from(call.comm, call.number)) return {absent};
    }
    const Wait& wait = rank.wait;
    Edge first;
    for (const Need& need : wait.needs) {
      const Edge edge{holder_up(rank, need), &need};
      if (edge.to != nullptr && wait.head.until != Until::one) return edge;
      if (edge.to == nullptr && wait.head.until == Until::one) return {};
      if (wait.head.until == Until::both && need.kind == Need::Kind::receive && !has_message(rank.head.rank, need))
        return {};
      if (first.to == nullptr && edge.to != nullptr) first = edge;
    }
    return first;
  }

  /// Or a path that ends at a rank in MPI_Finalize.
  std::vector<const Snapshot*> cycle_from(const Snapshot* rank) {
    std::vector<const Snapshot*> path;
    std::set<const Snapshot*> seen;
    for (; rank != nullptr && seen.insert(rank).second; rank = edge_of(*rank).to) path.push_back(rank);
    if (rank != nullptr) path.erase(path.begin(), std::ranges::find(path, rank));
    return path;
  }

  void add_members(const Record& call, Finding& finding, std::set<int>& named) const {
    for (const auto& [number, rank] : stuck_) {
      const Record& own = rank->head.stall.awaited;
      if (own.comm == call.comm && own.number == call.number && named.insert(number).second)
        finding.participants.push_back({rank, own});
    }
  }

  void add_near_misses(const Snapshot& rank, const Need& receive, Finding& finding) {
    for (const auto& [sender, send, received] : unreceived_[rank.head.rank]) {
      const int differences = (send->comm != receive.comm) +
                              (receive.peer != any && receive.peer != sender->head.rank) +
                              (receive.tag != any && receive.tag != send->tag);
      if (differences == 1 && send->tag >= 0 && receive.tag >= any && finding.near_misses.size() < most_near_misses)
        finding.near_misses.push_back({sender, *send, receive});
    }
  }

  std::map<int, const Snapshot*> stuck_;
  std::map<int, std::vector<Unreceived>> unreceived_;  ///< by receiver
  std::map<std::uint64_t, Members> comms_;
};

}  // namespace

std::optional<Finding> find_deadlock(std::span<const Snapshot> snapshots) { return WaitForGraph(snapshots).find(); }

}  // namespace tutti::check
