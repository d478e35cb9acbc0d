#include "mpi/face/requests/backlog.hpp"

#include <algorithm>

namespace tutti::mpi {
namespace {

auto fitting(const Pattern& pattern) {
  return [&](const Matched& matched) {
    return matched.comm == pattern.comm && matched.serial == pattern.serial &&
           (pattern.source == MPI_ANY_SOURCE || pattern.source == matched.status.MPI_SOURCE) &&
           (pattern.tag == MPI_ANY_TAG || pattern.tag == matched.status.MPI_TAG);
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

bool UnexpectedQueue::may_be_rts(const MPI_Status& status, const Addresses& addresses) const {
  return has_rts_messages_length(status) && carriers_.may_have_sent(addresses, status.MPI_SOURCE, status.MPI_TAG);
}

void UnexpectedQueue::fetch(const Pattern& pattern, const Addresses& addresses) {
  for (;;) {
    Matched matched{pattern.comm, pattern.serial};
    int found = 0;
    require(host.Improbe(pattern.source, MPI_ANY_TAG, pattern.comm, &found, &matched.message, &matched.status),
            "MPI_Improbe");
    if (found == 0) return;
    open(matched, addresses);
    waiting_.push_back(matched);
    if (matched.status.MPI_TAG == pattern.tag) return;
  }
}

void UnexpectedQueue::open(Matched& matched, const Addresses& addresses) {
  if (!may_be_rts(matched.status, addresses)) return;
  // A probe need not fill in all of a status.
  require(host.Mrecv(&matched.content, sizeof(RequestToSend), host.byte_type, &matched.message, &matched.status),
          "MPI_Mrecv");
  matched.message = host.null_message;
  if (const auto bytes = carriers_.length_of(matched.content)) set_length(matched.status, *bytes);
}

MPI_Message UnexpectedQueue::lend(const Matched& matched) {
  if (matched.message != host.null_message) return matched.message;
  const MPI_Message handle = private_comm_.make_message();
  lent_.emplace(handle, matched);
  return handle;
}

std::optional<Matched> UnexpectedQueue::redeem(MPI_Message& handle) {
  const auto entry = lent_.extract(handle);
  if (entry.empty()) return std::nullopt;
  PrivateComm::free_message(std::exchange(handle, host.null_message));
  return entry.mapped();
}

}  // namespace tutti::mpi
