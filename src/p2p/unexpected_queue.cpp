#include "p2p/unexpected_queue.hpp"

#include <algorithm>
#include <new>

#include "base/assert.hpp"

namespace tutti::p2p {
namespace {

/// Messages up to this length all get this much room, and their memory is used again.
constexpr std::size_t short_bytes = 32;
constexpr int most_spares = 1024;
/// A shorter search costs less than keeping its place does.
constexpr int least_passed_to_keep = 64;

}  // namespace

UnexpectedQueue::~UnexpectedQueue() {
  for (const List& list : lists_) {
    for (Unexpected* message = list.first; message != nullptr;)
      ::operator delete(std::exchange(message, message->later));
  }
  while (spares_ != nullptr) ::operator delete(std::exchange(spares_, spares_->later));
}

Unexpected& UnexpectedQueue::make(const Envelope& envelope, int sender, const Control& control) {
  const std::size_t room = std::max<std::size_t>(control.protocol == Protocol::stream ? control.value : 0, short_bytes);
  const bool has_spare = room == short_bytes && spares_ != nullptr;
  void* memory = has_spare ? std::exchange(spares_, spares_->later) : ::operator new(sizeof(Unexpected) + room);
  spare_count_ -= has_spare;
  bytes_ += sizeof(Unexpected) + room;
  return *new (memory) Unexpected{{envelope}, sender, narrow<std::uint32_t>(room), control};
}

void UnexpectedQueue::discard(Unexpected& message) {
  bytes_ -= sizeof(Unexpected) + message.room_bytes;
  if (message.room_bytes > short_bytes || spare_count_ == most_spares) return ::operator delete(&message);
  message.later = std::exchange(spares_, &message);
  ++spare_count_;
}

void UnexpectedQueue::add(Unexpected& message) {
  queues_.push(message);
  List& list = list_of(message.envelope.context);
  message.earlier = std::exchange(list.last, &message);
  (message.earlier != nullptr ? message.earlier->later : list.first) = &message;
  ++count_;
}

void UnexpectedQueue::remove(Unexpected& message) {
  queues_.remove(message);
  if (message.may_end_search) {
    for (Search& search : searches_) {
      if (search.last_passed != &message) continue;
      search.last_passed = message.earlier;
      if (message.earlier != nullptr) message.earlier->may_end_search = true;
    }
  }
  List& list = list_of(message.envelope.context);
  (message.earlier != nullptr ? message.earlier->later : list.first) = message.later;
  (message.later != nullptr ? message.later->earlier : list.last) = message.earlier;
  --count_;
}

Unexpected* UnexpectedQueue::find(const Envelope& pattern) {
  if (!pattern.has_wildcard()) return queues_.find(pattern);
  Search& search = searches_[pattern.hash() >> 56];
  const bool resumes = search.last_passed != nullptr && search.pattern == pattern;
  const List& list = list_of(pattern.context);
  Unexpected* message = resumes ? search.last_passed->later : list.first;
  int passed = 0;
  for (; message != nullptr && !pattern.matches(message->envelope); message = message->later) ++passed;
  if (passed >= least_passed_to_keep) {
    search = {pattern, message != nullptr ? message->earlier : list.last};
    search.last_passed->may_end_search = true;
  }
  return message;
}

// Earlier sends that are done may have had the same id.
Unexpected* UnexpectedQueue::find_send(const Envelope& envelope, std::uint64_t send_id) {
  Unexpected* latest = nullptr;
  for (Unexpected* message = queues_.find(envelope); message != nullptr; message = message->next_alike) {
    if (message->control.send_id == send_id) latest = message;
  }
  return latest;
}

}  // namespace tutti::p2p
