#include "group/node_transport.hpp"

#include <mutex>

namespace tutti {

NodeTransport::NodeTransport(std::byte* memory, int rank, int ranks, bool oversubscribed)
    : endpoint_({memory, ranks}, rank, mutex_, {.oversubscribed = oversubscribed}) {
  if (!endpoint_.has_progress_thread()) throw Error("the system has refused a progress thread; raise `ulimit -u`");
}

void NodeTransport::send(const Transfer& transfer) {
  const std::scoped_lock lock(mutex_);
  const p2p::Envelope envelope{0, endpoint_.rank(), transfer.tag};
  pending_.push_back(
      {transfer, endpoint_.make_send(transfer.peer, envelope, {transfer.data.data(), transfer.data.size()}, {},
                                     Presence::leaves)});
  pending_.back().operation->start();
}

void NodeTransport::receive(const Transfer& transfer) {
  static_assert(any_rank == p2p::any);
  const std::scoped_lock lock(mutex_);
  pending_.push_back({transfer, endpoint_.make_receive({0, transfer.peer, transfer.tag},
                                                       {transfer.data.data(), transfer.data.size()})});
  pending_.back().operation->start();
}

void NodeTransport::poll(FunctionRef<void(const Completion&)> completed) {
  const std::scoped_lock lock(mutex_);
  endpoint_.catch_up();
  pending_.remove_if([&](const Pending& pending) {
    if (!pending.operation->test()) return false;
    const progress::Completion& end = pending.operation->completion;
    const std::size_t room = pending.transfer.data.size();
    const int peer = end.has_message ? end.source : pending.transfer.peer;
    if (end.result == Result::ok) {
      const std::size_t bytes = end.has_message ? end.bytes : room;
      completed({pending.transfer.id, peer, bytes, bytes == room});
    } else {
      const std::string failure = "rank " + std::to_string(peer) + " has sent more than the " + std::to_string(room) +
                                  " bytes that the receive has room for";
      completed({pending.transfer.id, peer, SIZE_MAX, false, failure});
    }
    return true;
  });
}

void NodeTransport::cancel(FunctionRef<bool(int)> is_selected) {
  const std::scoped_lock lock(mutex_);
  pending_.remove_if([&](const Pending& pending) {
    if (!is_selected(pending.transfer.id)) return false;
    if (!pending.operation->test()) pending.operation->abandon();
    return true;
  });
}

}  // namespace tutti
