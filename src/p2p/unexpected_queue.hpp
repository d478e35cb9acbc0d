#pragma once

#include <array>
#include <memory>

#include "p2p/keyed_queues.hpp"

namespace tutti::p2p {

/// A message that has come before its receive.
struct Unexpected : Keyed<Unexpected> {
  std::size_t bytes() const { return control.value; }
  /// If its protocol is `stream`, as that of an eager one is, all its data lies here.
  std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }

  int sender = 0;  ///< its rank on the node
  std::uint32_t room_bytes = 0;
  Control control;
  bool may_end_search = false;  ///< a Search may point to it
  // In order of arrival.
  Unexpected* earlier = nullptr;
  Unexpected* later = nullptr;
};

/// The unexpected messages. Each is filed under its envelope, and is on a list by arrival for receives with wildcards.
class UnexpectedQueue {
 public:
  UnexpectedQueue() = default;
  UnexpectedQueue(const UnexpectedQueue&) = delete;
  UnexpectedQueue& operator=(const UnexpectedQueue&) = delete;
  ~UnexpectedQueue();

  /// One that is not in the queue yet, with room for its data if that comes with it. Throws bad_alloc.
  Unexpected& make(const Envelope& envelope, int sender, const Control& control);
  /// Frees one that is not in the queue.
  void discard(Unexpected& message);

  void add(Unexpected& message);
  void remove(Unexpected& message);

  bool is_empty() const { return count_ == 0; }
  /// Of all that have been made and not discarded.
  std::size_t bytes() const { return bytes_; }

  /// The earliest that the envelope of a receive matches, or null.
  Unexpected* find(const Envelope& pattern);
  /// The message of this send, or null.
  Unexpected* find_send(const Envelope& envelope, std::uint64_t send_id);

 private:
  struct List {
    Unexpected* first = nullptr;
    Unexpected* last = nullptr;
  };

  /// How far a long search with a wildcard has come in vain, so that the next one with that pattern goes on from there.
  struct Search {
    Envelope pattern;
    Unexpected* last_passed = nullptr;
  };

  /// A list for each of a few classes of contexts, so that a flood on one communicator seldom slows down another.
  List& list_of(std::uint64_t context) { return lists_[Envelope{context}.hash() >> 56]; }

  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
  KeyedQueues<Unexpected> queues_;
  Unexpected* spares_ = nullptr;  ///< short ones, linked by `later`
  int spare_count_ = 0;
  std::array<List, 256> lists_;
  std::array<Search, 256> searches_;  ///< by the hash of the pattern
};

}  // namespace tutti::p2p
