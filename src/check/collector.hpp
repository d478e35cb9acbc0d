#pragma once

#include <mutex>

#include "check/messenger.hpp"
#include "check/node_journals.hpp"

namespace tutti::check {

/// Gathers snapshots of all journals of a job. Those of this node are read from shared memory. Every rank of the other
/// nodes is sent a query, and the first of a node to read it answers for all, so a node is silent only if none of its
/// ranks polls. Thread-safe.
class Collector {
 public:
  Collector(const NodeJournals& node_journals, Transport& transport, int job_size);

  enum class Purpose : std::uint8_t { routine, hang_report, error_report };

  bool spans_nodes() const { return std::ssize(node_journals_.journals()) < job_size_; }

  /// Answers the queries that have arrived, unless another thread is using the collector.
  void serve();

  /// Returns the snapshots that arrive within the timeout. For a report this rank must hold the right to report on its
  /// node (NodeJournals::Claim), and each answering node grants it that right too. Empty if a node has granted it to a
  /// lower rank, which will report instead.
  std::optional<std::vector<Snapshot>> gather(Purpose purpose, Clock::duration timeout);

  /// As `Messenger::drain`. No other thread may use the collector any more.
  void drain() { messenger_.drain(node_journals_.rank(), job_size_); }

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
  std::vector<std::uint8_t> unanswered_;  ///< routine queries, by rank
};

}  // namespace tutti::check
