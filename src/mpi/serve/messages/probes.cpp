#include "mpi/serve/messages/probes.hpp"

#include "mpi/serve/messages/closing.hpp"

namespace tutti::mpi {

Result serve_probe_on_node(DecodedCall& call) {
  const Signature& at = call.signature;
  p2p::Endpoint& endpoint = node_messages->endpoint;
  const MessageRoute route(call, runtime->message_comms->find(call.comm));
  if (!route.is_within_node()) close_inbox(call.comm, *route.comm);
  const p2p::Envelope pattern = route.pattern(call);

  // Making a handle calls the MPI, which is best done without the lock.
  MessageHandle handle = at.message >= 0 ? node_messages->matched.take_handle() : abi.null_message;
  const ScopeExit put_back([&] {
    if (handle != abi.null_message) node_messages->matched.put_back(handle);
  });
  bool is_declined = false;
  const auto has_ended = [&] {
    const progress::Progress::Lock lock(runtime->progress);
    p2p::Unexpected* message = endpoint.probe(pattern);
    // Another thread may close the inbox while this one waits.
    if (message == nullptr) return is_declined = meets_closed_inbox(call, route);
    write_status(*message, call.status());
    if (at.message < 0) return true;
    endpoint.reserve(*message);
    node_messages->matched.put(handle, {message, call.comm});
    call.handles<MessageHandle>(at.message).set(0, std::exchange(handle, abi.null_message));
    return true;
  };

  bool is_found = false;
  {
    const progress::Progress::Lock lock(runtime->progress);
    is_found = has_ended() || (at.mode == Mode::blocking ? spin_until(route.source, has_ended) : poll_until(has_ended));
    end_polling();
  }
  if (at.mode == Mode::blocking && !is_found) {
    runtime->progress.wait_until(true, has_ended, [&](LongWait& wait) {
      route.source >= 0 ? void(wait.peers[route.source] = true) : void(wait.takes_any_source = true);
      wait.tag = pattern.tag;
    });
  }
  if (is_declined) return Result::declined;
  if (at.flag >= 0) *call.pointer<int>(at.flag) = is_found;
  return Result::ok;
}

}  // namespace tutti::mpi
