#pragma once

#include <mutex>

#include "check/messenger.hpp"
#include "check/node_journals.hpp"

namespace tutti::check {

/// Gathers the snapshots of a job. Those of this node are at hand. For another, the first of its ranks that gets to
/// the query answers, so a node is silent only if none of them comes by. Thread-safe.
class Collector {
 public:
  Collector(const NodeJournals& node_journals, Transport& transport, int job_size);

  enum class Purpose : std::uint8_t { routine, hang_report, error_report };

  bool spans_nodes() const { return std::ssize(node_journals_.journals()) < job_size_; }

  /// Answers the queries that have come, unless another thread is at it.
  void serve();

  /// The snapshots that come in time. For a report this rank must hold its node's claim, which each node that answers
  /// then takes for it. Empty if one is held by a lower rank, which will report instead.
  std::optional<std::vector<Snapshot>> gather(Purpose purpose, Clock::duration patience);

  /// As `Messenger::drain`.
  void drain();

 private:
  struct Header;
  struct Answers;

  NodeJournals::Claim* claim_for(Purpose purpose) const;
  void read_messages(Answers* answers);
  void answer(int asker, Header query);

  const NodeJournals& node_journals_;
  Messenger messenger_;
  int job_size_;
  std::mutex mutex_;
  std::uint32_t queries_ = 0;
  std::vector<std::uint8_t> unanswered_;  ///< queries to each rank
};

}  // namespace tutti::check
