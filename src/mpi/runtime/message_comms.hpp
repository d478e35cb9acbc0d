#pragma once

#include <memory>
#include <unordered_map>

#include "native/addresses.hpp"
#include "native/registry.hpp"

namespace tutti::mpi {

/// What messages need of a communicator.
struct MessageComm {
  std::uint64_t context = 0;  ///< the same on all its ranks; 0 if its messages are the MPI's
  int rank = 0;
  int size = 0;
  bool is_on_node = false;
  std::shared_ptr<const Addresses> addresses;
  std::uint64_t children = 0;   ///< the constructors that have been called on it
  std::uint64_t exchanges = 0;  ///< the persistent collectives of messages that have been made on it
  /// If it spans nodes, the endpoint remembers who has closed it for as long as a copy of this lives.
  std::shared_ptr<void> lifetime;
};

/// Mixes a context with a number. The result is never 0.
inline std::uint64_t derive_context(std::uint64_t context, std::uint64_t number) {
  std::uint64_t mixed = hash_of(context ^ hash_of(number + 1));
  mixed = hash_of(mixed ^ mixed >> 32);
  return (mixed ^ mixed >> 29) | 1;
}

/// The communicators whose messages within a node are Tutti's: the world, MPI_COMM_SELF, and the intracommunicators
/// that descend from them. A child's context follows from its parent's and the number of the constructor, so a message
/// may arrive before its receiver has made the communicator. Thread-safe.
///
/// Unlike a Communicator, a record is made and dropped around the MPI's calls, and not by an attribute. The program's
/// attribute callbacks may send messages, and the route must not depend on the order of those callbacks.
class MessageComms {
 public:
  /// `forget` is called when a communicator that spans nodes is no longer in use.
  MessageComms(const NodeGroup& node, void (*forget)(std::uint64_t context));

  /// Null, or without a context, if its messages are the MPI's.
  [[gnu::always_inline]] MessageComm* find(CommHandle handle) {
    MessageComm* comm = registry_.find(handle);
    return comm != nullptr ? comm : find_freed(handle);
  }
  bool is_alive(CommHandle handle) { return registry_.find(handle) != nullptr; }
  [[gnu::always_inline]] MessageComm* find_cached(CommHandle handle) { return registry_.find_cached(handle); }

  /// Enters a new communicator, with or without a context. `original` is set if it is a duplicate, which need not be
  /// ready for use.
  void enter(CommHandle handle, std::uint64_t context, const MessageComm* original = nullptr);

  /// A context for a new communicator that no call on a parent tells apart. Collective over it.
  std::uint64_t agree_on_context(CommHandle handle);

  /// Drops the record that was in force with this context, unless another thread has made a new one for the handle.
  /// If its delete callbacks have yet to run, `find` has it until the handle is used again.
  void leave(CommHandle handle, std::uint64_t context, bool has_callbacks_left);

 private:
  MessageComm* find_freed(CommHandle handle);

  const NodeGroup& node_;
  void (*forget_)(std::uint64_t);
  int job_rank_ = 0;
  std::atomic<std::uint32_t> proposals_ = 0;
  std::mutex mutex_;
  Registry<CommHandle, MessageComm> registry_;
  std::unordered_map<CommHandle, MessageComm> freed_;
};

}  // namespace tutti::mpi
