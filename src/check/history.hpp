#pragma once

#include <optional>

#include "check/notice.hpp"

namespace tutti::check {

/// A rank's first messages and blocking collectives, in order, for as long as their matching cannot depend on timing.
/// One thread uses it at a time.
class History {
 public:
  static constexpr std::size_t unrecorded = SIZE_MAX;

  struct Event {
    Need need;
    std::size_t awaited = unrecorded;  ///< if set, the rank waits here for the message that this event has started
  };

  explicit History(int job_size);

  bool is_open() const { return events.size() < most_events_; }

  /// Returns the event's index.
  std::size_t add(const Need& need);
  void add_wait(std::size_t index);

  /// Ends the history before this event, or else here.
  void end(std::size_t index = unrecorded);

  std::vector<Event> events;

 private:
  std::size_t most_events_;
};

struct RankHistory {
  Snapshot rank;
  std::vector<History::Event> events;
};

/// Replays the histories of all ranks, in their order, as an MPI may that buffers nothing. Returns the calls that would
/// then wait for each other.
std::optional<Notice> find_need_for_buffering(std::span<const RankHistory> histories);

}  // namespace tutti::check
