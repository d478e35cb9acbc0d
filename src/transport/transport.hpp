#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/collective.hpp"
#include "base/error.hpp"
#include "base/function_ref.hpp"

namespace tutti {

inline constexpr int any_rank = -1;

/// Nonblocking sends and receives of bytes between ranks. Messages with the same sender, receiver and tag match in
/// order. One thread uses a transport at a time, and any call may throw Error.
class Transport {
 public:
  /// One send or receive. Its buffer must stay until it has completed.
  struct Transfer {
    int peer;  ///< a rank of the job or process group; a receive may name `any_rank`
    int tag;
    std::span<std::byte> data;
    int id;  ///< the caller's, returned in the completion; transfers that share one may be reported in starting order
    bool is_synchronous = false;  ///< as MPI_Issend; only the MPI binding's transport honours it
  };

  struct Completion {
    int id;
    int peer;                  ///< never `any_rank`, unless the transfer has failed
    std::size_t bytes;         ///< the message's length; more than the buffer's, if a receive was truncated
    bool fits;                 ///< false if a received message is known to differ in length from its buffer
    std::string_view failure;  ///< empty on success; valid during the callback
  };

  /// A message that has arrived and that no receive has matched.
  struct Envelope {
    int peer;
    std::size_t bytes;
  };

  virtual ~Transport() = default;

  virtual void send(const Transfer& transfer) = 0;
  virtual void receive(const Transfer& transfer) = 0;

  /// Makes progress, and reports each completed transfer once. `completed` must not call the transport.
  virtual void poll(FunctionRef<void(const Completion&)> completed) = 0;

  /// Cancels all transfers as far as possible. None is reported afterwards, but a network may still use their buffers.
  virtual void abandon() {
    cancel([](int /*id*/) { return true; });
  }

  /// Says which collective the following transfers belong to. All ranks say the same.
  virtual void expect(Collective /*collective*/) {}

  // Only a process group (src/group) needs these two.

  /// As `abandon`, for the transfers whose ids are selected. A transport must override one of the two.
  virtual void cancel(FunctionRef<bool(int id)> /*is_selected*/) { throw Error("this transport cannot cancel"); }
  /// The peer of each pending transfer, for the text of a timeout.
  virtual std::vector<int> pending_peers() const { return {}; }

  /// As MPI_Improbe from any source: the next `receive` must be for this message. Only the checker needs it.
  virtual std::optional<Envelope> probe(int /*tag*/) { throw Error("this transport cannot probe"); }

  /// Whether the transport can run the MPI's own collectives, through the next two.
  virtual bool can_delegate() const { return false; }
  /// Chooses the ranks among which `delegate` runs, replacing any earlier choice. `index` is this rank's number among
  /// them, or negative if it is not one. Collective over the communicator.
  virtual void choose_delegates(int /*index*/) {}
  /// Runs the MPI's barrier, bcast or allreduce among those ranks, in place and with the current call's operator.
  virtual void delegate(Collective /*collective*/, std::span<std::byte> /*data*/, int /*root_index*/) {}
};

}  // namespace tutti
