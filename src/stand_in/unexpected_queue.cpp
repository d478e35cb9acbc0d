#include "stand_in/unexpected_queue.hpp"

#include <algorithm>

#include "stand_in/stand_ins.hpp"

namespace tutti::mpi {
namespace {

auto fitting(const Pattern& pattern) {
  return [&](const Matched& matched) {
    return matched.comm == pattern.comm && matched.serial == pattern.serial &&
           (pattern.source == abi.any_source || pattern.source == matched.envelope.source) &&
           (pattern.tag == abi.any_tag || pattern.tag == matched.envelope.tag);
  };
}

}  // namespace

const Matched* UnexpectedQueue::find(const Pattern& pattern) const {
  const auto found = std::ranges::find_if(waiting_, fitting(pattern));
  return found != waiting_.end() ? &*found : nullptr;
}

std::optional<Matched> UnexpectedQueue::take(const Pattern& pattern) {
  const auto found = std::ranges::find_if(waiting_, fitting(pattern));
  if (found == waiting_.end()) return std::nullopt;
  const Matched matched = *found;
  waiting_.erase(found);
  return matched;
}

bool UnexpectedQueue::may_be_stand_in(const Completion& envelope, const Addresses& addresses) {
  return envelope.bytes == sizeof(StandIn) && stand_ins->may_get_stand_ins() && addresses.may_be_far(envelope.source);
}

void UnexpectedQueue::fetch(const Pattern& pattern, const Addresses& addresses) {
  for (;;) {
    Matched matched{pattern.comm, pattern.serial};
    Status status;
    int found = 0;
    require(native.Improbe(pattern.source, abi.any_tag, pattern.comm, &found, &matched.message, &status),
            "MPI_Improbe");
    if (found == 0) return;
    read_status(&status, matched.envelope);
    open(matched, addresses);
    waiting_.push_back(matched);
    if (matched.envelope.tag == pattern.tag) return;
  }
}

void UnexpectedQueue::open(Matched& matched, const Addresses& addresses) {
  matched.envelope.is_cancelled = false;  // a probe need not fill that in
  if (!may_be_stand_in(matched.envelope, addresses)) return;
  require(native.Mrecv(&matched.content, sizeof(StandIn), abi.byte_type, &matched.message, no_status()), "MPI_Mrecv");
  matched.message = abi.null_message;
  matched.envelope.bytes = carrier_.length_of(matched.content).value_or(sizeof(StandIn));
}

MessageHandle UnexpectedQueue::make_handle(const Matched& matched) {
  if (matched.message != abi.null_message) return matched.message;
  const MessageHandle handle = private_comm_.make_message();
  opened_.emplace(handle, matched);
  return handle;
}

Matched UnexpectedQueue::take(MessageHandle handle) {
  PrivateComm::free_message(handle);
  return opened_.extract(handle).mapped();
}

}  // namespace tutti::mpi
