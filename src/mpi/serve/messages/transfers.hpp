#pragma once

#include "mpi/serve/messages/route.hpp"
#include "mpi/serve/messages/waiting.hpp"

// Sends and receives whose peers are on the node.
namespace tutti::mpi {

/// Any decoded and valid call whose route touches the node. It declines if the MPI is to have the call after all.
Result serve_transfer(DecodedCall& call);

/// Runs a call as nonblocking ones, of which each may be Tutti's or the MPI's. A blocking one then polls.
Result transfer_by_halves(DecodedCall& call);

/// Whether a receiver has closed the communicator, so that a half of the call goes to the MPI. It needs the lock.
[[gnu::always_inline]] inline bool meets_closed_inbox(const DecodedCall& call, const MessageRoute& route) {
  if (route.comm->is_on_node) [[likely]]
    return false;
  p2p::Endpoint& endpoint = node_messages->endpoint;
  const std::uint64_t context = route.comm->context;
  if (route.destination >= 0 && endpoint.is_closed(context, route.destination)) {
    endpoint.wake(route.destination);
    return true;
  }
  // What came before the closing is still in Tutti, and is earlier than all that the MPI has of the same sender.
  return route.source != MessageRoute::nobody && endpoint.is_closed(context, endpoint.rank()) &&
         endpoint.probe(route.pattern(call)) == nullptr;
}

inline constexpr progress::Completion completion_from_nobody(int proc_null, int any_tag) {
  return {.has_message = true, .source = proc_null, .tag = any_tag};
}

/// Starts the send half of a call. Null if it has ended already.
[[gnu::always_inline]] inline progress::Owned<p2p::Send> start_send(DecodedCall& call, const MessageRoute& route) {
  p2p::Endpoint& endpoint = node_messages->endpoint;
  const Signature& at = call.signature;
  call.path = {Path::Kind::eager};
  if (at.send_mode != p2p::SendMode::synchronous &&
      endpoint.try_send(route.destination, route.sent_envelope(call), call.data.send.first)) [[likely]]
    return nullptr;
  const bool replaces = call.data.in_place;
  const Presence presence = at.mode != Mode::blocking || replaces                          ? Presence::leaves
                            : at.receive.peer >= 0 && route.source != MessageRoute::nobody ? Presence::exchanges
                                                                                           : Presence::stays;
  progress::Owned<p2p::Send> send =
      endpoint.make_send(route.destination, route.sent_envelope(call), Buffer(call.data.send.first),
                         replaces ? p2p::SendMode::copied : at.send_mode, presence);
  send->start();
  if (!send->is_eager()) call.path = {Path::Kind::rendezvous};
  return send;
}

/// A blocking call, or MPI_Isend or MPI_Irecv in any mode, whose route is within the node. It declines if it meets a
/// closed inbox. Throws Error.
[[gnu::always_inline]] inline Result transfer_within_node(DecodedCall& call, const MessageRoute& route) {
  const Signature& at = call.signature;
  NodeMessages& messages = *node_messages;
  p2p::Endpoint& endpoint = messages.endpoint;
  const progress::Progress::Lock lock(runtime->progress);
  if (at.send_mode == p2p::SendMode::buffered &&
      std::cmp_greater(call.data.send.first.bytes, messages.attached_bytes.load()) &&
      !endpoint.buffered_sends().has_own_buffer(route.comm->context))
    return Result::bad_buffer;
  if (meets_closed_inbox(call, route)) return Result::declined;

  if (progress::Completion completion;
      at.mode == Mode::blocking && at.send.peer < 0 && route.source >= 0 &&
      endpoint.try_receive(route.source, route.pattern(call), call.data.receive.first, completion)) {
    write_status(completion, call.status());
    end_polling();
    return Result::ok;
  }

  progress::Owned<p2p::Receive> receive;
  progress::Owned<p2p::Send> send;
  if (at.receive.peer >= 0 && route.source != MessageRoute::nobody)
    receive = endpoint.make_receive(route.pattern(call), call.data.receive.first);
  // A peer gets its message sooner if the send comes first, but a rank's own needs no copy if the receive does.
  const bool receives_first = at.send.peer < 0 || (route.destination == endpoint.rank() && !call.data.in_place);
  if (receive && receives_first) endpoint.start(*receive);
  if (at.send.peer >= 0 && route.destination >= 0) send = start_send(call, route);
  if (receive && !receives_first) endpoint.start(*receive);

  if (at.mode == Mode::nonblocking) {
    if (at.send.peer < 0) {
      if (endpoint.has_transfers()) [[unlikely]]
        endpoint.leave();
      call.operation = std::move(receive);
    } else if (send) {
      call.operation = std::move(send);
    } else if (messages.sent != abi.null_request) {
      call.request().set(0, messages.sent);
    } else {
      call.operation = endpoint.make_finished_send();
    }
    return Result::ok;
  }

  if (!receive && !send && at.receive.peer < 0) return Result::ok;
  Result result = Result::ok;
  if (receive) {
    await(*receive, route.source);
    write_status(receive->completion, call.status());
    result = receive->completion.result;
    if (receive->is_passive) [[likely]]
      endpoint.put_back(*receive.release());
  } else if (at.receive.peer >= 0) {
    write_status(completion_from_nobody(abi.proc_null, abi.any_tag), call.status());
  }
  if (send) await(*send, -1);
  end_polling();
  return result;
}

}  // namespace tutti::mpi
