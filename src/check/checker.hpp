#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include "check/collector.hpp"
#include "check/report.hpp"

namespace tutti::check {

/// The exit status of a job that the checker stops.
inline constexpr int stopped_status = 3;

/// One wait for the other members of a call.
struct PendingWait {
  const Record* call = nullptr;  ///< null while there is none
  std::span<const int> members;
  bool blocks = false;  ///< the thread does nothing else until they come

  // The checker's.
  bool is_shown = false;
  Clock::time_point start{};
  Clock::duration next_query{};
};

/// Decides when snapshots are judged, and sees to it that a job gets one report. Thread-safe.
///
/// A thread of each node's first rank, the **watcher**, judges that node's journals. It makes no call of the host.
/// Other nodes' are asked for by a rank whose vote has failed, or that has waited long.
class Checker {
 public:
  struct Options {
    int job_size = 1;
    std::chrono::seconds hang_after{};  ///< 0 for never
    Vocabulary vocabulary;
    std::function<bool()> is_only_thread;
    std::function<void()> abort;  ///< ends the job through the host
  };

  /// `transport` spans the job and is the checker's alone. It must have `probe` and synchronous sends.
  Checker(const NodeJournals& node_journals, JournalWriter& journal_writer, Transport& transport, Options options);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker() { close(); }

  /// Starts the watcher, once all ranks have entered the journals of the node.
  void open();

  /// To be called again and again by a thread that waits, with its pending wait if it has one.
  void poll(PendingWait* pending_wait);

  /// Ends a pending wait.
  void release(PendingWait& pending_wait) {
    if (pending_wait.is_shown) [[unlikely]]
      journal_writer_.stall({}, false);
    pending_wait.call = nullptr;
  }

  /// Stops the job, in which an error is certain. `cause` stands in if the journals do not show it.
  [[noreturn]] void stop_job(const Record& call, const std::string& cause);

  /// Stops the job for an error of this rank's threads, without asking anyone.
  [[noreturn]] void stop_job_alone(const std::string& cause, std::vector<Participant> participants);

  /// Ends the watcher.
  void close();

  /// Discards the checker's messages until none is in flight, after which the transport may be closed. Collective over
  /// the job, and the last call to the checker.
  void drain() { collector_.drain(); }

 private:
  void watch();
  void look_other_nodes(PendingWait& pending_wait, Clock::duration waited);
  void tell_of_hang(const PendingWait& pending_wait, Clock::duration waited);
  [[noreturn]] void stand_by(bool serves);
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
  std::thread watcher_;
};

}  // namespace tutti::check
