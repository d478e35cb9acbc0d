#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "check/notice.hpp"

namespace tutti::check {

/// Counts a rank's messages by communicator, peer and class of tag, and keeps the types that they have had. One thread
/// uses it at a time.
class Traffic {
 public:
  void open(std::uint64_t comm) {
    if (!has_given_up_) comms_[comm];
  }
  /// Its counts stay until some more have been closed.
  void close(std::uint64_t comm);

  /// Returns its number.
  std::uint64_t add_send(const Need& send);
  void cancel_send(const Need& send);
  /// `receive` has the message's source and tag. Its amount is empty unless the message has filled whole elements.
  void add_receive(const Need& receive);

  /// For a message that cannot be counted, after which no count can be trusted.
  void give_up();
  std::size_t size() const { return size_; }

  /// Enters the counts.
  void describe(Wait& wait) const;

  /// What each receiver needs for `compare`. `own` is this rank's.
  std::map<int, std::vector<std::byte>> messages_to_receivers(const Snapshot& own) const;

  /// Finds the messages of one sender that this rank has not received, or has received as another type. `pending` are
  /// its receives that have not ended.
  void compare(const Snapshot& own, std::span<const std::byte> from_sender, std::span<const Need> pending,
               Notices& notices) const;

 private:
  struct Entry {
    MessageCount count;
    /// The first with each type hash. One with the hash 0 stands for all further.
    std::vector<Need> sends;
    std::vector<Need> receives;
  };

  using Entries = std::unordered_map<std::uint64_t, Entry>;

  /// Null if its communicator is not counted.
  Entry* entry_for(const Need& need);

  std::unordered_map<std::uint64_t, Entries> comms_;
  std::deque<std::uint64_t> closed_;
  std::size_t size_ = 0;
  bool has_given_up_ = false;
};

}  // namespace tutti::check
