#include "mpi/face/check/host_post.hpp"

#include <algorithm>

#include "base/waiter.hpp"

namespace tutti::mpi {

HostPost::HostPost() { require(host.Comm_dup(MPI_COMM_WORLD, &comm_), "MPI_Comm_dup"); }

bool HostPost::Transit::has_ended() {
  int ended = 0;
  host.Test(&request, &ended, MPI_STATUS_IGNORE);
  return ended != 0;
}

/// A synchronous send has ended only once its receiver knows of it, which `close` relies on.
void HostPost::send(Message message) {
  auto& [sent, request] = outgoing_.emplace_back(Transit{std::move(message)});
  host.Issend(sent.bytes.data(), static_cast<int>(sent.bytes.size()), host.byte_type, sent.peer, 0, comm_, &request);
}

std::optional<check::Post::Message> HostPost::receive() {
  outgoing_.remove_if([](Transit& transit) { return transit.has_ended(); });
  MPI_Status status{};
  for (int has_come = 0; host.Iprobe(MPI_ANY_SOURCE, 0, comm_, &has_come, &status), has_come != 0;) {
    int bytes = 0;
    host.Get_count(&status, host.byte_type, &bytes);
    auto& [message, request] = incoming_.emplace_back(Transit{{status.MPI_SOURCE, std::vector<std::byte>(bytes)}});
    host.Irecv(message.bytes.data(), bytes, host.byte_type, message.peer, 0, comm_, &request);
  }
  const auto whole = std::find_if(incoming_.begin(), incoming_.end(), [](Transit& each) { return each.has_ended(); });
  if (whole == incoming_.end()) return std::nullopt;
  Message message = std::move(whole->message);
  incoming_.erase(whole);
  return message;
}

void HostPost::close() {
  Waiter waiter({.oversubscribed = true});
  waiter.until([&] { return !receive() && outgoing_.empty(); });
  Transit barrier;
  host.Ibarrier(comm_, &barrier.request);
  waiter.until([&] { return !receive() && barrier.has_ended() && incoming_.empty(); });
  host.Comm_free(&comm_);
}

}  // namespace tutti::mpi
