#pragma once

#include "p2p/operations.hpp"

namespace tutti::p2p {

/// The receives that no message has matched. One with wildcards is filed under those, so a message has up to four
/// queues to look at, and sequence numbers tell which of their first receives was posted earliest.
class PostedQueue {
 public:
  [[gnu::always_inline]] void add(Receive& receive) {
    receive.sequence = ++last_sequence_;
    if (receive.envelope.has_wildcard()) [[unlikely]]
      count_wildcards(receive.envelope, 1);
    queues_.push(receive);
  }

  /// Removes the earliest receive that matches. Null if there is none.
  [[gnu::always_inline]] Receive* take(Envelope message) {
    Receive** link = wildcards_ == 0 ? &queues_.find(message) : find_among_wildcards(message);
    if (*link == nullptr) return nullptr;
    Receive& receive = queues_.pop(*link);
    receive.sequence = 0;
    return &receive;
  }

  void remove(Receive& receive) {
    if (receive.envelope.has_wildcard()) count_wildcards(receive.envelope, -1);
    queues_.remove(receive);
    receive.sequence = 0;
  }

  /// Removes those of one context, and returns them in their order.
  std::vector<Receive*> take_all(std::uint64_t context) {
    std::vector<Receive*> taken = queues_.items();
    std::erase_if(taken, [&](const Receive* receive) { return receive->envelope.context != context; });
    std::ranges::sort(taken, {}, &Receive::sequence);
    for (Receive* receive : taken) remove(*receive);
    return taken;
  }

 private:
  static constexpr int any_source = 1;
  static constexpr int any_tag = 2;

  void count_wildcards(const Envelope& envelope, int change) {
    by_wildcards_[(envelope.source == any ? any_source : 0) | (envelope.tag == any ? any_tag : 0)] += change;
    wildcards_ += change;
  }

  /// The caller takes what this finds.
  [[gnu::noinline]] Receive** find_among_wildcards(Envelope message) {
    Receive** earliest = &queues_.find(message);
    for (int kind = any_source; kind <= (any_source | any_tag); ++kind) {
      if (by_wildcards_[kind] == 0) continue;
      Receive*& first = queues_.find({message.context, (kind & any_source) != 0 ? any : message.source,
                                      (kind & any_tag) != 0 ? any : message.tag});
      if (first != nullptr && (*earliest == nullptr || first->sequence < (*earliest)->sequence)) earliest = &first;
    }
    if (*earliest != nullptr && (*earliest)->envelope.has_wildcard()) count_wildcards((*earliest)->envelope, -1);
    return earliest;
  }

  KeyedQueues<Receive> queues_;
  std::uint64_t last_sequence_ = 0;
  int wildcards_ = 0;
  std::array<int, 4> by_wildcards_{};
};

}  // namespace tutti::p2p
