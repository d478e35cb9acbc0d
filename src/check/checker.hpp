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
struct Vigil {
  const Record* call = nullptr;  ///< null while there is none
  std::span<const int> members;
  bool blocks = false;  ///< the thread does nothing else until they come

  // The court's.
  bool is_shown = false;
  Clock::time_point start{};
  Clock::duration next_inquiry{};
};

/// Decides when testimonies are judged, and sees to it that a job gets one report. Thread-safe.
///
/// A thread of each node's first rank, the **watcher**, judges that node's journals. It makes no call of the host.
/// Other nodes' are asked for by a rank whose vote has failed, or that has waited long.
class Court {
 public:
  struct Options {
    int job_size = 1;
    std::chrono::seconds hang_after{};  ///< 0 for never
    Vocabulary vocabulary;
    std::function<bool()> is_only_thread;
    std::function<void()> abort;  ///< ends the job through the host
  };

  Court(const Archive& archive, Scribe& scribe, Post& post, Options options);
  Court(const Court&) = delete;
  Court& operator=(const Court&) = delete;
  ~Court() { adjourn(); }

  /// Starts the watcher, once all ranks have entered the archive.
  void open();

  /// To be called again and again by a thread that waits, with its vigil if it has one.
  void attend(Vigil* vigil);

  /// Ends a vigil.
  void release(Vigil& vigil) {
    if (vigil.is_shown) [[unlikely]]
      scribe_.stall({}, false);
    vigil.call = nullptr;
  }

  /// Stops the job, in which an error is certain. `cause` stands in if the journals do not show it.
  [[noreturn]] void prosecute(const Record& call, const std::string& cause);

  /// Stops the job for an error of this rank's threads, without asking anyone.
  [[noreturn]] void denounce(const std::string& cause, std::vector<Party> parties);

  /// Ends the watcher.
  void adjourn();

 private:
  void watch();
  void look_abroad(Vigil& vigil, Clock::duration waited);
  void tell_of_hang(const Vigil& vigil, Clock::duration waited);
  [[noreturn]] void stand_by(bool serves);
  void let_lower_nodes_go_first() const;
  void pronounce(const Finding& finding) const;

  const Archive& archive_;
  Scribe& scribe_;
  Inquiry inquiry_;
  Options options_;
  std::atomic<Clock::time_point> next_service_{};
  std::mutex mutex_;
  std::condition_variable adjourned_;
  bool is_adjourned_ = false;
  std::thread watcher_;
};

}  // namespace tutti::check
