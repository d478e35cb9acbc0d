#pragma once

#include "mpi/runtime/runtime.hpp"
#include "p2p/endpoint.hpp"

namespace tutti::mpi {

/// The messages that MPI_Mprobe has matched in Tutti. Each has a message handle of the MPI's, which is valid in every
/// language binding and is used again. Thread-safe.
class MatchedMessages {
 public:
  struct Matched {
    p2p::Unexpected* message = nullptr;
    CommHandle comm;
  };

  /// A handle without a message. Throws Error.
  MessageHandle take_handle();
  void put(MessageHandle handle, Matched matched);
  /// Its message is null if the handle is the MPI's.
  Matched find(MessageHandle handle);
  void put_back(MessageHandle handle);
  /// Before the MPI finalizes.
  void close();

 private:
  std::mutex mutex_;
  std::unordered_map<MessageHandle, Matched> by_handle_;
  std::vector<MessageHandle> spares_;
};

/// Makes something due after a number of steps, which it adapts so that this happens about once in an interval.
class RateLimiter {
 public:
  RateLimiter(std::chrono::microseconds interval, int least_steps, int most_steps)
      : least_steps_(least_steps), most_steps_(most_steps), interval_(interval) {}

  [[gnu::always_inline]] bool step() { return --steps_left <= 0; }
  /// Makes a step unless it would then be due.
  [[gnu::always_inline]] bool try_step() { return steps_left > 1 && !step(); }
  /// To be called when it has been due.
  void restart();

  int steps_left = 1;

 private:
  int steps_ = 1;
  int least_steps_;
  int most_steps_;
  std::chrono::microseconds interval_;
  std::chrono::steady_clock::time_point start_;
};

/// The binding's state for point-to-point messages within the node.
struct NodeMessages {
  NodeMessages(Segment its_memory, const NodeMap& node_map);

  /// Whether it is one of the MPI's requests that are always complete, and that many calls may return.
  [[gnu::always_inline]] bool is_shared_request(RequestHandle handle) const {
    return handle == sent || handle == from_nobody;
  }

  /// To be called under the lock after each poll in vain. If it says so, `poll_mpi_while_idle` has to be called
  /// without.
  [[gnu::always_inline]] bool is_idle_poll_due() { return idle_polls_.step(); }
  /// Whether a poll would be in vain and no poll of the MPI is due after it. It counts as that poll.
  [[gnu::always_inline]] bool is_quiet() { return endpoint.is_quiet() && idle_polls_.try_step(); }
  /// Polls the MPI, wakes ranks that this one has waited long for. On an oversubscribed node it mostly yields instead.
  void poll_mpi_while_idle();

  /// The same for each call that has received or completed something, so that a rank which never has to wait still
  /// serves the MPI and its other queues.
  [[gnu::always_inline]] bool is_busy_poll_due() { return busy_polls_.step(); }
  void poll_mpi_while_busy();

  /// Null where the MPI has no such request. The first is also for a send that has ended at once.
  RequestHandle sent = abi.null_request;
  RequestHandle from_nobody = abi.null_request;
  unsigned highest_tag = 0;
  const bool oversubscribed;
  /// Buffered sends use Tutti's memory, but none may be longer than the buffer that the program has attached.
  /// A session may have attached one before MPI_Init.
  std::atomic<Count> attached_bytes = native.has_sessions ? INT64_MAX : 0;

  Segment memory;
  p2p::Endpoint endpoint;
  MatchedMessages matched;

 private:
  RateLimiter idle_polls_;
  RateLimiter busy_polls_;
  unsigned idle_turns_ = 0;
};

/// Set if Tutti has this rank's messages within its node, and the node has other ranks.
inline constinit NodeMessages* node_messages = nullptr;

/// Sets that and the runtime's `message_comms`, or says why it cannot. Collective over the world.
void start_node_messages(NativeBootstrap& world);

}  // namespace tutti::mpi
