#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include "check/collector.hpp"
#include "check/report.hpp"

namespace tutti::check {

/// The exit status of a job that the checker stops.
inline constexpr int stopped_status = 3;

/// A thread's wait for the other members of a collective call, or in a call whose Record has only a site.
struct PendingWait {
  const Record* call = nullptr;  ///< null while the thread is not waiting
  std::span<const int> members;
  bool blocks = false;  ///< the thread does nothing else until the members arrive

  // Only the checker uses these. `is_shown` means that the wait is in the journal.
  bool is_shown = false;
  Clock::time_point start{};
  Clock::duration next_query{};
};

/// Decides when the ranks' journals are compared, and ensures that a job gets one error report. Thread-safe.
///
/// A **monitor thread** in each node's first rank compares that node's journals, and never calls the MPI. A rank asks
/// for the other nodes' journals when the fingerprints of its call differ, or when it has waited long.
class Checker {
 public:
  struct Options {
    int job_size = 1;
    std::chrono::seconds hang_after{};  ///< a wait this long gets a warning; 0 for never
    Vocabulary vocabulary;
    std::function<bool()> is_only_thread;
    std::function<void()> abort;  ///< ends the job through MPI_Abort
  };

  /// `transport` spans the job and is the checker's alone. It must have `probe` and synchronous sends.
  Checker(const NodeJournals& node_journals, JournalWriter& journal_writer, Transport& transport, Options options);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker() { close(); }

  /// Starts the monitor thread. All ranks of the node must have constructed their NodeJournals.
  void open();

  /// A thread that waits calls this repeatedly, with its pending wait or null. It answers other nodes' queries.
  void poll(PendingWait* pending_wait);

  /// Ends a pending wait.
  void release(PendingWait& pending_wait) {
    if (pending_wait.is_shown) [[unlikely]]
      journal_writer_.stall({}, false);
    pending_wait.call = nullptr;
  }

  /// Reports an error that is certain, and stops the job. `cause` is printed if the journals do not show the error.
  [[noreturn]] void stop_job(const Record& call, const std::string& cause);

  /// Reports an error among this rank's threads and stops the job, without querying other ranks.
  [[noreturn]] void stop_job_alone(const std::string& cause, std::vector<Participant> participants);

  /// Prints faults that have not stopped the job.
  void warn(std::span<const Notice> notices) const;

  bool is_only_thread() const { return options_.is_only_thread(); }

  /// Ends the monitor thread.
  void close();

  /// Discards the checker's messages until none is in flight, after which the transport may be closed. Collective over
  /// the job, and the last call to the checker.
  void drain() { collector_.drain(); }

 private:
  void monitor();
  void query_other_nodes(PendingWait& pending_wait, Clock::duration waited);
  void warn_of_hang(const PendingWait& pending_wait, Clock::duration waited);
  [[noreturn]] void wait_for_abort(bool serves);
  void let_lower_nodes_go_first() const;
  void print_finding(const Finding& finding) const;

  const NodeJournals& node_journals_;
  JournalWriter& journal_writer_;
  Collector collector_;
  Options options_;
  std::atomic<Clock::time_point> next_service_{};
  std::mutex mutex_;
  std::condition_variable closed_;
  bool is_closed_ = false;
  std::thread monitor_;
};

}  // namespace tutti::check
