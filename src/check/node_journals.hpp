#pragma once

#include <chrono>

#include "check/journal.hpp"

namespace tutti::check {

using Clock = std::chrono::steady_clock;

/// The journals of a node's ranks, and what those agree on about reports. It lies in memory that they share.
class NodeJournals {
 public:
  static std::size_t bytes_for(int ranks) { return sizeof(Head) + ranks * sizeof(Journal); }

  /// Enters a rank into zeroed memory of `bytes_for` all that will come.
  NodeJournals(std::byte* memory, int rank);

  int rank() const { return own_->rank; }
  Journal& own() const { return *own_; }
  std::span<const Journal> journals() const { return {first_, head_->arrivals}; }
  bool is_first() const { return own_ == first_; }

  std::vector<Snapshot> snapshots(std::size_t most_records = Journal::trail_length) const;

  /// A right that the first rank to ask gets, in each of a rising series of rounds. That rank may be on another node.
  class Claim {
   public:
    /// Whether the right is newly this rank's.
    bool take(std::uint32_t round, int rank);
    std::uint32_t round() const { return word_ >> 32; }
    int holder() const { return static_cast<int>(word_ & UINT32_MAX); }

   private:
    std::atomic<std::uint64_t> word_;
  };

  struct alignas(Journal) Head {
    std::atomic<std::size_t> arrivals;
    std::atomic<int> node;    ///< its number among the job's
    std::atomic<bool> alarm;  ///< the journals show an error
    Claim error_report;       ///< it has one round
    Claim hang_report;
    std::atomic<Clock::time_point> last_hang_report;
    std::atomic<Clock::time_point> last_query;
    std::atomic<std::uint64_t> last_answered;  ///< the query for which a rank has spoken for the node
  };
  Head& head() const { return *head_; }

 private:
  Head* head_;
  Journal* first_;
  Journal* own_;
};

}  // namespace tutti::check
