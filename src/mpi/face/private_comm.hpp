#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>

#include "base/collective.hpp"
#include "mpi/face/host.hpp"

namespace tutti::mpi {

/// A copy of MPI_COMM_SELF on which errors return. Tutti drives the host's
/// progress with it, and asks the host questions that must not reach the program's error handlers. Thread-safe.
class PrivateComm {
 public:
  PrivateComm();
  PrivateComm(const PrivateComm&) = delete;
  PrivateComm& operator=(const PrivateComm&) = delete;
  ~PrivateComm();

  /// Lets the host advance the program's pending operations.
  void poll();

  /// Whether the host's own barrier takes in what peers sent before theirs. Programs count on that: they probe or test
  /// only once after it, or use a buffered send's space again.
  bool barriers_poll() const { return barriers_poll_; }

  /// A receive that never ends, for one thread at a time.
  MPI_Request endless_request() const { return endless_; }

  /// A persistent request that is never to be started. Throws Error.
  MPI_Request make_request() const;

  /// A message handle that differs from all others and that every binding can convert. Throws Error.
  MPI_Message make_message() const;
  static void free_message(MPI_Message message);

  /// Whether the host would take this type in a message, which it does not before the type is committed.
  bool accepts(MPI_Datatype type) const;

  /// Packs one element, which must fill `packed`. The type need not be committed. Throws Error.
  void pack(const void* base, MPI_Datatype type, std::span<std::uint8_t> packed) const;

  /// Whether the host refuses this collective if its input is its output. That depends on its version, build and
  /// settings.
  bool checks_aliasing(Collective collective);

 private:
  int call_aliased(Collective collective) const;

  MPI_Comm comm_{};
  MPI_Request never_matched_{};
  MPI_Request endless_{};
  std::atomic_flag polling_;
  bool barriers_poll_;
  std::mutex asking_;  ///< threads must not call collectives on one communicator at once
  std::array<std::once_flag, collective_count> asked_;
  std::array<bool, collective_count> checks_aliasing_{};
};

}  // namespace tutti::mpi
