#pragma once

#include "mpi/call/decoded_call.hpp"
#include "mpi/runtime/node_messages.hpp"

namespace tutti::mpi {

/// Where the peers of a send, a receive or a probe are. Each is a rank on the node, or one of the constants.
struct MessageRoute {
  static constexpr int far = Addresses::elsewhere;
  static constexpr int nobody = -2;  ///< MPI_PROC_NULL, or the call has no such half
  static constexpr int anyone = -3;
  static constexpr int invalid = -4;  ///< the rank or the tag, which the MPI will report

  [[gnu::always_inline]] MessageRoute(const DecodedCall& call, const MessageComm* its_comm) : comm(its_comm) {
    if (comm == nullptr || comm->context == 0) [[unlikely]] {
      destination = invalid;
      return;
    }
    const Signature& at = call.signature;
    if (at.send.peer >= 0) destination = locate(call.integer(at.send.peer), call.integer(at.send.tag), false);
    if (at.receive.peer >= 0) source = locate(call.integer(at.receive.peer), call.integer(at.receive.tag), true);
  }

  /// Whether the call may concern Tutti's messages. If not, it is wholly the MPI's.
  [[gnu::always_inline]] bool touches_node() const {
    return destination != invalid && source != invalid && (destination >= 0 || source >= 0 || source == anyone);
  }

  /// Whether no part of it is the MPI's, unless its communicator has been closed.
  [[gnu::always_inline]] bool is_within_node() const {
    return destination != far && source != far && (source != anyone || comm->is_on_node);
  }

  [[gnu::always_inline]] p2p::Envelope sent_envelope(const DecodedCall& call) const {
    return {comm->context, comm->rank, call.integer(call.signature.send.tag)};
  }

  [[gnu::always_inline]] p2p::Envelope pattern(const DecodedCall& call) const {
    const int tag = call.integer(call.signature.receive.tag);
    return {comm->context, source == anyone ? p2p::any : call.integer(call.signature.receive.peer),
            tag < 0 ? p2p::any : tag};
  }

  const MessageComm* comm;
  int destination = nobody;
  int source = nobody;

 private:
  [[gnu::always_inline]] int locate(int peer, int tag, bool receives) const {
    if (static_cast<unsigned>(tag) > node_messages->highest_tag && !(receives && tag == abi.any_tag)) [[unlikely]]
      return invalid;
    if (static_cast<unsigned>(peer) < static_cast<unsigned>(comm->size)) [[likely]]
      return comm->addresses->node_rank(peer);
    return receives && peer == abi.any_source ? anyone : peer == abi.proc_null ? nobody : invalid;
  }
};

}  // namespace tutti::mpi
