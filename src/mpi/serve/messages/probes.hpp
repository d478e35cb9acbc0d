#pragma once

#include "mpi/serve/messages/transfers.hpp"

namespace tutti::mpi {

/// Any valid probe whose route touches the node. It declines if the MPI is to have the call after all.
Result serve_probe_on_node(DecodedCall& call);

[[gnu::always_inline]] inline void write_status(const p2p::Unexpected& message, Statuses status) {
  write_status(
      {.has_message = true, .source = message.envelope.source, .tag = message.envelope.tag, .bytes = message.bytes()},
      status);
}

/// Looks for a message, and polls until there is nothing to do. It needs the lock, which it may give up for a moment
/// if it finds none.
[[gnu::always_inline]] inline p2p::Unexpected* look_for(const p2p::Envelope& pattern) {
  p2p::Unexpected* message = nullptr;
  const auto is_found = [&] { return (message = node_messages->endpoint.probe(pattern)) != nullptr; };
  if (!is_found()) poll_until(is_found);
  return message;
}

/// MPI_Iprobe on a communicator within the node.
[[gnu::always_inline]] inline Result iprobe_within_node(DecodedCall& call, const MessageRoute& route) {
  const progress::Progress::Lock lock(runtime->progress);
  const p2p::Unexpected* message = look_for(route.pattern(call));
  *call.pointer<int>(call.signature.flag) = message != nullptr;
  if (message != nullptr) write_status(*message, call.status());
  end_polling();
  return Result::ok;
}

}  // namespace tutti::mpi
