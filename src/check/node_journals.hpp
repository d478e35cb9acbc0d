#pragma once

#include "check/journal.hpp"

namespace tutti::check {

/// The journals of a node's ranks and their common state about reports, in memory that they share.
class NodeJournals {
 public:
  static std::size_t bytes_for(int ranks) { return sizeof(Head) + ranks * sizeof(Journal); }

  /// Takes the next free journal for `rank`. `memory` starts zeroed, and has `bytes_for` all ranks of the node.
  NodeJournals(std::byte* memory, int rank);

  int rank() const { return own_->rank; }
  Journal& own() const { return *own_; }
  std::span<const Journal> journals() const { return {first_, head_->arrivals}; }
  bool is_first() const { return own_ == first_; }

  std::vector<Snapshot> snapshots(std::size_t most_records = Journal::trail_length) const;

  /// The right to print a report. In each round, numbered upwards, the first rank to ask gets it. That rank may be on
  /// another node.
  class Claim {
   public:
    /// Gives the right to `rank` and returns true, unless this round or a later one already has a holder.
    bool take(std::uint32_t round, int rank);
    std::uint32_t round() const { return word_ >> 32; }
    int holder() const { return static_cast<int>(word_ & UINT32_MAX); }

   private:
    std::atomic<std::uint64_t> word_;
  };

  struct alignas(Journal) Head {
    std::atomic<std::size_t> arrivals;
    std::atomic<int> node;    ///< this node's number in the job
    std::atomic<bool> alarm;  ///< the monitor thread has found an error
    Claim error_report;       ///< has only round 1
    Claim hang_report;
    std::atomic<Clock::time_point> last_hang_report;
    std::atomic<Clock::time_point> last_query;
    std::atomic<std::uint64_t> last_answered;  ///< the latest query that got this node's snapshots
  };
  Head& head() const { return *head_; }

 private:
  Head* head_;
  Journal* first_;
  Journal* own_;
};

}  // namespace tutti::check
